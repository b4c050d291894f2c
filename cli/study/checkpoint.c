#include "job.h"

#include <sys/stat.h>
#include <unistd.h>

#include "progress.h"

static const char arguments_key[] = "study.arguments", folds_key[] = "study.folds_done",
                  outcomes_key[] = "study.outcomes", log_key[] = "study.log";

static void check_outputs(const cli_job *job)
{
    const char *const outputs[] = {job->output, job->log, job->checkpoint};
    for (size_t k = 0; k < sizeof outputs / sizeof *outputs; k++) {
        cli_check_job_output(job, outputs[k]);
        for (size_t j = 0; j < k; j++)
            if (outputs[k] && outputs[j] && cli_same_place(outputs[k], outputs[j]))
                CLI_FAIL(LM_ERR_FILE, "%s: two outputs would go there", outputs[k]);
    }
}

/* Beside the model's file, unless there is none or it is a device or a pipe. */
static const char *name_beside(const char *output, const char *ending)
{
    struct stat facts;
    const bool usable = output && (stat(output, &facts) != 0 || S_ISREG(facts.st_mode));
    return cli_format("%s.%s", usable ? output : "lazymat", ending);
}

/* Training itself checks the data and its own options. These are the rest. Release 0.1.0 kept only
 * 511 bytes of the shape. */
static const char *arguments_of(const cli_job *job)
{
    return cli_format(job->folds ? "%.511s --folds %" PRId64 : "%.511s", job->shape, job->folds);
}

static cli_place read_place(lm_model_file *file, const cli_job *job)
{
    if (!lm_model_file_has_text(file, arguments_key) || !lm_model_file_has_text(file, log_key))
        CLI_FAIL(LM_ERR_FORMAT, "%s: a model, but not a checkpoint", job->checkpoint);
    const char *arguments = lm_model_file_text(file, arguments_key);
    if (strcmp(arguments, arguments_of(job)) != 0)
        CLI_FAIL(LM_ERR_ARGUMENT, "%s: its run had '%.200s', and this one has '%.200s'",
                 job->checkpoint, arguments, arguments_of(job));
    cli_place place = {file, .log = lm_model_file_text(file, log_key)};
    cli_do(lm_model_file_integer(file, folds_key, 0, job->folds, &place.folds.done));
    if (job->folds)
        place.folds.all.outcomes = cli_mat(lm_model_file_matrix(file, outcomes_key, LM_F64));
    return place;
}

cli_place cli_place_open(cli_job *job, const char *kind, int newest_version)
{
    check_outputs(job);
    job->checkpoint = job->checkpoint ? job->checkpoint : name_beside(job->output, "checkpoint");
    const bool exists = access(job->checkpoint, F_OK) == 0;
    if (exists && !job->resume)
        lm_warn(NULL, "starting afresh; --resume would go on from %s", job->checkpoint);
    if (!job->resume)
        return (cli_place){0};
    if (!exists)
        CLI_FAIL(LM_ERR_FILE, "%s: there is no checkpoint to resume", job->checkpoint);
    return read_place(cli_got(lm_model_file_open(job->checkpoint, kind, newest_version)), job);
}

void cli_place_close(const cli_job *job)
{
    if (job->resume && !cli_failed)
        remove(job->checkpoint);
}

static void keep_stopped(const cli_job *job, const cli_place *place, lm_model_file *file)
{
    lm_model_file_add_text(file, arguments_key, arguments_of(job));
    lm_model_file_add_text(file, log_key, cli_watch_log());
    lm_model_file_add_number(file, folds_key, (double)place->folds.done);
    if (job->folds)
        lm_model_file_add_matrix(file, outcomes_key, place->folds.all.outcomes);
    cli_progress_break();
    if (lm_model_file_write(file, job->checkpoint) == LM_OK)
        fprintf(stderr, "lazymat: stopped, and saved %s; add --resume to the command to go on\n",
                job->checkpoint);
}

void cli_give_up(const cli_job *job, const cli_place *place, lm_model_file *file)
{
    if (lm_cluster_rank() > 0)
        cli_leave_cluster();
    const char *path = job->output; /* where no finished model is replaced */
    path = path && access(path, F_OK) == 0 ? name_beside(path, "diverged") : path;
    if (file && cli_stopped())
        keep_stopped(job, place, file);
    else if (file && path && lm_model_file_write(file, path) == LM_OK)
        fprintf(stderr, "lazymat: the last good model is in %s\n", path);
    lm_model_file_free(file);
    cli_watch_end();
    exit(EXIT_FAILURE);
}
