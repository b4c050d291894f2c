/* lazymat train codebook. */
#include "study/study.h"

typedef struct {
    cli_job job;
    lm_codebook_options model;
    lm_codebook_train_options how;
    int64_t hidden;
    cli_size patch, stride;
} settings;

static const lmc_field flags[] = {
    {LMC_FIELD(settings, hidden), LMC_AT_LEAST(1),
     .help = "The RBM's hidden units, which are the visual words"},
    {LMC_FIELD(settings, patch), .value = "N|HxW", .parse = cli_as_size,
     .help = "The size of an image's patches (default: 12)"},
    {LMC_FIELD(settings, stride), .value = "N|HxW", .parse = cli_as_size,
     .help = "Pixels from one patch to the next (default: 4)"},
    {0}};

static const char doc[] =
    "Classify images by a bag of visual words, which an RBM learns. DATA is an IDX or .npy "
    "file of images with --labels, or has a folder for each class: of PNG, JPEG or TIFF "
    "files, or of descriptors, as a .npy or CSV file for each image. It prints the accuracy "
    "and a confusion matrix."
    "\vExample:\n"
    "  lazymat train codebook photos --image-size 64 --patch 8 --stride 4 \\\n"
    "      --hidden 256 --folds 5 -o codebook.safetensors";

static bool find_layout(const lm_prepared *data, lm_image_layout *layout)
{
    const lm_dataset *images = lm_examples_dataset(data->examples);
    return images && !data->bags.starts && lm_dataset_image_layout(images, layout);
}

static void check_data(const settings *s, const lm_prepared *data, lm_image_layout *layout)
{
    const char *path = s->job.data;
    if (data->bags.starts && (cli_given("patch") || cli_given("stride")))
        CLI_FAIL(LM_ERR_ARGUMENT, "%s: --patch and --stride need images, not descriptors", path);
    if (!data->bags.starts && !find_layout(data, layout))
        CLI_FAIL(LM_ERR_SHAPE,
                 "%s: a codebook needs a folder of images or of descriptors, or an IDX or "
                 ".npy file of images: H x W, with 1 or 3 channels, or flattened squares",
                 path);
    if (!data->bags.starts && (s->patch.height > layout->height || s->patch.width > layout->width))
        CLI_FAIL(LM_ERR_SHAPE,
                 "%s: images of %" PRId64 " x %" PRId64 " need a smaller --patch than %" PRId64
                 "x%" PRId64,
                 path, layout->height, layout->width, s->patch.height, s->patch.width);
}

static void *make(const void *context, const lm_prepared *data)
{
    const settings *s = context;
    lm_rbm_options units = s->job.units;
    lm_codebook_options shape = s->model;
    shape.rbm = &units;
    check_data(s, data, &shape.layout);
    if (!cli_given("visible") && lm_cols(data->samples) > 0 &&
        lm_value(lm_max(lm_abs(lm_sub(data->samples, 0.5)))) > 0.50001) {
        units.visible = LM_GAUSSIAN_UNITS;
        if (!s->job.quiet)
            fputs("the values are not all from 0 to 1, so the visible units are Gaussian\n",
                  stderr);
    }
    return lm_codebook_new(data->bags, s->hidden, lm_classes_count(data->classes), &shape);
}

/* Those that the RBM learns from. */
static int64_t descriptor_count(const settings *s, const lm_prepared *data)
{
    lm_image_layout layout, grid;
    int64_t count = lm_cols(data->samples);
    if (find_layout(data, &layout) && lm_output_layout(layout, s->model.window, &grid) == LM_OK)
        count *= grid.height * grid.width;
    return count < s->how.max_descriptors ? count : s->how.max_descriptors;
}

static lm_status train(const void *context, void *codebook, const lm_prepared *data,
                       const lm_prepared *held_out, lm_train_options steps)
{
    const settings *s = context;
    steps.epochs = cli_train_options(&s->job, descriptor_count(s, data)).epochs;
    const bool watches = held_out && lm_cols(held_out->samples) > 0;
    LM_AUTO const lm_mat some =
        watches ? cli_mat(lm_codebook_descriptors(codebook, held_out->bags, 2048, 0)) : LM_NONE;
    lm_cd_options cd = s->job.cd;
    lm_codebook_train_options how = s->how;
    cd.held_out = some;
    how.cd = &cd;
    return lm_codebook_train(codebook, data->bags, data->labels, &how, &steps);
}

void cli_train_codebook(int argc, char **argv)
{
    settings s = {cli_job_defaults(), lm_codebook_defaults(), lm_codebook_train_defaults(),
                  .hidden = 512};
    lm_sliding_window *w = &s.model.window;
    s.patch = (cli_size){w->height, w->width};
    s.stride = (cli_size){w->stride_y, w->stride_x};
    s.job.cd.sparsity = LM_SOFT_SPARSITY;
    const cli_group groups[] = {
        {NULL, flags, &s, NULL}, {NULL, lmc_codebook_train_options.fields, &s.how, NULL},
        CLI_NETWORK(&s.job),     CLI_JOB("Labels:", &s.job, CLI_LABEL_FLAGS "|by-label"),
        CLI_MACHINE(&s.job),     {0}};
    cli_parse_job(argc, argv, doc, groups, &s.job);
    if (s.how.classifier == LM_CODEBOOK_KL &&
        (s.how.classifier_epochs || s.how.classifier_rate > 0))
        cli_refuse("--classifier-epochs and --classifier-rate need --classifier logistic");
    cli_settle_machine(&s.job, &(cli_sizes){{s.hidden}, 1});
    *w = (lm_sliding_window){s.patch.height, s.patch.width, .stride_y = s.stride.height,
                             .stride_x = s.stride.width};
    s.job.shape = cli_format("%s --patch %" PRId64 "x%" PRId64 " --stride %" PRId64 "x%" PRId64,
                             s.job.shape, w->height, w->width, w->stride_y, w->stride_x);
    const cli_learner learner = {LM_MODEL_CODEBOOK, .classifies = true, .make = make,
                                 .train = train, .pictures = "receptive_fields.png|components.svg"};
    cli_run_study(&s.job, &learner);
}
