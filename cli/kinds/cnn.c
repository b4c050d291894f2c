/* lazymat train cnn. */
#include "study/study.h"

typedef struct {
    cli_job job;
    lm_cnn_options model;
    const char *net, *filters;
} settings;

static const lmc_field flags[] = {
    {LMC_FIELD(settings, net), .value = "simard|lenet5|SPEC",
     .help = "The layers, as described below"},
    {LMC_FIELD(settings, filters), .value = "FILE",
     .help = "Square filters, one in each row, for a first layer that training leaves alone"},
    {0}};

static const char doc[] =
    "Train a convolutional network to classify the images in DATA: an IDX or .npy file "
    "with --labels, or a folder of images for each class. It prints the accuracy and a "
    "confusion matrix."
    "\vA SPEC is layers between commas. The output layer is added for you.\n"
    "  conv MAPS SIZE [stride SIZE] [dilation SIZE] [pad SIZE|same] [mirror] [F]\n"
    "  maxpool SIZE [stride SIZE]       avgpool SIZE [stride SIZE]\n"
    "  subsample SIZE [stride SIZE] [F] dense UNITS [F]\n"
    "  dropout PROBABILITY              sobel\n"
    "  lenet5 [table] [F]               simard [F]\n"
    "A SIZE is N or HxW, and F is relu, tanh, scaled_tanh or sigmoid.\n\n"
    "Example:\n"
    "  lazymat train cnn train-images-idx3-ubyte.gz \\\n"
    "      --labels train-labels-idx1-ubyte.gz --test t10k-images-idx3-ubyte.gz \\\n"
    "      --test-labels t10k-labels-idx1-ubyte.gz -o digits.safetensors \\\n"
    "      --net 'conv 32 5 relu, maxpool 2, conv 64 5 relu, maxpool 2'";

/* The side of a square of `count` values, or 0. */
static int64_t side_of(int64_t count)
{
    const int64_t side = llround(sqrt((double)count));
    return side * side == count ? side : 0;
}

/* Of three axes that do not end or start in 1 or 3, the shorter outer one has the channels. */
static lm_image_layout find_layout(const lm_prepared *data, const char *path)
{
    const lm_dataset *set = lm_examples_dataset(data->examples);
    const int64_t values = lm_rows(data->samples), side = side_of(values);
    lm_image_layout layout = {side, side, 1, false};
    if (set ? lm_dataset_image_layout(set, &layout) : side > 1)
        return layout;
    if (!set || lm_dataset_rank(set) != 3)
        CLI_FAIL(LM_ERR_SHAPE,
                 "%s: samples of %" PRId64 " values are not images: give flattened squares, or "
                 "an array of N x H x W, with any channels before or after H x W",
                 path, values);
    const int64_t first = lm_dataset_extent(set, 0), middle = lm_dataset_extent(set, 1),
                  last = lm_dataset_extent(set, 2);
    return first < last ? (lm_image_layout){middle, last, first, true}
                        : (lm_image_layout){first, middle, last, false};
}

static void *make(const void *context, const lm_prepared *data)
{
    const settings *s = context;
    const lm_image_layout layout = find_layout(data, s->job.data);
    const lm_distortion d = s->model.distortion;
    const int64_t side = layout.height > layout.width ? layout.height : layout.width;
    if (d.shift >= side || d.elastic >= (double)side)
        CLI_FAIL(LM_ERR_ARGUMENT,
                 "%s is in pixels, and would move all out of an image of %" PRId64 " x %" PRId64
                 "%s",
                 d.shift < side ? "--elastic" : "--shift", layout.height, layout.width,
                 d.shift < side ? "; Simard's alpha of 34 is --elastic 1.4" : "");
    lm_cnn_options options = s->model;
    options.cluster = data->cluster;
    return lm_cnn_new(data->samples, layout, lm_classes_count(data->classes), s->net, &options);
}

static lm_status train(const void *context, void *model, const lm_prepared *data,
                       const lm_prepared *held_out, lm_train_options steps)
{
    (void)context, (void)held_out;
    return lm_cnn_train(model, data->samples, data->own_labels, &steps);
}

/* The images are mirrored at their border, so that they keep their size. */
static void read_filters(settings *s)
{
    cli_check_output(s->job.output, s->filters, NULL);
    const lm_mat filters = s->model.filters = cli_mat(lm_read_matrix(s->filters, LM_F64));
    const int64_t side = side_of(lm_cols(filters));
    s->model.filter_window = (lm_sliding_window){.height = side,
                                                 .width = side,
                                                 .pad_top = (side - 1) / 2,
                                                 .pad_bottom = side / 2,
                                                 .pad_left = (side - 1) / 2,
                                                 .pad_right = side / 2,
                                                 .padding = LM_PAD_MIRROR};
    if (side < 2)
        CLI_FAIL(LM_ERR_SHAPE,
                 "%s: a row of %" PRId64
                 " values is not a square filter: give each filter one row, "
                 "such as 9 values for 3 x 3",
                 s->filters, lm_cols(filters));
}

void cli_train_cnn(int argc, char **argv)
{
    settings s = {cli_job_defaults(), lm_cnn_defaults(), .net = "lenet5"};
    const cli_group groups[] = {{NULL, flags, &s, NULL},
                                {NULL, lmc_cnn_options.fields, &s.model, NULL},
                                CLI_NETWORK(&s.job),
                                CLI_JOB("Labels:", &s.job, CLI_LABEL_FLAGS "|by-label"),
                                CLI_DESCENT("Gradient descent:", &s.job, NULL),
                                CLI_TABLES(&s.job, "target"),
                                {0}};
    cli_parse_job(argc, argv, doc, groups, &s.job);
    const lm_distortion d = s.model.distortion;
    cli_need("smoothness", d.elastic > 0, "--elastic");
    s.model.seed = s.job.seed;
    s.job.shape = cli_format("--shift %" PRId64 " --elastic %g --smoothness %g%s --net %s%s%s",
                             d.shift, d.elastic, d.smoothness,
                             s.model.loss == LM_SQUARED_ERROR ? " --loss squared-error" : "", s.net,
                             s.filters ? " --filters " : "", s.filters ? s.filters : "");
    const cli_learner learner = {LM_MODEL_CNN,
                                 .classifies = true,
                                 .make = make,
                                 .train = train,
                                 .find_layout = find_layout,
                                 .pictures = "filters.png|misread.csv|misread.png"};
    if (s.filters)
        read_filters(&s);
    cli_run_study(&s.job, &learner);
}
