/* The pictures that --pictures asks for. One that does not apply removes an earlier run's. */

#include "study.h"

enum { MOST_ORIGINALS = 16, MOST_TILES = 144, CHAINS = 64, POINTS = 4000, TILE_PIXELS = 64 };

typedef struct {
    const cli_job *job;
    const lm_model *model;
    const lm_prepared *data;
    lm_mat outcomes;
    lm_image_layout layout;
    const char *path;
} picture;

lm_plot *cli_plot(const char *title, const char *x, const char *y, int64_t width, int64_t height)
{
    return cli_got(lm_plot_new(
        &(lm_plot_options){sizeof(lm_plot_options), title, x, y, width, .height = height}));
}

/* Options that enlarge small images. */
static lm_png_options tile_options(lm_image_layout layout, lm_picture_range range)
{
    const int64_t side = layout.height > layout.width ? layout.height : layout.width;
    lm_png_options options = lm_png_defaults();
    options.range = range;
    options.zoom = side < TILE_PIXELS ? TILE_PIXELS / side : 1;
    options.gap = 2;
    return options;
}

static void write_tiles(picture p, lm_expr images, lm_png_options options)
{
    LM_AUTO const lm_mat tiles = cli_mat(lm_eval(images));
    cli_do(lm_write_png_tiles(p.path, tiles, p.layout, &options));
}

/* A new matrix of the samples that a row of numbers names. Those of other members are read again.
 */
static lm_mat samples_at(picture p, lm_expr numbers)
{
    if (p.data->cluster != LM_OWN_SAMPLES)
        return cli_mat(lm_eval(lm_take_cols(p.data->samples, numbers)));
    LM_AUTO const lm_mat row = cli_mat(lm_eval(lm_cast(numbers, LM_I64)));
    int64_t *chosen = cli_allocate(lm_cols(row), sizeof *chosen);
    cli_do(lm_to_col_major(row, chosen));
    const lm_examples *some = cli_got(lm_examples_select(p.data->examples, chosen, lm_cols(row)));
    return cli_mat(lm_preprocessing_apply(p.model->preprocessing, some));
}

/* As lmc_spaced_cols chooses them. */
static lm_mat spaced_samples(picture p, int64_t most)
{
    const int64_t last = lm_examples_count(p.data->examples) - 1, step = last / most + 1;
    return samples_at(p, lm_mul(step, lm_col_index(1, last / step + 1)));
}

/* ---- Of models that reconstruct or encode --------------------------------------------------- */

static void draw_reconstructions(picture p)
{
    LM_AUTO const lm_mat x = spaced_samples(p, MOST_ORIGINALS);
    LM_AUTO const lm_mat y =
        cli_mat(lm_model_apply(p.model, LM_RESULT_RECONSTRUCTIONS, &(lm_prepared){.samples = x}));
    lm_png_options options = tile_options(p.layout, LM_RANGE_WHOLE);
    options.tiles_per_row = lm_cols(x);
    /* Clipped, so that the originals decide black and white for both rows. */
    write_tiles(p, lm_hcat(x, lm_minimum(lm_maximum(y, lm_min(x)), lm_max(x))), options);
}

/* The first rows of the first layer's weights, each as an image. A weight is multiplied by its
 * pixel's deviation, since those of pixels that are seldom lit can be large to no effect. */
static void draw_fields(picture p)
{
    const lm_model *m = p.model;
    const bool of_patches = m->kind == LM_MODEL_CODEBOOK;
    if (of_patches && !lm_codebook_patch_layout(m->codebook, &p.layout))
        return;
    const lm_mat W = m->kind == LM_MODEL_AUTOENCODER
                         ? lm_net_weights(lm_autoencoder_net(m->autoencoder), 0)
                         : lm_rbm_weights(of_patches                ? lm_codebook_rbm(m->codebook)
                                          : m->kind == LM_MODEL_DBN ? lm_dbn_layer(m->dbn, 0)
                                                                    : m->rbm);
    LM_AUTO const lm_mat x =
        of_patches ? cli_mat(lm_codebook_descriptors(m->codebook, p.data->bags, 2048, 0))
                   : spaced_samples(p, POINTS);
    LM_AUTO const lm_mat statistics = cli_mat(lm_feature_statistics(x));
    const lm_mat first = lm_block(W, 0, 0, lmc_least(lm_rows(W), MOST_TILES), lm_rows(x));
    write_tiles(p, lm_mul(lm_cast(lm_transpose(first), LM_F64), lm_col(statistics, 1)),
                tile_options(p.layout, LM_RANGE_EACH_CENTERED));
}

/* The means where Gibbs chains from some of the samples end. */
static void draw_samples(picture p)
{
    const lm_model *m = p.model;
    LM_AUTO const lm_mat x = spaced_samples(p, POINTS), chains = spaced_samples(p, CHAINS);
    lm_rng *rng = cli_got(lm_rng_new(p.job->seed));
    if (m->kind == LM_MODEL_RBM)
        cli_do(lm_rbm_gibbs(m->rbm, chains, p.job->sample_steps, rng));
    LM_AUTO const lm_mat samples =
        cli_mat(m->kind == LM_MODEL_RBM ? lm_rbm_reconstruct(m->rbm, chains)
                                        : lm_dbn_sample(m->dbn, chains, p.job->sample_steps, rng));
    const double black = lm_value(lm_min(x)), white = lm_value(lm_max(x));
    lm_png_options options =
        tile_options(p.layout, black == white ? LM_RANGE_WHOLE : LM_RANGE_FIXED);
    options.black = black;
    options.white = white;
    write_tiles(p, lm_operand(samples), options);
}

/* Class -1 is the samples of no known class. */
static void plot_class(lm_plot *plot, lm_mat points, const lm_prepared *data, int64_t class)
{
    const lm_mat labels = lmc_spaced_cols(data->labels, POINTS);
    if (lm_value(lm_sum(lm_eq(labels, class))) == 0)
        return;
    LM_AUTO const lm_mat x =
        lm_eval(lm_where(lm_eq(labels, class), lm_cast(lm_row(points, 0), LM_F64), NAN));
    lm_plot_points(plot, x, lm_row(points, 1), cli_class_name(data->classes, class), NULL);
}

/* The codes' first two principal components, in a colour for each class if there are any. */
static void draw_components(picture p)
{
    const lm_prepared *data = p.data;
    const lm_prepared some = p.model->kind == LM_MODEL_CODEBOOK
                                 ? *data
                                 : (lm_prepared){.samples = spaced_samples(p, POINTS)};
    LM_AUTO const lm_mat codes = cli_mat(lm_model_apply(p.model, LM_RESULT_CODES, &some));
    LM_AUTO const lm_mat found = cli_mat(
        lm_principal_components(lmc_spaced_cols(codes, POINTS), lmc_least(2, lm_rows(codes))));
    LM_AUTO const lm_mat points = cli_mat(lm_eval(
        lm_rows(found) == 1 ? lm_vcat(found, lm_zeros(1, lm_cols(found))) : lm_operand(found)));
    lm_plot *plot = cli_plot("Principal components of the features", "first", "second", 640, 560);
    if (!data->classes)
        lm_plot_points(plot, lm_row(points, 0), lm_row(points, 1), NULL, NULL);
    for (int64_t n = data->classes ? lm_classes_count(data->classes) : -1, k = 0; k <= n; k++)
        plot_class(plot, points, data, k < n ? k : -1);
    cli_do(lm_plot_write(plot, p.path));
}

/* ---- Of a CNN ------------------------------------------------------------------------------- */

/* Of the first convolution that learns. Those that are not grey or RGB get a tile for each channel.
 */
static void draw_filters(picture p)
{
    const lm_net *net = lm_cnn_net(p.model->cnn);
    for (int l = 0; l < lm_net_layers(net); l++) {
        lm_image_layout in;
        lm_sliding_window w;
        cli_do(lm_net_layout(net, l - 1, &in));
        cli_do(lm_net_window(net, l, &w));
        const lm_mat W = lm_net_weights(net, l);
        if (lm_rows(lm_net_bias(net, l)) == 0 || lm_rows(W) != w.height * w.width * in.channels)
            continue;
        p.layout = (lm_image_layout){w.height, w.width, in.channels == 3 ? 3 : 1, in.planar};
        const int64_t size = w.height * w.width * p.layout.channels;
        LM_AUTO const lm_mat all = lm_eval(lm_reshape(W, size, lm_rows(W) / size * lm_cols(W)));
        lm_png_options options = tile_options(p.layout, LM_RANGE_EACH_CENTERED);
        options.gap = options.zoom + 1;
        write_tiles(p, lm_operand(lmc_spaced_cols(cli_mat(all), MOST_TILES)), options);
        return;
    }
    remove(p.path);
}

/* A new f64 matrix with a column for each example that was taken for another class: its number,
 * its class and that other one. They are in the order of the last two. */
static lm_mat find_misread(picture p)
{
    const lm_mat taken = p.outcomes, labels = p.data->labels;
    const int64_t count = (int64_t)*cli_values(lm_sum(lm_ne(labels, taken)));
    if (count == 0)
        return cli_mat(lm_new(LM_F64, 3, 0));
    const lm_expr pair = lm_add(lm_mul(labels, lm_classes_count(p.data->classes)), taken);
    const lm_expr order = lm_rowwise_argsort(lm_where(lm_ne(labels, taken), pair, INFINITY));
    const lm_expr all = lm_vcat(lm_col_index(1, lm_cols(taken)), lm_vcat(labels, taken));
    return cli_mat(lm_eval(lm_take_cols(all, lm_block(order, 0, 0, 1, count))));
}

static void list_misread(picture p)
{
    static const char *const text_names[] = {"file", "label", "taken_for"};
    LM_AUTO const lm_mat misread = find_misread(p);
    const double *found = cli_values(lm_operand(misread));
    const int64_t count = lm_cols(misread);
    const lm_dataset *set = lm_examples_dataset(p.data->examples);
    const bool files = set && lm_dataset_file_count(set) > 0;
    const char **text = cli_allocate(3 * count, sizeof *text);
    double *numbers = cli_allocate(count, sizeof *numbers);
    lm_csv_options csv = lm_csv_defaults();
    csv.names = (const char *const[]){"sample"};
    csv.text_cols = 2 + files;
    csv.text_names = text_names + !files;
    csv.texts = text;
    for (int64_t k = 0; k < count; k++, found += 3) {
        const int64_t origin = lm_examples_origin(p.data->examples, (int64_t)found[0]);
        numbers[k] = (double)origin + 1;
        if (files)
            *text++ = lm_dataset_file_name(set, origin);
        *text++ = cli_class_name(p.data->classes, (int64_t)found[1]);
        *text++ = cli_class_name(p.data->classes, (int64_t)found[2]);
    }
    cli_do(lm_write_csv(p.path, cli_mat(lm_from_col_major(LM_F64, count, 1, numbers)), &csv));
}

/* A spread of that list. */
static void draw_misread(picture p)
{
    LM_AUTO const lm_mat misread = find_misread(p);
    lm_png_options options = tile_options(p.layout, LM_RANGE_WHOLE);
    options.tiles_per_row = lmc_least(lm_cols(misread), 12);
    if (lm_cols(misread) == 0 || (p.layout.channels != 1 && p.layout.channels != 3))
        remove(p.path);
    else
        write_tiles(
            p,
            lm_operand(samples_at(p, lm_operand(lmc_spaced_cols(lm_row(misread, 0), MOST_TILES)))),
            options);
}

/* ---- All of them ---------------------------------------------------------------------------- */

static const struct {
    const char *name;
    void (*draw)(picture p);
} all[] = {{"reconstructions.png", draw_reconstructions},
           {"receptive_fields.png", draw_fields},
           {"samples.png", draw_samples},
           {"components.svg", draw_components},
           {"filters.png", draw_filters},
           {"misread.csv", list_misread},
           {"misread.png", draw_misread}};

void cli_draw(const cli_job *job, const cli_learner *learner, const lm_prepared *training,
              const lm_model *model, const lm_prepared *data, lm_mat outcomes)
{
    if (!job->pictures || lm_cluster_rank() > 0)
        return;
    picture p = {job, model, data, .outcomes = outcomes};
    const char *names = learner->pictures;
    const lm_dataset *set = lm_examples_dataset(training->examples);
    if (learner->find_layout)
        p.layout = learner->find_layout(training, job->data);
    else if (!set || !lm_dataset_image_layout(set, &p.layout))
        names = "components.svg"; /* the only one that does not need images */
    if (!strstr(learner->pictures, names))
        CLI_FAIL(LM_ERR_SHAPE,
                 "%s: --pictures needs images: arrays of H x W, with 1 or 3 channels, or "
                 "flattened squares",
                 job->data);
    for (size_t k = 0; k < sizeof all / sizeof *all; k++) {
        p.path = cli_format("%s/%s", job->pictures, all[k].name);
        if (lmc_place_of(names, all[k].name) >= 0)
            model ? all[k].draw(p) : cli_do(lm_check_writable(p.path));
    }
}
