/* lazymat train scene, and lazymat predict on what it saves. */
#include <lazymat/scene.h>
#include <lazymat/wavelet.h>

#include "study/study.h"

typedef struct {
    cli_job job;
    lm_scene_options options;
    const char *label_field;

    lm_raster *scene, *labels, *test_scene, *test_labels;
    lm_scene *model;
    cli_place place;
    double seconds;
} run;

enum { FILE_VERSION = 2 };

/* ---- Arguments ------------------------------------------------------------------------------ */

static const lmc_field flags[] = {
    {LMC_FIELD(run, job.labels), .value = "FILE", .parse = cli_as_input,
     .help = "The raster, polygons or points to learn from; it is required"},
    {LMC_FIELD(run, job.test_labels), .value = "FILE", .parse = cli_as_input,
     .help = "Labels to score the model on"},
    {LMC_FIELD(run, label_field), .value = "NAME",
     .help = "The field of polygons or points that holds their classes (default: the only one, or "
             "the one called class or label)"},
    {LMC_FIELD(run, job.test), .value = "DATA", .parse = cli_as_input,
     .help = "The scene of --test-labels (default: the same scene)"},
    {LMC_FIELD(run, options.type), .flag = "precision", .least = LM_F32, .choices = "f32|f64",
     .help = "The model's numbers"},
    {0}};

static const char doc[] =
    "Learn the land cover of DATA, a scene that GDAL reads, from --labels: polygons or "
    "points, or a raster with a class's code at some pixels and no data or 0 elsewhere. "
    "--test-labels are scored on the same scene, or on that of --test. It prints the "
    "accuracy, kappa, the confusion matrix, and each class's user's and producer's accuracy."
    "\vExample:\n"
    "  lazymat train scene scene.tif --labels train.tif --test-labels test.tif \\\n"
    "      -o cover.safetensors\n"
    "  lazymat predict cover.safetensors scene.tif -o map.tif";

static void read_arguments(run *r, int argc, char **argv)
{
    cli_job *job = &r->job;
    lm_scene_options *o = &r->options;
    o->net = "mlp";
    const cli_group groups[] = {{NULL, flags, r, NULL},
                                {NULL, lmc_scene_options.fields, o, NULL},
                                CLI_JOB("For every kind of model:", job, "seed|output|quiet"),
                                CLI_DESCENT("Gradient descent:", job, NULL),
                                CLI_JOB("Checkpoints:", job, "checkpoint|resume|log"),
                                {0}};
    cli_parse_job(argc, argv, doc, groups, job);
    if (!job->labels)
        cli_refuse("--labels FILE is missing");
    cli_need("test", job->test_labels, "--test-labels");
    if (strcmp(o->net, "mlp") != 0 && (cli_given("levels") || cli_given("hidden")))
        cli_refuse("--levels and --hidden go only with --net mlp");
    if (o->window && o->window % 2 == 0)
        cli_refuse("--window must be odd, from 3 to 63");
    o->seed = job->seed;
    /* A checkpoint names what validation is to choose by the usual values. */
    job->shape =
        cli_format("--window %" PRId64 " --levels %d --hidden %" PRId64 " --cap-per-label %" PRId64
                   " --precision f%d --net %s",
                   o->window ? o->window : 15, o->levels < 0 ? LM_WAVELET_LEVELS : o->levels,
                   o->hidden, o->cap_per_label, o->type == LM_F32 ? 32 : 64, o->net);
}

/* ---- Before training ------------------------------------------------------------------------ */

/* Labels are often saved with their type's greatest value for none, without saying so. */
static void warn_of_filler(const lm_scene *model, const char *labels)
{
    const int32_t code = lm_scene_legend(model)[lm_scene_class_count(model) - 1].code;
    if (code == UINT8_MAX || code == UINT16_MAX)
        lm_warn(labels,
                "%d is taken for a class; if it means no label, declare it with gdal_translate "
                "-a_nodata %d",
                code, code);
}

/* The field is for whichever labels are shapes. */
static void prepare(run *r)
{
    const cli_job *job = &r->job;
    const char *field = r->label_field;
    r->scene = cli_got(lm_raster_open(job->data));
    r->labels = cli_got(lm_raster_open_labels(job->labels, field));
    r->test_scene = job->test ? cli_got(lm_raster_open(job->test)) : r->scene;
    if (job->test_labels)
        r->test_labels = cli_got(lm_raster_open_labels(job->test_labels, field));
    if (field && lm_raster_width(r->labels) > 0 &&
        (!r->test_labels || lm_raster_width(r->test_labels) > 0))
        CLI_MISUSED("--label-field is for polygons and points, and %s is a raster", job->labels);
    if (job->test_labels && !job->test && cli_same_place(job->labels, job->test_labels))
        lm_warn(NULL, "the test labels are the training labels");

    const lm_scene_options *o = &r->options;
    if (!job->quiet && !job->resume && strcmp(o->net, "mlp") == 0 && (!o->window || o->levels < 0))
        fputs("choosing the textures by cross-validation\n", stderr);
    const double start = cli_now();
    r->model = cli_got(job->resume ? lm_model_file_scene(r->place.file, "")
                                   : lm_scene_new(r->scene, r->labels, &r->options));
    r->seconds = cli_now() - start;
    warn_of_filler(r->model, job->labels);
    if (r->test_labels)
        cli_do(lm_scene_check(r->model, r->test_scene, r->test_labels));
}

/* ---- Training and its results --------------------------------------------------------------- */

static void train(run *r)
{
    lm_train_options steps = cli_train_options(&r->job, lm_scene_sample_count(r->model));
    steps.resume = r->job.resume;
    cli_watch_begin(r->job.log, r->place.log, r->job.quiet);
    const double start = cli_now();
    const lm_status status = lm_scene_train(r->model, r->scene, r->labels, &steps);
    r->seconds += cli_now() - start;
    if (status == LM_ERR_DIVERGED || (status == LM_OK && cli_stopped())) {
        lm_model_file *file = cli_got(lm_model_file_new("scene", FILE_VERSION));
        cli_give_up(&r->job, &r->place, lm_model_file_add_scene(file, "", r->model) ? NULL : file);
    }
    cli_watch_end();
    cli_do(status);
    cli_leave_cluster();
}

/* Their names, or else their codes. */
static lm_classes *classes_of(const lm_scene *model)
{
    const lm_classes *named = lm_scene_class_names(model);
    const char *names[LM_MAX_LEGEND];
    for (int64_t k = 0; k < lm_scene_class_count(model); k++)
        names[k] =
            named ? lm_classes_name(named, k) : cli_format("%d", lm_scene_legend(model)[k].code);
    return lm_classes_new(names, lm_scene_class_count(model));
}

static void print_scores(const run *r)
{
    const lm_scene *model = r->model;
    const lm_mat of_train = cli_mat(lm_scene_confusion(model, r->scene, r->labels));
    const lm_mat of_test = r->test_labels
                               ? cli_mat(lm_scene_confusion(model, r->test_scene, r->test_labels))
                               : of_train;
    cli_print_sizes(lm_scene_sample_count(model), lm_net_inputs(lm_scene_net(model)));
    printf("bands: %" PRId64 "\nwindow: %" PRId64 "\nlevels: %d\n", lm_raster_bands(r->scene),
           lm_scene_window(model), lm_scene_levels(model));
    printf("train_accuracy: %.6f\ntrain_kappa: %.6f\n", lm_accuracy(of_train), lm_kappa(of_train));
    if (r->test_labels)
        printf("test_samples: %.0f\ntest_accuracy: %.6f\nkappa: %.6f\n", lm_value(lm_sum(of_test)),
               lm_accuracy(of_test), lm_kappa(of_test));
    printf("seconds: %.3f\n", r->seconds);
    cli_print_map_accuracy(r->test_labels ? "test" : "train", cli_got(classes_of(model)), of_test);
}

void cli_train_scene(int argc, char **argv)
{
    run r = {.job = cli_job_defaults(), .options = lm_scene_defaults()};
    read_arguments(&r, argc, argv);
    r.place = cli_place_open(&r.job, "scene", FILE_VERSION);
    prepare(&r);
    train(&r);
    if (r.job.output) /* a failure here does not cost the scores */
        lm_scene_save(r.model, r.job.output);
    print_scores(&r);
    cli_place_close(&r.job);
}

/* ---- Prediction ----------------------------------------------------------------------------- */

static bool show_tiles(const lm_scene_progress *progress, void *context)
{
    enum { MOST_LINES = 10 };
    const int64_t done = progress->tile, tiles = progress->tiles;
    const cli_request *request = context;
    if (!request->quiet)
        cli_show_share((double)done / (double)tiles,
                       cli_format("tile %" PRId64 "/%" PRId64, done, tiles),
                       done * MOST_LINES / tiles > (done - 1) * MOST_LINES / tiles);
    return done == tiles || !cli_stop_if_signalled();
}

void cli_predict_scene(const cli_request *request)
{
    cli_leave_cluster();
    const lm_scene *model = cli_got(lm_scene_load(request->model));
    lm_raster *scene = cli_got(lm_raster_open(request->data));
    lm_scene_map_options options = lm_scene_map_defaults();
    options.tile = request->tile;
    options.progress = show_tiles;
    options.context = (void *)request;
    options.probabilities = request->probabilities;

    const double start = cli_now();
    cli_watch_begin(NULL, NULL, true);
    cli_do(lm_scene_map(model, scene, request->output, &options));
    if (cli_stopped())
        lm_raise(LM_ERR_FILE, "stopped; %s was not written", request->output);
    cli_watch_end();
    const double seconds = cli_now() - start;
    cli_print_device();
    printf("seconds: %.3f\nmegapixels_per_second: %.3g\n", seconds,
           1e-6 * (double)(lm_raster_height(scene) * lm_raster_width(scene)) / seconds);
}
