#include "study.h"

typedef struct {
    const cli_job *job;
    const cli_learner *learner;
    lm_model whole; /* what is learned from all of the training data */
    lm_model saved; /* the checkpoint's, until it is trained */
    lm_prepared data, test;
    lm_scores of_data, of_test;
    cli_place place;
    double seconds;
} run;

/* ---- Training ------------------------------------------------------------------------------- */

/* Another release, or other options, may have made other inputs of a column. */
static void check_columns(const cli_job *job, const lm_preprocessing *was,
                          const lm_preprocessing *is)
{
    const int64_t then = lm_preprocessing_inputs(was), now = lm_preprocessing_inputs(is);
    for (int64_t k = 0; then && then != now && k <= then && k <= now; k++) {
        const lm_input_source none = {.column = INT64_MAX};
        const lm_input_source a = k < then ? lm_preprocessing_source(was, k) : none;
        const lm_input_source b = k < now ? lm_preprocessing_source(is, k) : none;
        if (a.column != b.column && a.column >= 0 && b.column >= 0)
            CLI_FAIL(LM_ERR_ARGUMENT,
                     "%s: its run made other inputs of column %" PRId64
                     ", '%s'; if the data is the same, name it in --text-columns or --columns",
                     job->checkpoint, (a.column < b.column ? a : b).column + 1,
                     (a.column < b.column ? a : b).name);
    }
}

/* Trains the checkpoint's network, else the model's own, else a new one. */
static lm_status fit(lm_model *model, const lm_prepared *data, const lm_prepared *held_out,
                     void *context)
{
    run *r = context;
    const bool is_whole = model == &r->whole;
    cli_watch_fold(is_whole ? 0 : r->place.folds.done + 1, r->job->folds);
    lm_train_options steps = cli_train_options(r->job, lm_examples_count(data->examples));
    steps.cluster = data->cluster;
    steps.resume = r->saved.any != NULL;
    const double start = cli_now();
    model->kind = r->learner->kind;
    if (steps.resume) {
        check_columns(r->job, r->saved.preprocessing, model->preprocessing);
        void *own = model->any;
        model->any = r->saved.any;
        r->saved.any = own;
        lm_model_clear(&r->saved);
    }
    if (!model->any)
        model->any = cli_got(r->learner->make(r->job, data));
    const lm_status status = r->learner->train(r->job, model->any, data, held_out, steps);
    r->seconds += cli_now() - start;
    const bool worth_saving = status == LM_OK || (status == LM_ERR_DIVERGED && is_whole);
    if (status != LM_OK || cli_stopped())
        cli_give_up(r->job, &r->place, worth_saving ? lm_model_to_file(model) : NULL);
    return LM_OK;
}

static void train(run *r)
{
    const cli_job *job = r->job;
    cli_watch_begin(job->log, r->place.log, job->quiet);
    r->place.folds.all.classified = r->learner->classifies;
    if (job->folds)
        cli_do(lm_cross_validate(&r->place.folds, &r->data, job->folds, job->seed,
                                 cli_coding(job, r->learner->kind), fit, r));
    if (!job->folds || job->output || job->test || job->pictures)
        fit(&r->whole, &r->data, r->test.examples ? &r->test : NULL, r);
    cli_watch_end();
}

/* ---- Results -------------------------------------------------------------------------------- */

static void print_tables(const run *r, const char *name, const lm_prepared *data, lm_scores scores)
{
    if (!scores.classified || !lm_valid(scores.outcomes))
        return;
    cli_print_confusion(name, data, scores.outcomes);
    if (r->job->by_label)
        cli_print_by_label(name, data, scores.outcomes, r->data.examples);
}

static void print_results(const run *r)
{
    const cli_job *job = r->job;
    cli_print_sizes(lm_examples_count(r->data.examples), lm_rows(r->data.samples));
    if ((job->folds && !cli_print_fold_scores(&r->place.folds)) ||
        (r->whole.any && !cli_print_score("train", &r->of_data)) ||
        (job->test && !cli_print_score("test", &r->of_test)))
        return;
    printf("seconds: %.3f\n", r->seconds);
    print_tables(r, "cv", &r->data, r->place.folds.all);
    print_tables(r, "test", &r->test, r->of_test);
    if (!job->folds && !job->test)
        print_tables(r, "train", &r->data, r->of_data);
}

void cli_run_study(cli_job *job, const cli_learner *learner)
{
    run *r = cli_allocate(1, sizeof *r);
    *r = (run){job, learner, .whole.kind = learner->kind};
    cli_need("test-labels", job->test, "--test");
    cli_check_table_flags(&job->table, job->data, job->test);
    if (job->pictures &&
        lm_cluster_rank() == 0) /* first, since other outputs may go into the folder or beside it */
        cli_make_folder(job->pictures);
    r->place = cli_place_open(job, lm_model_kind_name(learner->kind), INT32_MAX);
    if (job->resume)
        cli_do(lm_model_from_file(&r->saved, r->place.file));
    cli_read_training(job, learner, &r->whole, &r->data);
    if (job->test && lm_cluster_rank() == 0)
        cli_read_test(job, learner, &r->whole, &r->data, &r->test);
    cli_draw(job, learner, &r->data, NULL, NULL, LM_NONE);
    train(r);

    /* One output's failure does not cost the others. */
    if (job->output && lm_cluster_rank() == 0)
        lm_model_save(&r->whole, job->output);
    if (r->whole.any)
        cli_do(lm_model_score(&r->whole, &r->data, &r->of_data));
    cli_leave_cluster();
    if (job->test)
        cli_do(lm_model_score(&r->whole, &r->test, &r->of_test));
    print_results(r);
    cli_draw(job, learner, &r->data, &r->whole, job->test ? &r->test : &r->data,
             (job->test ? r->of_test : r->of_data).outcomes);
    cli_place_close(job);
}
