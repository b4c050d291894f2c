/* Networks from one line of text: layers between commas, each a few words between blanks. */

#include "net.h"

enum { LONGEST_LAYER = 160, LARGEST_NUMBER = 1000000 };

static const char blanks[] = " \t\r\n", digits[] = "0123456789";

/* What a layer's name is followed by: numbers in this order, and then words in any. */
enum {
    COUNT = 1,
    SIZE = 2,
    PROBABILITY = 4,
    STRIDE = 8,
    PADDING = 16,
    TABLE = 32,
    ACTIVATION = 64
};

/* One layer's text, as it is read. */
typedef struct {
    lm_net *net;
    char name[LONGEST_LAYER + 40]; /* for messages: layer 2, "maxpool 3" */
    char words[LONGEST_LAYER + 1], *rest;

    int64_t least_side; /* to which a convolution pads its input */
    lmn_layer layer;
    bool same, table;
    int activations; /* that the text names */
} reader;

static const char *next_word(reader *r)
{
    const char *word = strtok_r(NULL, blanks, &r->rest);
    return word ? word : "";
}

static lm_status expected(const reader *r, const char *what, const char *word)
{
    if (!*word)
        return lm_raise(LM_ERR_ARGUMENT, "%s: it lacks %s", r->name, what);
    return lm_raise(LM_ERR_ARGUMENT, "%s: '%s' is not %s", r->name, word, what);
}

/* Moves past a whole number from `least` to the largest, or else gives -1. */
static int64_t whole_number(const char **text, int64_t least)
{
    const size_t length = strspn(*text, digits);
    const int64_t value = length > 0 ? strtoll(*text, NULL, 10) : -1;
    *text += length;
    return value >= least && value <= LARGEST_NUMBER ? value : -1;
}

static lm_status read_count(reader *r, int64_t *count)
{
    const char *word = next_word(r), *end = word;
    *count = whole_number(&end, 1);
    return *count > 0 && !*end ? LM_OK : expected(r, "a count from 1 to 1000000", word);
}

static lm_status read_size(reader *r, int64_t least, int64_t *down, int64_t *across)
{
    const char *word = next_word(r), *end = word;
    *down = *across = whole_number(&end, least);
    if (*end == 'x') {
        end++;
        *across = whole_number(&end, least);
    }
    return *down >= 0 && *across >= 0 && !*end ? LM_OK
                                               : expected(r, "a size such as 3 or 3x5", word);
}

/* Not by strtod, which follows the locale. */
static lm_status read_probability(reader *r, double *probability)
{
    const char *word = next_word(r), *decimals = word + strspn(word, "0");
    decimals += *decimals == '.' ? 1 : 0;
    const size_t places = strspn(decimals, digits);
    if (!*word || decimals[places] || places > 15 || (places > 0 && !strchr(word, '.')))
        return expected(r, "a probability below 1, such as 0.5", word);
    *probability = (double)strtoll(decimals, NULL, 10) / pow(10, (double)places);
    return LM_OK;
}

static lm_status read_option(reader *r, const char *word, unsigned allowed)
{
    lm_sliding_window *w = &r->layer.window;
    if (allowed & STRIDE && strcmp(word, "stride") == 0)
        return read_size(r, 1, &w->stride_y, &w->stride_x);
    if (allowed & PADDING && strcmp(word, "dilation") == 0)
        return read_size(r, 1, &w->dilation_y, &w->dilation_x);
    if (allowed & PADDING && strcmp(word, "pad") == 0)
        return read_size(r, 0, &w->pad_top, &w->pad_left);
    if (allowed & PADDING && strcmp(word, "mirror") == 0)
        w->padding = LM_PAD_MIRROR;
    else if (allowed & PADDING && strcmp(word, "same") == 0)
        r->same = true;
    else if (allowed & TABLE && strcmp(word, "table") == 0)
        r->table = true;
    else if (allowed & ACTIVATION && lmc_place_of(LMC_ACTIVATIONS, word) >= 0)
        r->layer.activation = (lm_activation)lmc_place_of(LMC_ACTIVATIONS, word), r->activations++;
    else
        return lm_raise(
            LM_ERR_ARGUMENT, "%s: '%s' is not one of: %s%s%s%sa comma", r->name, word,
            allowed & STRIDE ? "stride, " : "",
            allowed & PADDING ? "dilation, pad, same, mirror, " : "",
            allowed & TABLE ? "table, " : "",
            allowed & ACTIVATION ? "relu, tanh, scaled_tanh, sigmoid, softmax, identity, " : "");
    return LM_OK;
}

static lm_status read_settings(reader *r, unsigned allowed)
{
    lm_sliding_window *w = &r->layer.window;
    if (allowed & COUNT)
        LMC_TRY(read_count(r, &r->layer.units));
    if (allowed & SIZE)
        LMC_TRY(read_size(r, 1, &w->height, &w->width));
    if (allowed & PROBABILITY)
        LMC_TRY(read_probability(r, &r->layer.probability));
    if (allowed & PADDING)
        w->dilation_y = w->dilation_x = 1;
    else /* pooling strides by its size */
        *w = (lm_sliding_window){w->height, w->width, .stride_y = w->height, .stride_x = w->width};
    for (const char *word = next_word(r); *word; word = next_word(r))
        LMC_TRY(read_option(r, word, allowed));
    return r->activations > 1 ? lm_raise(LM_ERR_ARGUMENT, "%s: choose one activation", r->name)
                              : LM_OK;
}

/* ---- Layers --------------------------------------------------------------------------------- */

/* LeCun, Bottou, Bengio and Haffner (1998), table I. Each new map sees three neighbours among the
 * six, four neighbours, two pairs, or all. */
static lm_mat lecun_table(void)
{
    static const struct {
        int maps, inputs[6];
    } runs[] = {{6, {1, 1, 1, 0, 0, 0}},
                {6, {1, 1, 1, 1, 0, 0}},
                {3, {1, 1, 0, 1, 1, 0}},
                {1, {1, 1, 1, 1, 1, 1}}};
    double table[16][6];
    for (int run = 0, map = 0; run < 4; run++)
        for (int turn = 0; turn < runs[run].maps; turn++, map++)
            for (int input = 0; input < 6; input++)
                table[map][(input + turn) % 6] = runs[run].inputs[input];
    return lm_from_row_major(LM_F64, 16, 6, table);
}

/* *before holds what "pad" said. An odd pixel goes after. */
static void pad_axis(const reader *r, int64_t length, int64_t reach, int64_t *before,
                     int64_t *after)
{
    const int64_t total = r->same                  ? reach
                          : length < r->least_side ? r->least_side - length
                                                   : 2 * *before;
    *before = total / 2;
    *after = total - *before;
}

static lm_status add_convolution(reader *r)
{
    lm_sliding_window *w = &r->layer.window;
    if (r->same && (w->pad_top || w->pad_left))
        return lm_raise(LM_ERR_ARGUMENT, "%s: choose one of pad and same", r->name);
    if (w->padding == LM_PAD_MIRROR && !r->same && !w->pad_top && !w->pad_left)
        return lm_raise(LM_ERR_ARGUMENT, "%s: mirror needs pad or same", r->name);
    const lm_image_layout in = lmn_output_layout(r->net);
    pad_axis(r, in.height, (w->height - 1) * w->dilation_y, &w->pad_top, &w->pad_bottom);
    pad_axis(r, in.width, (w->width - 1) * w->dilation_x, &w->pad_left, &w->pad_right);
    LM_AUTO const lm_mat table = r->table ? lecun_table() : LM_NONE;
    r->layer.given = table;
    return lmn_add_layer(r->name, r->net, r->layer);
}

/* The slopes across and down, divided by 4 so that a step of 1 gives 1. */
static lm_status add_sobel(reader *r)
{
    static const double slopes[2][9] = {{-0.25, 0, 0.25, -0.5, 0, 0.5, -0.25, 0, 0.25},
                                        {-0.25, -0.5, -0.25, 0, 0, 0, 0.25, 0.5, 0.25}};
    static const lm_sliding_window window = {.height = 3,
                                             .width = 3,
                                             .pad_top = 1,
                                             .pad_bottom = 1,
                                             .pad_left = 1,
                                             .pad_right = 1,
                                             .padding = LM_PAD_MIRROR};
    LM_AUTO const lm_mat filters = lm_from_row_major(LM_F64, 2, 9, slopes);
    return lmn_add_filters(r->name, r->net, filters, window);
}

/* ---- Ready nets ----------------------------------------------------------------------------- */

static lm_status add_layers(lm_net *net, const char *description, const reader *ready_net);

static lm_status add_lenet5(reader *r)
{
    char layers[256];
    const char *f = r->activations ? lm_activation_name(r->layer.activation) : "tanh";
    snprintf(layers, sizeof layers,
             "conv 6 5 %s, subsample 2, conv 16 5 %s %s, subsample 2, conv 120 5 %s, dense 84 %s",
             f, r->table ? "table" : "", f, f, f);
    r->least_side = 32;
    return add_layers(r->net, layers, r);
}

static lm_status add_simard(reader *r)
{
    char layers[256];
    const char *f = r->activations ? lm_activation_name(r->layer.activation) : "tanh";
    snprintf(layers, sizeof layers, "conv 6 5 stride 2 %s, conv 50 5 stride 2 %s, dense 100 %s", f,
             f, f);
    r->least_side = 29;
    return add_layers(r->net, layers, r);
}

/* ---- Descriptions --------------------------------------------------------------------------- */

static lm_status add_layer(reader *r)
{
    static const struct {
        const char *name;
        unsigned settings;
        const lmn_layer_kind *kind;
        lm_status (*add)(reader *r); /* NULL if the settings are all that it takes */
    } kinds[] = {{"conv", COUNT | SIZE | STRIDE | PADDING | TABLE | ACTIVATION, &lmn_convolution,
                  add_convolution},
                 {"maxpool", SIZE | STRIDE, &lmn_max_pooling, NULL},
                 {"avgpool", SIZE | STRIDE, &lmn_average_pooling, NULL},
                 {"subsample", SIZE | STRIDE | ACTIVATION, &lmn_subsampling, NULL},
                 {"dense", COUNT | ACTIVATION, &lmn_dense, NULL},
                 {"dropout", PROBABILITY, &lmn_dropout, NULL},
                 {"sobel", 0, NULL, add_sobel},
                 {"lenet5", TABLE | ACTIVATION, NULL, add_lenet5},
                 {"simard", ACTIVATION, NULL, add_simard}};
    const char *word = strtok_r(r->words, blanks, &r->rest);
    if (!word)
        return lm_raise(LM_ERR_ARGUMENT, "%s: it is empty", r->name);
    for (size_t k = 0; k < sizeof kinds / sizeof *kinds; k++) {
        if (strcmp(word, kinds[k].name) != 0)
            continue;
        r->layer.kind = kinds[k].kind;
        LMC_TRY(read_settings(r, kinds[k].settings));
        return kinds[k].add ? kinds[k].add(r) : lmn_add_layer(r->name, r->net, r->layer);
    }
    return expected(
        r, "one of: conv, maxpool, avgpool, subsample, dense, dropout, sobel, lenet5, simard",
        word);
}

/* The layers of a ready net go by its name in messages, and the first pads its input. */
static lm_status add_layers(lm_net *net, const char *description, const reader *ready_net)
{
    for (int number = 1;; number++) {
        description += strspn(description, blanks);
        const size_t length = strcspn(description, ",");
        if (length > LONGEST_LAYER)
            return lm_raise(
                LM_ERR_ARGUMENT,
                "layer %d, \"%.20s...\": it has over %d characters; are commas missing?", number,
                description, LONGEST_LAYER);
        reader r = {.net = net, .least_side = ready_net && number == 1 ? ready_net->least_side : 0};
        memcpy(r.words, description, length);
        if (ready_net)
            memcpy(r.name, ready_net->name, sizeof r.name);
        else
            snprintf(r.name, sizeof r.name, "layer %d, \"%s\"", number, r.words);
        LMC_TRY(add_layer(&r));
        if (!description[length])
            return LM_OK;
        description += length + 1;
    }
}

lm_status lm_net_add_layers(lm_net *net, const char *description)
{
    LMC_TRY(lmc_require(net, __func__, "network"));
    LMC_TRY(lmc_require(description, __func__, "description"));
    const int count = net->count;
    const lm_status status = add_layers(net, description, NULL);
    if (status != LM_OK)
        lmn_keep_layers(net, count);
    return status;
}
