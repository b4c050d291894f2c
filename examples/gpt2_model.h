/* The arithmetic of GPT-2, for gpt2.c and for lazymat-bench. A token is a column throughout. */
#ifndef GPT2_MODEL_H
#define GPT2_MODEL_H

#include <lazymat.h>
#include <math.h>

typedef struct {
    lm_mat weight, bias;
} affine;

typedef struct {
    affine norm1, qkv, out, norm2, up, down;
    lm_mat cache; /* 3 width x context: each token's query, key and value */
} block;

static struct {
    int64_t layers, heads, width, context, vocabulary;
    double epsilon;
    lm_mat words, places; /* width x vocabulary, and width x context */
    lm_mat states;        /* width x context: room for the tokens on their way through */
    block *blocks;
    affine norm;
} model;

/* W' x. Several tokens take the type of W, so that a product of halves can use tensor cores. */
static lm_expr project(lm_mat weight, lm_expr x)
{
    return lm_matmul(lm_transpose(weight), lm_cols(x) > 1 ? lm_cast(x, lm_type_of(weight)) : x);
}

static lm_expr linear(affine f, lm_expr x) { return lm_add(project(f.weight, x), f.bias); }

static lm_expr layer_norm(affine f, lm_mat x)
{
    lm_expr deviation = lm_sqrt(lm_add(lm_colwise_variance(x), model.epsilon));
    return lm_add(lm_mul(f.weight, lm_div(lm_sub(x, lm_colwise_mean(x)), deviation)), f.bias);
}

static lm_expr gelu(lm_expr x)
{
    lm_expr inner = lm_mul(sqrt(2 / M_PI), lm_add(x, lm_mul(0.044715, lm_mul(x, lm_square(x)))));
    return lm_mul(lm_mul(0.5, x), lm_add(1, lm_tanh(inner)));
}

/* V softmax(K' Q / sqrt d), with a layer for each head, for the n tokens that follow `past` ones.
 * Statements run fastest if their shapes repeat, so the keys that it looks at grow 64 at a time. */
static lm_expr attention(lm_mat cache, int64_t past, int64_t n)
{
    const int64_t w = model.width, d = w / model.heads, rounded = (past + n + 63) / 64 * 64;
    const int64_t T = rounded < model.context ? rounded : model.context;
    lm_mat Q = lm_tiles(lm_block(cache, 0, past, w, n), d, n);
    lm_mat K = lm_tiles(lm_block(cache, w, 0, w, T), d, T);
    lm_mat V = lm_tiles(lm_block(cache, 2 * w, 0, w, T), d, T);
    lm_expr scores = lm_div(lm_matmul(lm_transpose(K), Q), sqrt((double)d));
    lm_expr seen = lm_le(lm_row_index(T, n), lm_add(lm_col_index(T, n), past));
    return lm_untile(lm_matmul(V, lm_colwise_softmax(lm_where(seen, scores, -INFINITY))), w, n);
}

/* The logits of what follows a row of tokens, when the caches hold the `past` ones before them. */
static void predict(lm_mat logits, lm_mat tokens, int64_t past)
{
    const int64_t w = model.width, n = lm_cols(tokens);
    lm_mat x = lm_block(model.states, 0, 0, w, n);
    lm_assign(x, lm_add(lm_take_cols(model.words, tokens), lm_block(model.places, 0, past, w, n)));
    for (const block *b = model.blocks; b < model.blocks + model.layers; b++) {
        lm_assign(lm_block(b->cache, 0, past, 3 * w, n), linear(b->qkv, layer_norm(b->norm1, x)));
        lm_add_assign(x, linear(b->out, attention(b->cache, past, n)));
        lm_add_assign(x, linear(b->down, gelu(linear(b->up, layer_norm(b->norm2, x)))));
    }
    lm_assign(logits, project(model.words, layer_norm(model.norm, lm_col(x, n - 1))));
}

#endif
