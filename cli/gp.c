/* lazymat train gp, and lazymat predict on what it saves. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "files.h"
#include "gp_data.h"
#include "gp_plot.h"
#include "progress.h"
#include "scores.h"

typedef struct {
    cli_job job;
    lm_gp_options model;
    lm_gp_fit_options fit;
    const char *hyp, *plot;
    bool restarts_given;
} settings;

enum {
    MEAN = 256,
    COV,
    INFERENCE,
    LIKELIHOOD,
    HYP,
    ITERATIONS,
    RESTARTS,
    SUBSET,
    NO_STANDARDIZE,
    FLOAT32,
    PLOT
};

static const struct argp_option options[] = {
    {"target", CLI_TARGET, "COL", 0,
     "The column to predict, by name or by number from 1 (default: the last)", 0},
    {"columns", CLI_COLUMNS, "A,B", 0,
     "The columns of inputs, by name or by number from 1 (default: all but the target)", 0},
    {"labels", CLI_LABELS, "FILE", 0, "The targets of DATA, if they have a file of their own", 0},
    {"test", CLI_TEST, "DATA", 0, "Samples to score the model on, which it does not learn from", 0},
    {"test-labels", CLI_TEST_LABELS, "FILE", 0, "The targets of the test samples", 0},
    {"mean", MEAN, "FORMULA", 0, "Sums of zero, one, const and linear (default: zero)", 0},
    {"cov", COV, "FORMULA", 0,
     "Sums and products of seiso, seard, matern1iso, matern3iso, matern5iso, matern1ard, "
     "matern3ard, matern5ard, rqiso, periodic and lin (default: seard)",
     0},
    {"inference", INFERENCE, "exact", 0, "The method of inference; there is only this one", 0},
    {"likelihood", LIKELIHOOD, "gauss", 0, "The likelihood; there is only this one", 0},
    {"hyp", HYP, "V,V,...", 0,
     "The hyperparameters to start from, in GPML's order: the mean's, the covariance's logs, then "
     "the log of the noise's deviation (default: guessed from the data)",
     0},
    {"iterations", ITERATIONS, "N", 0,
     "The most for each start; 0 evaluates without fitting (default: 200)", 0},
    {"restarts", RESTARTS, "N", 0, "More starts, from random points (default: 2)", 0},
    {"subset", SUBSET, "N", 0,
     "Fit the hyperparameters on N samples drawn at random; the model still holds them all", 0},
    {"no-standardize", NO_STANDARDIZE, NULL, 0,
     "Take inputs and targets as they are, not scaled to mean 0 and deviation 1", 0},
    {"precision", CLI_PRECISION, "f32|f64", 0, "The model's numbers (default: f64)", 0},
    {"float32", FLOAT32, NULL, 0, "The same as --precision f32", 0},
    {"epochs", CLI_EPOCHS, "N", OPTION_HIDDEN, NULL, 0},
    {"plot", PLOT, "FILE.svg", 0,
     "Draw the data, the mean and a 95% band; for several inputs, predicted against actual", 0},
    {0}};

/* How many finite numbers the text lists, or -1 if it has anything else. Spaces separate them too,
 * so that a printed `hyp:` can be passed back. `values` may be NULL. */
static int64_t scan_list(const char *text, double *values)
{
    for (int64_t count = 0;; count++) {
        char *end;
        const double value = strtod(text, &end);
        if (end == text || !isfinite(value) || !strchr(", ", *end))
            return -1;
        if (values)
            values[count] = value;
        text = end + strspn(end, " ");
        if (!*text)
            return count + 1;
        text += *text == ',';
    }
}

static void check_usage(struct argp_state *state, const settings *s)
{
    const cli_job *job = &s->job;
    if (job->test_labels && !job->test)
        argp_error(state, "--test-labels needs --test");
    if (job->labels && job->test && !job->test_labels)
        argp_error(state, "with --labels, --test needs --test-labels");
    if (s->fit.iterations == 0 && (s->fit.subset || (s->restarts_given && s->fit.restarts)))
        argp_error(state, "--iterations 0 fits nothing, so it takes no --restarts or --subset");
    if (s->plot && job->output && cli_same_place(s->plot, job->output))
        argp_error(state, "--plot and -o name the same file");
    if (lm_gp_check_options(&s->model) != LM_OK)
        argp_state_help(state, stderr, ARGP_HELP_STD_ERR);
}

static error_t parse(int key, char *text, struct argp_state *state)
{
    settings *s = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &s->job;
        state->child_inputs[1] = &s->job.table;
        break;
    case MEAN:
        s->model.mean = text;
        break;
    case COV:
        s->model.covariance = text;
        break;
    case INFERENCE:
        s->model.inference = text;
        break;
    case LIKELIHOOD:
        s->model.likelihood = text;
        break;
    case HYP:
        if (scan_list(text, NULL) < 0)
            argp_error(state, "--hyp takes finite numbers such as 0,0.5,-2, not '%s'", text);
        s->hyp = text;
        break;
    case ITERATIONS:
        s->fit.iterations = cli_count_from_0(state, "--iterations", text);
        break;
    case RESTARTS:
        s->fit.restarts = cli_count_from_0(state, "--restarts", text);
        s->restarts_given = true;
        break;
    case SUBSET:
        s->fit.subset = cli_count(state, "--subset", text);
        break;
    case NO_STANDARDIZE:
        s->model.standardize = false;
        break;
    case FLOAT32:
        s->job.type = LM_F32;
        break;
    case CLI_EPOCHS: /* every kind takes it */
        fputs("lazymat: warning: a Gaussian process has --iterations, not --epochs\n", stderr);
        break;
    case PLOT:
        if (cli_named(text, "*.@(png|jpg|jpeg|pdf|eps|gz|svgz)"))
            argp_error(state, "'%s' names another format: --plot writes SVG", text);
        s->plot = text;
        break;
    case ARGP_KEY_END:
        check_usage(state, s);
        break;
    default:
        return cli_parse_job_option(key, text, state, &s->job);
    }
    return 0;
}

static const struct argp_child children[] = {
    {&cli_job_argp, 0, "For every kind of model:", 1}, {&cli_table_argp, 0, NULL, 9}, {0}};

static const struct argp argp = {
    .options = options,
    .parser = parse,
    .children = children,
    .doc = "Fit an exact Gaussian process to DATA, a CSV, TSV or .npy file with one sample per "
           "row. It prints the negative log marginal likelihood, its gradient and the "
           "hyperparameters, and with --test the root mean squared error and the mean negative log "
           "predictive density."
           "\vExample:\n"
           "  lazymat train gp co2.csv --columns year --target ppm \\\n"
           "      --cov 'seiso+periodic*seiso+rqiso' --plot co2.svg -o co2.safetensors",
};

/* ---- Training ------------------------------------------------------------------------------- */

static bool show_progress(const lm_gp_progress *p, void *context)
{
    (void)context;
    enum { ITERATIONS_PER_LINE = 20 };
    char text[160];
    snprintf(text, sizeof text, "start %" PRId64 "/%" PRId64 "  iteration %" PRId64 "  nll %.8g",
             p->start, p->starts, p->iteration, p->nll);
    const double within = (double)(p->iteration - 1) / (double)p->iterations;
    cli_show_share(((double)(p->start - 1) + within) / (double)p->starts, text,
                   p->iteration == 1 || p->iteration % ITERATIONS_PER_LINE == 0);
    return true;
}

static bool set_hyp(lm_gp *gp, const char *text)
{
    double *hyp = cli_allocate(scan_list(text, NULL), sizeof *hyp);
    const bool ok = hyp && lm_gp_set_hyp(gp, hyp, scan_list(text, hyp)) == LM_OK;
    free(hyp);
    return ok;
}

static void print_list(const char *name, const double *values, int64_t count)
{
    printf("%s:", name);
    for (int64_t k = 0; k < count; k++)
        printf(" %.17g", values[k]);
    putchar('\n');
}

static bool print_likelihood(lm_gp *gp)
{
    const int64_t count = lm_gp_hyp_count(gp, LM_GP_ALL);
    double nll, *lists = cli_allocate(2 * count, sizeof *lists);
    const bool ok = lists && lm_gp_get_hyp(gp, lists, count) == LM_OK &&
                    lm_gp_nll(gp, &nll, lists + count, count) == LM_OK;
    if (ok) {
        cli_print_sizes(lm_gp_points(gp), lm_gp_inputs(gp));
        printf("nll: %.17g\n", nll);
        print_list("gradient", lists + count, count);
        print_list("hyp", lists, count);
        printf("hyp_names:");
        for (int64_t k = 0; k < count; k++)
            printf(" %s", lm_gp_hyp_name(gp, k));
        printf("\njitter: %.17g\n", lm_gp_jitter(gp));
    }
    if (ok && lm_gp_jitter(gp) > 0)
        fprintf(stderr,
                "lazymat: warning: the kernel matrix is singular as rounded, so a jitter of %g "
                "was added to the noise's variance\n",
                lm_gp_jitter(gp));
    free(lists);
    return ok;
}

/* One output's failure does not cost the others. The gradient spends the factor, so it is last. */
static bool report(const settings *s, lm_gp *gp, cli_gp_data test, double seconds)
{
    double nll, rmse = NAN, nlpd = NAN;
    if (lm_gp_nll(gp, &nll, NULL, 0) != LM_OK)
        return false;
    bool ok = !s->job.output || lm_gp_save(gp, s->job.output) == LM_OK;
    const bool scored = s->job.test && lm_gp_score(gp, test.x, test.y, &rmse, &nlpd) == LM_OK;
    ok &= scored || !s->job.test;
    ok &= !s->plot || cli_gp_plot(gp, test, s->plot);
    ok &= print_likelihood(gp);
    if (scored)
        printf("test_rmse: %.17g\ntest_nlpd: %.17g\n", rmse, nlpd);
    printf("seconds: %.3f\n", seconds);
    return ok;
}

static bool train(settings *s, lm_gp *gp, cli_gp_data test)
{
    if (!s->job.quiet && !s->job.target && lm_gp_target_name(gp))
        fprintf(stderr, "the target is the last column, %s\n", lm_gp_target_name(gp));
    s->fit.seed = s->job.seed;
    s->fit.progress = s->job.quiet ? NULL : show_progress;
    const double start = cli_now();
    const bool ok = lm_gp_fit(gp, &s->fit) == LM_OK;
    if (ok && s->fit.progress && s->fit.iterations > 0)
        cli_show_share(1, "fitted", false);
    return ok && report(s, gp, test, cli_now() - start);
}

static bool check_output(const char *path, const cli_job *job)
{
    return cli_check_output(path, job->data, job->test) &&
           cli_check_output(path, job->labels, job->test_labels);
}

bool cli_train_gp(int argc, char **argv)
{
    settings s = {.job.type = LM_F64, .model = lm_gp_defaults(), .fit = lm_gp_fit_defaults()};
    const cli_job *job = &s.job;
    if (!cli_parse(&argp, argc, argv, &s) || !check_output(job->output, job) ||
        !check_output(s.plot, job))
        return false;

    cli_gp_data test = {0};
    lm_gp *gp = cli_gp_from_file(job, s.model);
    const bool ok = gp && (!s.hyp || set_hyp(gp, s.hyp)) &&
                    (!job->test ||
                     cli_gp_read(gp, job->test, job->test_labels, &job->table, &test.x, &test.y)) &&
                    train(&s, gp, test);
    lm_free(test.x), lm_free(test.y);
    lm_gp_free(gp);
    return ok;
}

/* ---- Prediction ----------------------------------------------------------------------------- */

/* The means above the variances, in f64 so that they are written with 17 digits. */
static lm_mat predict(lm_gp *gp, lm_mat x)
{
    lm_mat mean, variance;
    if (lm_gp_predict(gp, x, LM_GP_NOISY, &mean, &variance) != LM_OK)
        return lm_invalid();
    const lm_expr first_row = lm_eq(lm_row_index(2, lm_cols(x)), 0);
    const lm_mat both = lm_eval(lm_cast(lm_where(first_row, mean, variance), LM_F64));
    lm_free(mean), lm_free(variance);
    return both;
}

bool cli_predict_gp(const cli_request *request)
{
    static const char *const names[] = {"mean", "variance"};
    if (!cli_has_output(request, "gp", false, false))
        return false;
    lm_mat x = {0};
    lm_gp *gp = lm_gp_load(request->model);
    const bool ok = gp && cli_gp_read(gp, request->data, NULL, &request->table, &x, NULL) &&
                    cli_write_prediction(request, predict(gp, x), NULL, names);
    lm_free(x);
    lm_gp_free(gp);
    return ok;
}
