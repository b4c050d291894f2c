/* A token of GPT-2, by the example's own code and with random weights. Each step takes the token
 * that the last one found likeliest. The job's matrix a is that token, and c the logits. */
#include "../../examples/gpt2_model.h"
#include "../common/reference_sequences.h"
#include "../workload.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_LAYERS = 48 };

static block blocks[MOST_LAYERS];
static sequence_shape shape;

static lm_mat drawn(const job *run, lm_type type, int64_t rows, int64_t cols, double mean)
{
    return lm_eval(lm_cast(lm_add(mean, lm_mul(0.02, lm_normal(run->rng, rows, cols))), type));
}

static affine new_norm(const job *run)
{
    return (affine){drawn(run, LM_F32, model.width, 1, 1), drawn(run, LM_F32, model.width, 1, 0)};
}

static affine new_linear(job *run, lm_type type, int64_t inputs, int64_t outputs)
{
    const affine f = {drawn(run, type, inputs, outputs, 0), drawn(run, LM_F32, outputs, 1, 0)};
    run->work += bytes_of(f.weight);
    return f;
}

static void prepare(job *run, lm_type type)
{
    const int64_t *n = run->numbers[0] ? run->numbers : (const int64_t[]){768, 256, 12, 12, 50257};
    const int64_t w = n[0];
    shape = (sequence_shape){w, n[1], 1, .layers = n[2], .heads = n[3]};
    if (shape.layers > MOST_LAYERS || w % shape.heads != 0) {
        note_failure("a GPT has at most %d layers, and heads that divide its width", MOST_LAYERS);
        return;
    }
    model.layers = shape.layers, model.heads = shape.heads, model.width = w;
    model.context = shape.length > 1024 ? shape.length : 1024, model.vocabulary = n[4];
    model.epsilon = 1e-5;
    model.words = drawn(run, type, w, model.vocabulary, 0);
    model.places = drawn(run, LM_F32, w, model.context, 0);
    model.states = lm_new(LM_F32, w, model.context);
    model.norm = new_norm(run);
    model.blocks = blocks;
    for (block *b = blocks; b < blocks + model.layers; b++) {
        b->norm1 = new_norm(run);
        b->qkv = new_linear(run, type, w, 3 * w);
        b->out = new_linear(run, type, w, w);
        b->norm2 = new_norm(run);
        b->up = new_linear(run, type, w, 4 * w);
        b->down = new_linear(run, type, 4 * w, w);
        b->cache = random_f32(run, 3 * w, model.context);
        run->work += bytes_of(lm_block(b->cache, w, 0, 2 * w, shape.length));
    }
    run->work += bytes_of(model.words);
    run->a = lm_new(LM_I32, 1, 1);
    run->c = lm_new(LM_F32, model.vocabulary, 1);
}

static void prepare_f32(job *run) { prepare(run, LM_F32); }
static void prepare_bf16(job *run) { prepare(run, LM_BF16); }

static void decode(job *run)
{
    predict(run->c, run->a, shape.length - 1);
    lm_assign(run->a, lm_colwise_argmax(run->c));
}

static void verify(job *run)
{
    const int64_t token = lm_get_integer(run->a, 0, 0);
    double *x = allocate(model.width, sizeof *x);
    decode(run);
    for (int64_t i = 0; x && i < model.width; i++)
        x[i] = lm_get(model.words, i, token) + lm_get(model.places, i, shape.length - 1);
    for (const block *b = blocks; b < blocks + model.layers && !failure(); b++) {
        const affine *parts[] = {&b->norm1, &b->qkv, &b->out, &b->norm2, &b->up, &b->down};
        readable all[PER_BLOCK];
        for (int k = 0; k < PER_BLOCK; k++)
            all[k] = readable_of(k % 2 ? &parts[k / 2]->bias : &parts[k / 2]->weight);
        const readable cache = readable_of(&b->cache);
        decode_block(x, shape, all, &cache);
    }
    const readable norm[] = {readable_of(&model.norm.weight), readable_of(&model.norm.bias)};
    const readable words = readable_of(&model.words), logits = readable_of(&run->c);
    if (!failure())
        check_logits(x, norm, &words, &logits, 1e-5);
    if (lm_get(run->c, lm_get_integer(run->a, 0, 0), 0) != lm_value(lm_max(run->c)))
        note_failure("wrong result: the token is not the likeliest");
    free(x);
}

static void free_affine(affine f) { lm_free(f.weight), lm_free(f.bias); }

static void release(job *run)
{
    (void)run;
    for (const block *b = blocks; b < blocks + model.layers; b++) {
        free_affine(b->norm1), free_affine(b->qkv), free_affine(b->out);
        free_affine(b->norm2), free_affine(b->up), free_affine(b->down);
        lm_free(b->cache);
    }
    free_affine(model.norm);
    lm_free(model.words), lm_free(model.places), lm_free(model.states);
    memset(&model, 0, sizeof model);
}

const workload decoding_workloads[] = {
    {"gpt2_decode_f32", "a token of GPT-2: gpt2_decode_f32_768_t256_l12_h12_v50257", MEMORY_LIMIT,
     prepare_f32, decode, verify, release},
    {"gpt2_decode_f32_W_tT_lL_hH_vV", "the last of T, for width W, L layers, H heads and V words",
     MEMORY_LIMIT, prepare_f32, decode, verify, release},
    {"gpt2_decode_bf16", "the same with the large matrices in bf16", MEMORY_LIMIT, prepare_bf16,
     decode, verify, release},
    {"gpt2_decode_bf16_W_tT_lL_hH_vV", "likewise", MEMORY_LIMIT, prepare_bf16, decode, verify,
     release},
    {0},
};
