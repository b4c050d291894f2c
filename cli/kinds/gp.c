/* lazymat train gp, and lazymat predict on what it saves. */
#include "gp_model.h"
#include "study/study.h"

typedef struct {
    double *of;
    int64_t count;
} numbers;

/* Spaces separate them too, so that a printed `hyp:` can be passed back. */
static void as_numbers(const char *flag, const char *text, void *list)
{
    numbers *n = list;
    n->of = cli_allocate((int64_t)strlen(text), sizeof *n->of);
    for (const char *rest = text; n->count == 0 || *rest;) {
        char *end;
        rest += n->count > 0 && *rest == ',';
        const double value = strtod(rest, &end);
        if (end == rest || !isfinite(value) || !strchr(", ", *end))
            cli_refuse("--%s takes finite numbers such as 0,0.5,-2, not '%s'", flag, text);
        n->of[n->count++] = value;
        rest = end + strspn(end, " ");
    }
}

typedef struct {
    cli_job job;
    lm_gp_options model;
    lm_gp_fit_options fit;
    numbers hyp;
    const char *noise, *plot;
    bool no_standardize, float32;
} settings;

#define FIELD(member) LMC_FIELD(settings, member)

static const lmc_field flags[] = {
    {FIELD(job.target), .value = "COL",
     .help = "The column to predict, by name or by number from 1 (default: the last)"},
    {FIELD(job.labels), .value = "FILE", .parse = cli_as_input,
     .help = "The targets of DATA, if they have a file of their own"},
    {FIELD(job.test_labels), .value = "FILE", .parse = cli_as_input,
     .help = "The targets of the test samples"},
    {FIELD(model.mean), .value = "FORMULA", .help = "Sums of zero, one, const and linear"},
    {FIELD(model.covariance), .flag = "cov", .value = "FORMULA",
     .help =
         "Sums and products of seiso, seard, matern1iso, matern3iso, matern5iso, matern1ard, "
         "matern3ard, matern5ard, rqiso, periodic and lin. Each sees all inputs, or the columns "
         "that it lists by name or by number from 1, as in periodic[month]*seard[site,4:6]"},
    {FIELD(noise), .value = "COL",
     .help = "A column with the known variance of each target's error, which is added to the "
             "learned noise"},
    {FIELD(model.inducing), LMC_AT_LEAST(1), .value = "M",
     .help = "Fit a sparse process, which learns M points that stand for all the samples; try 1024 "
             "when there are too many for an exact one"},
    {FIELD(model.inference), .value = "exact",
     .help = "As in GPML; it takes no other value, and --inducing makes the process sparse"},
    {FIELD(model.likelihood), .value = "gauss", .help = "The only likelihood"},
    {FIELD(hyp), .value = "V,V,...", .parse = as_numbers,
     .help = "The hyperparameters to start from, in GPML's order: the mean's, the covariance's "
             "logs, then the log of the noise's deviation (default: guessed from the data)"},
    {FIELD(fit.iterations), LMC_AT_LEAST(0),
     .help = "The most for each start; 0 evaluates without fitting"},
    {FIELD(fit.restarts), LMC_AT_LEAST(0), .help = "More starts, from random points"},
    {FIELD(fit.subset), LMC_AT_LEAST(1),
     .help =
         "Fit the hyperparameters on N samples drawn at random; the model still holds them all"},
    {FIELD(no_standardize),
     .help = "Take inputs and targets as they are, not scaled to mean 0 and deviation 1"},
    {FIELD(job.type), .flag = "precision", .least = LM_F32, .choices = "f32|f64",
     .help = "The model's numbers"},
    {FIELD(float32), .help = "The same as --precision f32"},
    {FIELD(job.descent.epochs), .help = ""},
    {FIELD(plot), .value = "FILE.svg",
     .help =
         "Draw the data, the mean and a 95% band; for several inputs, predicted against actual"},
    {0}};

static const char doc[] =
    "Fit a Gaussian process to DATA, a CSV, TSV or .npy file with one sample per "
    "row. It prints the negative log marginal likelihood, its gradient and the "
    "hyperparameters, and with --test the root mean squared error and the mean negative log "
    "predictive density."
    "\vExample:\n"
    "  lazymat train gp co2.csv --columns year --target ppm \\\n"
    "      --cov 'seiso+periodic*seiso+rqiso' --plot co2.svg -o co2.safetensors";

static void read_arguments(settings *s, int argc, char **argv)
{
    cli_job *job = &s->job;
    job->type = LM_F64;
    const cli_group groups[] = {
        {NULL, flags, s, NULL},
        CLI_JOB("For every kind of model:", job, "test|seed|output|quiet|checkpoint|resume"),
        CLI_TABLES(job, "text-columns"),
        {0}};
    cli_parse_job(argc, argv, doc, groups, job);
    cli_check_name(s->plot, "svg", "--plot writes SVG");
    cli_need("test-labels", job->test, "--test");
    cli_need("test", !job->labels || job->test_labels, "--test-labels, since there are --labels");
    if (cli_given("epochs"))
        cli_refuse("a Gaussian process has --iterations, not --epochs");
    if (s->float32 && cli_given("precision"))
        cli_refuse("choose one of --float32 and --precision");
    if (s->fit.iterations == 0 && (s->fit.subset || (cli_given("restarts") && s->fit.restarts)))
        cli_refuse("--iterations 0 fits nothing, so it takes no --restarts or --subset");
    if (s->plot && job->output && cli_same_place(s->plot, job->output))
        cli_refuse("--plot and -o name the same file");
    job->type = s->float32 ? LM_F32 : job->type;
    s->model.standardize = !s->no_standardize;
    lm_gp_options bare = s->model;
    bare.covariance = cli_gp_formula(bare.covariance, NULL, NULL, 0);
    if (lm_gp_check_options(&bare))
        cli_refuse(NULL);
    job->shape = cli_format("--inducing %" PRId64 " --subset %" PRId64 " --restarts %" PRId64
                            " --seed %" PRIu64 " --precision %s%s --mean %s --cov %s",
                            s->model.inducing, s->fit.subset, s->fit.restarts, job->seed,
                            lm_type_name(job->type), s->no_standardize ? " --no-standardize" : "",
                            s->model.mean, s->model.covariance);
}

/* ---- Training ------------------------------------------------------------------------------- */

typedef struct {
    bool quiet;
    bool cut_short;      /* the start that is best so far has reached the limit of iterations */
    int64_t starts_left; /* if the fit were resumed now, after one from the best point so far */
} fit_watch;

static bool watch_fit(const lm_gp_progress *p, void *context)
{
    enum { ITERATIONS_PER_LINE = 20 };
    fit_watch *watch = context;
    if (p->nll <= p->best_nll)
        watch->cut_short = p->iteration == p->iterations;
    watch->starts_left = p->starts - p->start + (p->nll > p->best_nll);
    if (cli_stop_if_signalled() || watch->quiet)
        return !cli_stopped();
    char text[160];
    snprintf(text, sizeof text, "start %" PRId64 "/%" PRId64 "  iteration %" PRId64 "  nll %.8g",
             p->start, p->starts, p->iteration, p->nll);
    const double within = (double)(p->iteration - 1) / (double)p->iterations;
    cli_show_share(((double)(p->start - 1) + within) / (double)p->starts, text,
                   p->iteration == 1 || p->iteration % ITERATIONS_PER_LINE == 0);
    return true;
}

static void print_list(const char *name, const double *values, int64_t count)
{
    printf("%s:", name);
    for (int64_t k = 0; k < count; k++)
        printf(" %.17g", values[k]);
    putchar('\n');
}

static void print_likelihood(lm_gp *gp)
{
    const int64_t count = lm_gp_hyp_count(gp, LM_GP_ALL);
    double nll, *lists = cli_allocate(2 * count, sizeof *lists);
    if (lm_gp_get_hyp(gp, lists, count) || lm_gp_nll(gp, &nll, lists + count, count))
        return;
    cli_print_sizes(lm_gp_points(gp), lm_gp_inputs(gp));
    if (lm_gp_inducing(gp))
        printf("inducing: %" PRId64 "\n", lm_gp_inducing(gp));
    printf("nll: %.17g\n", nll);
    print_list("gradient", lists + count, count);
    print_list("hyp", lists, count);
    printf("hyp_names:");
    for (int64_t k = 0; k < count; k++)
        printf(" %s", lm_gp_hyp_name(gp, k));
    printf("\njitter: %.17g\n", lm_gp_jitter(gp));
    if (lm_gp_jitter(gp) > 0)
        lm_warn(NULL,
                "the kernel matrix is singular as rounded, so a jitter of %g "
                "was added to the noise's variance",
                lm_gp_jitter(gp));
}

static lm_status score(lm_gp *gp, cli_gp_data test, double *rmse, double *nlpd)
{
    return lm_valid(test.noise) ? lm_gp_score_noisy(gp, test.x, test.y, test.noise, rmse, nlpd)
                                : lm_gp_score(gp, test.x, test.y, rmse, nlpd);
}

/* One output's failure does not cost the others. The gradient spends the factor, so it is last.
 * In a cluster all members come this way, since each has a share of the factor. */
static void report(const settings *s, const cli_gp *model, cli_gp_data test, double seconds)
{
    double nll, rmse = NAN, nlpd = NAN;
    cli_do(lm_gp_nll(model->gp, &nll, NULL, 0));
    if (s->job.output && lm_cluster_rank() == 0)
        lm_model_file_write(cli_gp_to_file(model), s->job.output);
    const bool scored = s->job.test && score(model->gp, test, &rmse, &nlpd) == LM_OK;
    if (s->plot)
        cli_gp_plot(model, test, s->plot);
    print_likelihood(model->gp);
    if (scored)
        printf("test_rmse: %.17g\ntest_nlpd: %.17g\n", rmse, nlpd);
    printf("seconds: %.3f\n", seconds);
}

static const char starts_key[] = "fit.starts_left";

static bool are_equal(lm_mat made, lm_mat other)
{
    LM_AUTO const lm_mat a = cli_mat(made), b = cli_mat(other);
    return lm_rows(a) == lm_rows(b) && lm_cols(a) == lm_cols(b) &&
           lm_value(lm_max(lm_ne(a, b))) == 0;
}

/* libLBFGS cannot hand over its history, so the search starts afresh from the best point. */
static void resume(settings *s, cli_gp *model, const lm_model_file *file)
{
    lm_gp *made = model->gp, *saved = cli_got(lm_model_file_gp(file, ""));
    if (lm_gp_type(made) != lm_gp_type(saved) || !are_equal(lm_gp_x(made), lm_gp_x(saved)) ||
        !are_equal(lm_gp_y(made), lm_gp_y(saved)) ||
        !are_equal(lm_gp_known_noise(made), lm_gp_known_noise(saved)))
        CLI_FAIL(LM_ERR_ARGUMENT, "%s: its run had other data", s->job.checkpoint);
    cli_do(lm_model_file_integer(file, starts_key, 0, INT32_MAX, &s->fit.restarts));
    model->gp = saved;
    lm_gp_free(made);
}

static void fit(const settings *s, const cli_gp *model, const cli_place *place)
{
    lm_gp *gp = model->gp;
    if (!s->job.quiet && !s->job.target && lm_gp_target_name(gp))
        fprintf(stderr, "the target is the last column, %s\n", lm_gp_target_name(gp));
    fit_watch watch = {.quiet = s->job.quiet};
    lm_gp_fit_options how = s->fit;
    how.seed = s->job.seed;
    how.progress = watch_fit;
    how.context = &watch;
    cli_watch_begin(NULL, NULL, true);
    cli_do(lm_gp_fit(gp, &how));
    if (cli_stopped()) {
        lm_model_file *file = cli_gp_to_file(model);
        lm_model_file_add_number(file, starts_key, (double)watch.starts_left);
        cli_give_up(&s->job, place, file);
    }
    cli_watch_end();
    if (!watch.quiet && how.iterations > 0)
        cli_show_share(1, "fitted", false);
    if (watch.cut_short)
        lm_warn(NULL, "the fit had not converged after %" PRId64 " iterations; raise --iterations",
                how.iterations);
}

void cli_train_gp(int argc, char **argv)
{
    settings s = {cli_job_defaults(), .model = lm_gp_defaults(), .fit = lm_gp_fit_defaults()};
    const cli_job *job = &s.job;
    read_arguments(&s, argc, argv);
    const cli_place place = cli_place_open(&s.job, "gp", CLI_GP_VERSION);
    cli_check_job_output(job, s.plot);
    if (!cli_may_be_table(job->labels))
        cli_check_table_flags(&job->table, job->data, job->test);

    cli_gp model = cli_gp_make(job, s.noise, s.model);
    cli_do(lm_gp_check_memory(model.gp));
    if (s.hyp.count > 0)
        cli_do(lm_gp_set_hyp(model.gp, s.hyp.of, s.hyp.count));
    if (job->resume)
        resume(&s, &model, place.file);
    const cli_gp_data test = job->test ? cli_gp_read_test(&model, job) : (cli_gp_data){0};
    const double start = cli_now();
    fit(&s, &model, &place);
    report(&s, &model, test, cli_now() - start);
    cli_leave_cluster();
    cli_place_close(job);
}

/* ---- Prediction ----------------------------------------------------------------------------- */

static const char *const *names_of_results(const cli_request *request)
{
    const char **names = cli_allocate(2 + request->draws, sizeof *names);
    names[0] = "mean";
    names[1] = request->latent ? "latent_variance" : "variance";
    for (int64_t k = 1; k <= request->draws; k++)
        names[1 + k] = cli_format("draw_%" PRId64, k);
    return names;
}

static lm_mat draws_at(const cli_gp *model, lm_mat x, lm_gp_output output,
                       const cli_request *request)
{
    enum { MOST_SAMPLES = 20000 };
    if (lm_cols(x) > MOST_SAMPLES)
        CLI_MISUSED(
            "%s: --draws takes at most %d samples, since it factors the covariance of them all",
            request->data, MOST_SAMPLES);
    return cli_mat(
        lm_gp_sample(model->gp, x, output, request->draws, cli_got(lm_rng_new(request->seed))));
}

void cli_predict_gp(const cli_request *request)
{
    const lm_gp_output output = request->latent ? LM_GP_LATENT : LM_GP_NOISY;
    lm_examples_options options = cli_request_options(request);
    options.targets = true;
    cli_check_result(request, "gp", NULL);
    const cli_gp model = cli_gp_load(request->model);
    const lm_examples *examples =
        cli_got(lm_preprocessing_read(model.preprocessing, request->data, &options));
    lm_mat x = cli_gp_points(&model, examples, request->data), mean, variance;
    cli_do(lm_gp_predict(model.gp, x, output, &mean, &variance));
    /* In f64, so that they are written with 17 digits. */
    lm_expr rows = lm_vcat(lm_add(lm_cast(mean, LM_F64), model.origin), lm_cast(variance, LM_F64));
    if (request->draws)
        rows = lm_vcat(rows,
                       lm_add(lm_cast(draws_at(&model, x, output, request), LM_F64), model.origin));
    const lm_mat result = cli_mat(lm_eval(rows));
    cli_write_prediction(request, examples, result, names_of_results(request), "", NULL);
}
