/* Continues a text with GPT-2 (Radford et al., "Language Models are Unsupervised Multitask
 * Learners", 2019). FOLDER has config.json, model.safetensors, vocab.json and merges.txt, as
 * published for openai-community/gpt2 and distilbert/distilgpt2. */
#include <err.h>
#include <lazymat/io.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "gpt2_model.h"
#include "gpt2_tokenizer.h"

static const char usage[] =
    "usage: gpt2 [OPTION...] FOLDER TEXT\n"
    "  -n COUNT  the most tokens to add (50)\n"
    "  -p SHARE  draw from the likeliest tokens that have this much probability (0.9)\n"
    "  -s SEED   of the draws (1)\n"
    "  -b        keep the large matrices in bf16, not f32\n"
    "  -o FILE   save the tokens, and the logits of each draw, as safetensors";

/* Draws from the fewest likeliest tokens whose probabilities add up to at least top_p. */
static int32_t draw(lm_mat logits, double top_p, lm_rng *rng)
{
    lm_expr p = lm_colwise_softmax(lm_cast(logits, LM_F64));
    lm_expr order = lm_cast(lm_colwise_argsort(lm_neg(logits)), LM_I32);
    lm_expr total = lm_colwise_cumsum(lm_take_rows(p, order));
    lm_expr last = lm_minimum(lm_searchsorted(total, top_p), model.vocabulary - 1);
    lm_expr point = lm_mul(lm_uniform(rng, 1, 1), lm_take_rows(total, last));
    return (int32_t)lm_value(lm_take_rows(order, lm_searchsorted(total, point)));
}

/* ---- Its files ------------------------------------------------------------------------------ */

/* Some files start each name with "transformer.". A layer of -1 is outside the blocks. */
static lm_mat read_tensor(const lm_model_file *file, int64_t layer, const char *part,
                          const char *name, lm_type type)
{
    const char *prefix = lm_model_file_has_matrix(file, "wte.weight") ? "" : "transformer.";
    char full[96];
    if (layer < 0)
        snprintf(full, sizeof full, "%s%s.%s", prefix, part, name);
    else
        snprintf(full, sizeof full, "%sh.%d.%s.%s", prefix, (int)layer, part, name);
    return lm_model_file_matrix(file, full, type);
}

static affine read_affine(const lm_model_file *file, int64_t layer, const char *part, lm_type type)
{
    return (affine){read_tensor(file, layer, part, "weight", type),
                    read_tensor(file, layer, part, "bias", LM_F32)};
}

static lm_mat read_embedding(const lm_model_file *file, const char *part, lm_type type)
{
    LM_AUTO lm_mat rows = read_tensor(file, -1, part, "weight", type);
    lm_mat columns = lm_new(type, lm_cols(rows), lm_rows(rows));
    lm_assign(columns, lm_transpose(rows));
    return columns;
}

/* The model lasts until the program ends. */
static void read_model(const char *folder, lm_type type)
{
    json_t *config = read_json(path_in(folder, "config.json"));
    int layers, heads;
    if (json_unpack(config, "{s:i, s:i, s:F}", "n_layer", &layers, "n_head", &heads,
                    "layer_norm_epsilon", &model.epsilon) ||
        layers < 1 || heads < 1)
        errx(1, "config.json needs n_layer and n_head above 0, and layer_norm_epsilon");
    json_decref(config);

    lm_model_file *file = lm_model_file_open(path_in(folder, "model.safetensors"), NULL, 0);
    model.words = read_embedding(file, "wte", type);
    model.places = read_embedding(file, "wpe", LM_F32);
    model.norm = read_affine(file, -1, "ln_f", LM_F32);
    model.layers = layers, model.heads = heads, model.width = lm_rows(model.words);
    model.vocabulary = lm_cols(model.words), model.context = lm_cols(model.places);
    model.states = lm_new(LM_F32, model.width, model.context);
    if (model.width % heads)
        errx(1, "config.json: %d heads do not divide the model's width", heads);
    if (!(model.blocks = calloc((size_t)layers, sizeof *model.blocks)))
        err(1, "%d layers", layers);
    for (int k = 0; k < layers; k++)
        model.blocks[k] = (block){.norm1 = read_affine(file, k, "ln_1", LM_F32),
                                  .qkv = read_affine(file, k, "attn.c_attn", type),
                                  .out = read_affine(file, k, "attn.c_proj", type),
                                  .norm2 = read_affine(file, k, "ln_2", LM_F32),
                                  .up = read_affine(file, k, "mlp.c_fc", type),
                                  .down = read_affine(file, k, "mlp.c_proj", type),
                                  .cache = lm_new(LM_F32, 3 * model.width, model.context)};
    lm_model_file_free(file);
}

static void save(const char *path, lm_mat tokens, lm_mat logits)
{
    lm_model_file *file = lm_model_file_new("gpt2-run", 1);
    lm_model_file_add_matrix(file, "tokens", tokens);
    lm_model_file_add_matrix(file, "logits", lm_transpose(logits));
    lm_model_file_write(file, path);
    lm_model_file_free(file);
}

/* ---- The program ---------------------------------------------------------------------------- */

/* An empty text starts where another has ended. */
static int64_t put_text(lm_mat tokens, const tokenizer *code, const char *text)
{
    text = *text ? text : END_OF_TEXT;
    int32_t *encoded = calloc(strlen(text), sizeof *encoded);
    if (!encoded)
        err(1, "the text");
    const int64_t count = encode(code, text, encoded);
    if (count > model.context)
        errx(1, "the text has %d tokens, and the model takes %d", (int)count, (int)model.context);
    lm_set_col_major(lm_block(tokens, 0, 0, 1, count), encoded);
    free(encoded);
    return count;
}

static void quit(lm_status status, const char *message, void *context)
{
    (void)status, (void)context;
    errx(1, "%s", message);
}

static double number_up_to(double most)
{
    char *end;
    const double number = strtod(optarg, &end);
    if (end == optarg || *end || !(number >= 0 && number <= most))
        errx(2, "'%s' is not a number from 0 to %.0f", optarg, most);
    return number;
}

int main(int argc, char **argv)
{
    double most = 50, top_p = 0.9, seed = 1;
    lm_type type = LM_F32;
    const char *output = NULL;
    for (int option; (option = getopt(argc, argv, "n:p:s:bo:")) != -1;)
        switch (option) {
        case 'n':
            most = number_up_to(1e9);
            break;
        case 'p':
            top_p = number_up_to(1);
            break;
        case 's':
            seed = number_up_to(1e15);
            break;
        case 'b':
            type = LM_BF16;
            break;
        case 'o':
            output = optarg;
            break;
        default:
            errx(2, "%s", usage);
        }
    if (argc - optind != 2)
        errx(2, "%s", usage);
    const char *folder = argv[optind], *text = argv[optind + 1];

    lm_on_error(quit, NULL);
    static tokenizer code;
    code = read_tokenizer(folder);
    read_model(folder, type);
    int32_t end_of_text[sizeof END_OF_TEXT];
    encode(&code, END_OF_TEXT, end_of_text);

    LM_AUTO lm_mat tokens = lm_new(LM_I32, 1, model.context + 1);
    const int64_t given = put_text(tokens, &code, text);
    const int64_t room = (int64_t)fmin(most, (double)(model.context + 1 - given));
    LM_AUTO lm_mat logits = lm_new(LM_F32, model.vocabulary, room);
    lm_rng *rng = lm_rng_new((uint64_t)seed);

    fputs(text, stdout);
    int64_t count = given;
    for (int64_t past = 0; count < given + room;) {
        lm_mat next = lm_col(logits, count - given);
        predict(next, lm_block(tokens, 0, past, 1, count - past), past);
        const int32_t token = draw(next, top_p, rng);
        past = count;
        lm_set_integer(tokens, 0, count++, token);
        if (token == end_of_text[0])
            break;
        print_token(&code, token, stdout);
        fflush(stdout);
    }
    putchar('\n');
    if (output)
        save(output, lm_block(tokens, 0, 0, 1, count),
             lm_block(logits, 0, 0, model.vocabulary, count - given));
    lm_rng_free(rng);
}
