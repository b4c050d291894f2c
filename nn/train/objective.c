/* A loss of the caller's own. In a file it is the number "parameters", a matrix "parameter.P.value"
 * for each P from 0, the same for any "states", and the checkpoint if there is one. */

#include "learner.h"

struct lm_objective {
    lmn_goal goal;
    lmn_checkpoint checkpoint;
    lm_mat *states;
    int state_count;
    lm_mat parameters[];
};

/* A statement refuses targets that overlap, also when it is only recorded. */
static lm_status check_apart(const char *caller, int count, const lm_mat *parameters)
{
    LMC_AUTO lm_expr *zeros = lmc_allocate(count, sizeof *zeros);
    LMC_NEED(zeros);
    LMC_TRY(lm_record_begin());
    for (int p = 0; p < count; p++)
        zeros[p] = lm_operand(0);
    const bool was_quiet = lm_set_quiet(true);
    const lm_status status = lm_assign_all(count, parameters, zeros);
    lm_program_free(lm_record_end());
    lm_set_quiet(was_quiet);
    return status == LM_ERR_ARGUMENT ? lm_raise(status, "%s: two parameters overlap", caller)
           : status                  ? lm_raise(status, "%s: %s", caller, lm_status_name(status))
                                     : LM_OK;
}

static lm_status check_parameters(const char *caller, int count, const lm_mat *parameters)
{
    if (count < 1)
        return lm_raise(LM_ERR_ARGUMENT, "%s: there must be at least 1 parameter, not %d", caller,
                        count);
    LMC_TRY(lmc_require(parameters, caller, "array of parameters"));
    for (int p = 0; p < count; p++) {
        char name[48];
        snprintf(name, sizeof name, "matrix parameters[%d]", p);
        LMC_TRY(lmc_check_workspace(caller, name, parameters[p]));
        if (lm_type_of(parameters[p]) != lm_type_of(parameters[0]))
            return lm_raise(LM_ERR_TYPE, "%s: the %s has another type than the first", caller,
                            name);
        if (lm_rows(parameters[p]) == 0 || lm_cols(parameters[p]) == 0)
            return lm_raise(LM_ERR_SHAPE, "%s: the %s is empty", caller, name);
    }
    return check_apart(caller, count, parameters);
}

lm_objective *lm_objective_new(lm_loss_function loss, void *context, int count,
                               const lm_mat *parameters)
{
    if (!loss)
        return LMC_FAIL_NULL(LM_ERR_ARGUMENT, "%s: the loss is NULL", __func__);
    if (check_parameters(__func__, count, parameters))
        return NULL;
    const size_t bytes = (size_t)count * sizeof *parameters;
    lm_objective *objective = lmc_allocate(0, sizeof *objective + bytes);
    if (objective) {
        memcpy(objective->parameters, parameters, bytes);
        objective->goal = (lmn_goal){
            loss, context, 0, objective->parameters, count, {[LM_SGD] = 0.01, [LM_ADAM] = 0.001}};
    }
    return objective;
}

void lm_objective_free(lm_objective *objective)
{
    if (!objective)
        return;
    lmn_checkpoint_clear(&objective->checkpoint);
    free(objective->states);
    free(objective);
}

lm_status lm_objective_add_state(lm_objective *objective, lm_mat state)
{
    LMC_TRY(lmc_require(objective, __func__, "objective"));
    LMC_TRY(lmc_check_matrix(__func__, "state", state));
    lm_mat *states =
        realloc(objective->states, ((size_t)objective->state_count + 1) * sizeof state);
    if (!states)
        return lm_raise(LM_ERR_MEMORY, "%s: out of memory", __func__);
    (objective->states = states)[objective->state_count++] = state;
    return LM_OK;
}

bool lm_objective_unfinished(const lm_objective *objective)
{
    return objective && lmn_has_checkpoint(&objective->checkpoint);
}

/* ---- Training and measuring ----------------------------------------------------------------- */

static lm_status check_data(const char *caller, const lm_objective *objective, lm_mat inputs,
                            lm_mat targets)
{
    LMC_TRY(lmc_require(objective, caller, "objective"));
    LMC_TRY(lmc_check_matrix(caller, "inputs", inputs));
    LMC_TRY(lmn_check_not_empty(caller, inputs));
    if (!lmc_given(targets))
        return LM_OK;
    LMC_TRY(lmc_check_matrix(caller, "targets", targets));
    LMC_TRY(lmn_check_paired(caller, inputs, targets));
    return lmn_check_not_empty(caller, targets);
}

lm_status lm_objective_train(lm_objective *objective, lm_mat inputs, lm_mat targets,
                             const lm_train_options *options)
{
    lmn_run run;
    LMC_TRY(check_data(__func__, objective, inputs, targets));
    LMC_TRY(lmn_run_init(__func__, &run, options));
    LMC_TRY(lm_check_finite(inputs, "lm_objective_train: the inputs"));
    if (lmc_given(targets))
        LMC_TRY(lm_check_finite(targets, "lm_objective_train: the targets"));
    LMC_TRY(lmn_run_begin(&run, &objective->checkpoint, inputs, targets));
    return lmn_run_epochs(&run, "objective", lmn_descent(&run, objective->goal, lm_cols(inputs)),
                          inputs, targets);
}

lm_trainer *lm_objective_trainer_new(lm_objective *objective, lm_mat inputs, lm_mat targets,
                                     const lm_train_options *options)
{
    lmn_run run;
    if (check_data(__func__, objective, inputs, targets) || lmn_run_init(__func__, &run, options) ||
        lmn_meet(&run, lm_cols(inputs)))
        return NULL;
    return lmn_trainer_new(&run, lmn_descent(&run, objective->goal, 0), inputs, targets);
}

double lm_objective_loss(const lm_objective *objective, lm_mat inputs, lm_mat targets,
                         int64_t batch)
{
    if (check_data(__func__, objective, inputs, targets))
        return NAN;
    if (batch < 1) {
        lm_raise(LM_ERR_ARGUMENT, "%s: batch must be at least 1, not %" PRId64, __func__, batch);
        return NAN;
    }
    const lmn_goal *goal = &objective->goal;
    double sum = 0;
    for (int64_t j = 0; j < lm_cols(inputs) && !isnan(sum); j += batch) {
        const lm_mat x = lmn_cols_from(inputs, j, batch);
        const lm_mat t = lmc_given(targets) ? lmn_cols_from(targets, j, batch) : x;
        sum += (double)lm_cols(x) * lm_value(goal->loss(x, t, NULL, goal->context));
    }
    return sum / (double)lm_cols(inputs);
}

/* ---- Files ---------------------------------------------------------------------------------- */

/* In reading, `values` gets new matrices like the objective's own. */
static lm_status keep_list(lmc_part part, const char *name, int wanted, const lm_mat *own,
                           lm_mat *values)
{
    char plural[16];
    snprintf(plural, sizeof plural, "%ss", name);
    int count = part.out ? wanted : 0;
    if (lmc_has(part, plural, wanted > 0))
        LMC_TRY(LMC_KEEP(part, plural, count, LMC_FROM(1, INT32_MAX)));
    LMC_TRY(lmc_demand(part, count == wanted, "it has another number of parameters or states"));
    for (int k = 0; k < count; k++)
        LMC_TRY(lmc_keep_matrix(lmc_within(part, "%s.%d.", name, k), "value", &values[k],
                                lm_type_of(own[k]), lm_rows(own[k]), lm_cols(own[k])));
    return LM_OK;
}

static lm_status keep(lmc_part part, const lm_objective *o, lm_mat *parameters, lm_mat *states,
                      lmn_checkpoint *c)
{
    LMC_TRY(keep_list(part, "parameter", o->goal.count, o->parameters, parameters));
    LMC_TRY(keep_list(part, "state", o->state_count, o->states, states));
    return lmn_keep_checkpoint(part, c);
}

static lm_status put(lmc_part part, void *model)
{
    lm_objective *o = model;
    return keep(part, o, o->parameters, o->states, &o->checkpoint);
}

static const lmc_kind kind = {.name = "objective", .version = 1, .keep = put};

lm_status lm_objective_save(const lm_objective *objective, const char *path)
{
    return lmc_save(&kind, objective, path);
}

lm_status lm_objective_restore(lm_objective *objective, const char *path)
{
    LMC_TRY(lmc_require(objective, __func__, "objective"));
    if (objective->checkpoint.borrowed)
        return lm_raise(LM_ERR_BUSY, "%s: the objective is being trained", __func__);
    const size_t count = (size_t)objective->goal.count, states = (size_t)objective->state_count;
    LMC_AUTO lm_mat *values = lmc_allocate((int64_t)(count + states), sizeof *values);
    LMC_NEED(values);
    lmn_checkpoint checkpoint = {0};
    lm_model_file *file = lm_model_file_open(path, kind.name, kind.version);
    lm_status status =
        file ? keep((lmc_part){.in = file}, objective, values, values + count, &checkpoint)
             : lm_last_status();
    if (status == LM_OK)
        status = lmc_copy_all(objective->parameters, values, count);
    if (status == LM_OK)
        status = lmc_copy_all(objective->states, values + count, states);
    lmn_checkpoint_clear(status == LM_OK ? &objective->checkpoint : &checkpoint);
    if (status == LM_OK)
        objective->checkpoint = checkpoint;
    for (size_t p = 0; p < count + states; p++)
        lm_free(values[p]);
    lm_model_file_free(file);
    return status;
}
