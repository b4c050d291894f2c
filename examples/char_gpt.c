/* Trains a GPT (Radford et al., "Language Models are Unsupervised Multitask Learners", 2019) to
 * predict the next byte of any text, and then lets it write. A token is a column throughout. */
#include <err.h>
#include <lazymat/objective.h>
#include <math.h>
#include <stdlib.h>

enum { HEADS = 4, CONTEXT = 64, BATCH = 16, MOST_LAYERS = 48 };

typedef struct {
    lm_mat weight, bias;
} affine;

static struct {
    affine norm1, qkv, out, norm2, up, down;
} blocks[MOST_LAYERS];
static affine last_norm;
static lm_mat words, places; /* width x vocabulary, and width x CONTEXT */
static lm_mat parameters[4 + 12 * MOST_LAYERS];
static int layers, width, count;

static lm_expr linear(affine f, lm_expr x) { return lm_add(lm_matmul(f.weight, x), f.bias); }

static lm_expr layer_norm(affine f, lm_expr x)
{
    lm_expr centred = lm_sub(x, lm_colwise_mean(x));
    lm_expr deviation = lm_sqrt(lm_add(lm_colwise_mean(lm_square(centred)), 1e-5));
    return lm_add(lm_mul(f.weight, lm_div(centred, deviation)), f.bias);
}

static lm_expr gelu(lm_expr x)
{
    lm_expr inner = lm_mul(sqrt(2 / M_PI), lm_add(x, lm_mul(0.044715, lm_mul(x, lm_square(x)))));
    return lm_mul(lm_mul(0.5, x), lm_add(1, lm_tanh(inner)));
}

/* V softmax(K' Q / sqrt d), with a layer for each head and sequence. No token sees a later one. */
static lm_expr attention(lm_expr qkv)
{
    const int64_t d = width / HEADS, T = CONTEXT, n = lm_cols(qkv);
    lm_expr Q = lm_tiles(lm_block(qkv, 0, 0, width, n), d, T);
    lm_expr K = lm_tiles(lm_block(qkv, width, 0, width, n), d, T);
    lm_expr V = lm_tiles(lm_block(qkv, 2 * (int64_t)width, 0, width, n), d, T);
    lm_expr scores = lm_div(lm_matmul(lm_transpose(K), Q), sqrt((double)d));
    lm_expr seen = lm_le(lm_row_index(T, T), lm_col_index(T, T));
    return lm_untile(lm_matmul(V, lm_colwise_softmax(lm_where(seen, scores, -INFINITY))), width, n);
}

/* From CONTEXT x B tokens, the vocabulary x (CONTEXT B) logits of the tokens that follow them. */
static lm_expr logits(lm_mat tokens)
{
    const int64_t n = CONTEXT * lm_cols(tokens);
    lm_expr x = lm_take_cols(words, lm_reshape(tokens, 1, n));
    x = lm_untile(lm_add(lm_tiles(x, width, CONTEXT), places), width, n);
    for (int l = 0; l < layers; l++) {
        lm_expr qkv = linear(blocks[l].qkv, layer_norm(blocks[l].norm1, x));
        x = lm_add(x, linear(blocks[l].out, attention(qkv)));
        lm_expr hidden = gelu(linear(blocks[l].up, layer_norm(blocks[l].norm2, x)));
        x = lm_add(x, linear(blocks[l].down, hidden));
    }
    return lm_matmul(lm_transpose(words), layer_norm(last_norm, x));
}

static lm_expr cross_entropy(lm_mat tokens, lm_mat next, lm_rng *rng, void *context)
{
    (void)rng, (void)context;
    lm_expr log_p = lm_colwise_log_softmax(logits(tokens));
    return lm_neg(lm_mean(lm_colwise_take(log_p, lm_reshape(next, 1, lm_cols(log_p)))));
}

static lm_mat parameter(lm_expr x) { return parameters[count++] = lm_eval(lm_cast(x, LM_F32)); }
static lm_expr small(lm_rng *rng, int m, int n) { return lm_mul(0.02, lm_normal(rng, m, n)); }

static affine new_affine(lm_expr first)
{
    const lm_mat weight = parameter(first);
    return (affine){weight, parameter(lm_zeros(lm_rows(weight), 1))};
}

static void make_model(lm_rng *rng, int vocabulary)
{
    words = parameter(small(rng, width, vocabulary));
    places = parameter(small(rng, width, CONTEXT));
    last_norm = new_affine(lm_ones(width, 1));
    for (int l = 0; l < layers; l++) {
        blocks[l].norm1 = new_affine(lm_ones(width, 1));
        blocks[l].qkv = new_affine(small(rng, 3 * width, width));
        blocks[l].out = new_affine(small(rng, width, width));
        blocks[l].norm2 = new_affine(lm_ones(width, 1));
        blocks[l].up = new_affine(small(rng, 4 * width, width));
        blocks[l].down = new_affine(small(rng, width, 4 * width));
    }
}

/* A column of tokens, which number the file's bytes in the order in which they first appear. */
static lm_mat read_text(const char *path, int bytes[256], int *vocabulary)
{
    FILE *file = fopen(path, "rb");
    const long size =
        file && (getc(file), !ferror(file)) && fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
    int32_t *tokens = size < 0 ? NULL : calloc((size_t)size + 1, sizeof *tokens), seen[256] = {0};
    if (!tokens || fseek(file, 0, SEEK_SET) != 0)
        err(1, "%s", path);
    int64_t n = 0;
    for (int c; n < size && (c = getc(file)) != EOF; tokens[n++] = seen[c] - 1)
        if (!seen[c])
            bytes[*vocabulary] = c, seen[c] = ++*vocabulary;
    if (n <= 10 * (int64_t)CONTEXT)
        errx(1, "%s: a text needs more than %d bytes", path, 10 * CONTEXT);
    const lm_mat text = lm_from_col_major(LM_I32, n, 1, tokens);
    free(tokens), fclose(file);
    return text;
}

static bool show(const lm_progress *p, void *context)
{
    (void)context;
    printf("epoch %d, step %d of %d: %.4f\n", (int)p->epoch, (int)p->step, (int)p->steps, p->loss);
    return fflush(stdout) == 0;
}

int main(int argc, char **argv)
{
    lm_train_options options = lm_train_defaults();
    options.batch = BATCH, options.rate = 2e-3, options.progress = show;
    options.epochs = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
    layers = argc > 3 ? (int)strtol(argv[3], NULL, 10) : 4;
    width = argc > 4 ? (int)strtol(argv[4], NULL, 10) : 128;
    if (argc < 2 || argv[1][0] == '-' || layers < 1 || layers > MOST_LAYERS || width < 1 ||
        width > 8192 || width % HEADS)
        errx(2, "usage: char_gpt TEXT [EPOCHS [LAYERS [WIDTH, a multiple of 4 [FILE to save]]]]");
    int bytes[256], vocabulary = 0;
    LM_AUTO lm_mat text = read_text(argv[1], bytes, &vocabulary);
    lm_rng *rng = lm_rng_new(1);
    make_model(rng, vocabulary);

    /* A sample is a piece of the text, and its target the piece one byte on. A tenth is held out.
     */
    const int64_t n = (lm_rows(text) - 1) / CONTEXT, held = n / 10, m = n - held;
    LM_AUTO lm_mat x = lm_eval(lm_reshape(lm_block(text, 0, 0, CONTEXT * n, 1), CONTEXT, n));
    LM_AUTO lm_mat t = lm_eval(lm_reshape(lm_block(text, 1, 0, CONTEXT * n, 1), CONTEXT, n));
    lm_objective *gpt = lm_objective_new(cross_entropy, NULL, count, parameters);
    if (!gpt || (options.epochs && lm_objective_train(gpt, lm_block(x, 0, 0, CONTEXT, m),
                                                      lm_block(t, 0, 0, CONTEXT, m), &options)))
        return 1;
    printf("validation: %.6f\n", lm_objective_loss(gpt, lm_block(x, 0, m, CONTEXT, held),
                                                   lm_block(t, 0, m, CONTEXT, held), BATCH));

    /* The greatest of the logits plus Gumbel noise is a draw from their softmax. */
    lm_mat recent = lm_col(x, m);
    for (int k = 0; k < 300 && lm_last_status() == LM_OK; k++) {
        lm_expr noise = lm_neg(lm_log(lm_neg(lm_log(lm_uniform(rng, vocabulary, 1)))));
        lm_expr drawn = lm_colwise_argmax(lm_add(lm_col(logits(recent), CONTEXT - 1), noise));
        lm_assign(recent, lm_vcat(lm_block(recent, 1, 0, CONTEXT - 1, 1), drawn));
        putchar(bytes[lm_get_integer(recent, CONTEXT - 1, 0) & 255]);
    }
    putchar('\n');
    if (argc > 5)
        lm_objective_save(gpt, argv[5]);
    lm_objective_free(gpt), lm_rng_free(rng);
    return lm_last_status() != LM_OK;
}
