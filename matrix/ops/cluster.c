/* The statements of a cluster. All are made of one operation, which sums or shares a value. */
#undef LM_NO_OPERAND_MACROS /* they are written as a user would */
#include <lazymat/cluster.h>

#include "matrix/base/runtime.h"
#include "matrix/ops/build.h"
#include "matrix/run/exchanges.h"
#include "matrix/run/statement.h"

/* ---- The operation -------------------------------------------------------------------------- */

static lm_status shape_exchange(lmi_node *node)
{
    return lmi_set_shape(node, node->operands[0]->rows, node->operands[0]->cols);
}

/* Makes the operand one matrix of whole columns, if it is that. */
static bool lay_flat(const lmi_plan *plan, lmi_operand *place)
{
    const lmi_buffer *buffer = lmi_buffer_of(plan, place);
    lmi_window flat = place->window;
    if (buffer->is_wrapped || (flat.count > 1 && !lmi_join_layers(&flat)))
        return false;
    lmi_window plain = lmi_whole_window((lm_type)flat.type, buffer->extent.rows, flat.cols);
    plain.row = flat.row;
    plain.col = flat.col;
    if (flat.rows != plain.rows || !lmi_windows_coincide(&flat, LMI_UPRIGHT, &plain))
        return false;
    place->window = flat;
    return true;
}

static bool suits_target(lmi_planner *planner, lmi_value *value, int root)
{
    lmi_operand target = planner->roots[root].target;
    return value->type == target.window.type && lay_flat(planner->plan, &target);
}

static lm_status store_exchange(lmi_planner *planner, lmi_value *value)
{
    const lmi_operand before = lmi_stored_operand(value, 0);
    lmi_operand flat = before;
    if (!value->place.storage && lmi_may_take_over(value, value->operands[0]) &&
        lay_flat(planner->plan, &flat)) {
        value->place = before;
    } else if (!lmi_is_same_place(&before, LMI_UPRIGHT, &value->place)) {
        if (!value->place.storage)
            value->place = lmi_new_temporary(planner->plan, value->type, value->rows, value->cols,
                                             value->count);
        lmi_add_copy(planner, value->place, before);
        lmi_end_step(planner);
    }
    flat = value->place;
    lay_flat(planner->plan, &flat);
    lmi_add_own_kernel(planner, value, flat, 0, NULL)->access = LM_READ_WRITE;
    planner->plan->exchange_count++;
    return LM_OK;
}

static const lmi_op exchange = {
    .name = "exchange",
    .traits = LMI_ONLY_MOVES | LMI_PLACES_ITSELF,
    .types = LMI_ANY_TYPE,
    .stored_operands = LMI_ALL_OPERANDS,
    .shape = shape_exchange,
    .key = lmi_key_of_numbers,
    .store = store_exchange,
    .kernel = {.on_cpu = lmi_cpu_exchange},
    .suits_target = suits_target,
};

static lm_expr summed(const char *name, lm_expr x)
{
    x = lmi_computed(name, x);
    return lmi_build(name, &exchange, 1, &x, &(lmi_parameters){.numbers = {LMI_TO_SUM}});
}

/* ---- What the statements share -------------------------------------------------------------- */

/* An error in one member must not leave the others waiting, as one of the data never does. It has
 * been reported already. */
static lm_status told_to_all(lm_status status)
{
    if (status && !lmi_is_fault(status) && lmi_cluster.size > 1)
        lmi_abandon_cluster(lmi_fail(status, "%s", lm_last_error()));
    return status;
}

static lm_status begin(const char *name, lm_mat m)
{
    const lm_status status = lmi_check_and_spend(name, lm_expr_of_mat(m));
    if (status || lmi_cluster.size == 1)
        return status;
    lmi_lock();
    return lmi_leave(name, lmi_prepare_exchanges());
}

static lmi_header header_for(lmi_errand_kind kind, lm_mat m, int from)
{
    return (lmi_header){.kind = (int32_t)kind,
                        .type = (int32_t)lm_type_of(m),
                        .from = from,
                        .rows = lm_rows(m),
                        .cols = lm_cols(m) * lm_count(m)};
}

static lm_status exchange_in_place(const char *name, lmi_errand_kind kind, lm_mat m, int from)
{
    if (lmi_cluster.size == 1)
        return LM_OK;
    if (lm_rows(m) * lm_cols(m) * lm_count(m) == 0)
        return lmi_report(name, lmi_run_errand(&(lmi_errand){.header = header_for(kind, m, from)}));
    const lm_expr target = lm_expr_of_mat(m);
    return lmi_issue_update(
        name, target,
        kind == LMI_TO_SUM
            ? summed(name, target)
            : lmi_build(name, &exchange, 1, &target, &(lmi_parameters){.numbers = {kind, from}}));
}

lm_status lm_cluster_sum(lm_mat m)
{
    const lm_status status = begin(__func__, m);
    return told_to_all(status ? status : exchange_in_place(__func__, LMI_TO_SUM, m, 0));
}

lm_status lm_cluster_share(lm_mat m, int from)
{
    lm_status status = begin(__func__, m);
    if (!status && (from < 0 || from >= lmi_cluster.size))
        status = lmi_report(__func__,
                            lmi_fail(LM_ERR_ARGUMENT, "there is no member %d in a cluster of %d",
                                     from, lmi_cluster.size));
    return told_to_all(status ? status : exchange_in_place(__func__, LMI_TO_SHARE, m, from));
}

/* ---- Columns -------------------------------------------------------------------------------- */

/* What each member has in a header's `own`. */
enum { COLUMNS, INDICES };

static lm_status check_columns(const char *name, lm_mat to, lm_mat mine)
{
    lm_status status;
    if ((status = begin(name, to)) || (status = begin(name, mine)))
        return status;
    if (!(status = lmi_check_single(lm_rows(to), lm_cols(to), lm_count(to))) &&
        !(status = lmi_check_single(lm_rows(mine), lm_cols(mine), lm_count(mine))) &&
        lm_rows(to) != lm_rows(mine))
        status =
            lmi_fail(LM_ERR_SHAPE,
                     "the columns of a " LMI_SHAPE " matrix do not fit the " LMI_SHAPE " target",
                     lm_rows(mine), lm_cols(mine), lm_rows(to), lm_cols(to));
    if (!status && lm_type_of(to) != lm_type_of(mine))
        status = lmi_fail(LM_ERR_TYPE, "the columns are %s and the target is %s",
                          lm_type_name(lm_type_of(mine)), lm_type_name(lm_type_of(to)));
    return lmi_report(name, status);
}

/* Every member's header, to be freed; or NULL after an error. */
static lmi_header *census(const char *name, lmi_header own)
{
    lmi_errand errand = {.header = own, .all = calloc((size_t)lmi_cluster.size, sizeof own)};
    if (errand.all && lmi_cluster.size == 1)
        *errand.all = own;
    else if (lmi_report(name, errand.all ? lmi_run_errand(&errand) : lmi_out_of_host_memory())) {
        free(errand.all);
        return NULL;
    }
    return errand.all;
}

static int64_t total_before(const lmi_header *all, int member, int what)
{
    int64_t total = 0;
    for (int m = 0; m < member; m++)
        total += all[m].own[what];
    return total;
}

static lm_status gather(const char *name, lm_mat all, lm_mat mine, const lmi_header *members)
{
    const int64_t rows = lm_rows(all), total = total_before(members, lmi_cluster.size, COLUMNS);
    if (total != lm_cols(all))
        return lmi_report(name, lmi_fail(LM_ERR_SHAPE,
                                         "the members have %" PRId64
                                         " columns in all, and the target is " LMI_SHAPE,
                                         total, rows, lm_cols(all)));
    const lm_mat own =
        lm_block(all, 0, total_before(members, lmi_cluster.rank, COLUMNS), rows, lm_cols(mine));
    lm_status status = lmi_issue(name, 1, &own, (lm_expr[]){lm_expr_of_mat(mine)});
    for (int64_t m = 0, first = 0; m < lmi_cluster.size && !status;
         first += members[m++].own[COLUMNS])
        status = exchange_in_place(name, LMI_TO_SHARE,
                                   lm_block(all, 0, first, rows, members[m].own[COLUMNS]), (int)m);
    return status;
}

lm_status lm_cluster_gather_cols(lm_mat all, lm_mat mine)
{
    lm_status status = check_columns(__func__, all, mine);
    if (status)
        return told_to_all(status);
    lmi_header own = header_for(LMI_TO_GATHER, all, 0);
    own.own[COLUMNS] = lm_cols(mine);
    lmi_header *members = census(__func__, own);
    status = members ? gather(__func__, all, mine, members) : lm_last_status();
    free(members);
    return told_to_all(status);
}

/* Column 0 stays 0, and column 1 takes what nobody wants. */
static lm_mat spare(int col)
{
    static lm_mat two;
    two = lm_valid(two) ? two : lm_new(LM_F64, 1, 2);
    return lm_col(two, col);
}

/* A row of any length, in the memory of one element. */
static lm_mat row_of_zeros(int64_t length)
{
    lmi_window row = lmi_window_of(spare(0));
    if (row.handle) {
        row.cols = length;
        row.col_step = 0;
        row.frame = lmi_frame_for(1, length, LMI_UPRIGHT);
    }
    return lmi_mat_of(row);
}

/* The members' indices side by side, as a row of f64. */
static lm_expr all_indices(const char *name, lm_expr indices, const lmi_header *members)
{
    const int64_t before = total_before(members, lmi_cluster.rank, INDICES);
    const int64_t count = members[lmi_cluster.rank].own[INDICES];
    const int64_t after = total_before(members, lmi_cluster.size, INDICES) - before - count;
    const lm_expr own = lm_cast(lm_reshape(indices, 1, count), LM_F64);
    return summed(name, lm_hcat(lm_hcat(lm_constant(1, before, 0), own), lm_constant(1, after, 0)));
}

/* Each member fills in the columns that it has, and -0 elsewhere, which adds to anything exactly.
 * A take from the whole width checks the indices, so all members meet a bad one alike. */
static lm_expr all_taken(const char *name, lm_mat mine, lm_expr wanted, const lmi_header *members)
{
    const int64_t count = lm_cols(mine), total = total_before(members, lmi_cluster.size, COLUMNS);
    const lm_expr check = lm_take_cols(row_of_zeros(total), wanted);
    const lm_expr local =
        lm_sub(lm_add(wanted, check), total_before(members, lmi_cluster.rank, COLUMNS));
    const lm_expr is_mine = lm_mul(lm_ge(local, 0), lm_lt(local, count));
    const lm_type type = lmi_computed_type(lm_type_of(mine));
    const lm_expr columns = count ? lm_take_cols(mine, lm_where(is_mine, lm_floor(local), 0))
                                  : lm_cast(lm_constant(lm_rows(mine), lm_cols(wanted), 0), type);
    return summed(name, lm_where(lm_cast(is_mine, type), columns, -0.0));
}

/* A member that takes nothing must still give, and a statement with an empty target does nothing.
 */
static lm_status take(const char *name, lm_mat to, lm_mat mine, lm_expr indices,
                      const lmi_header *members)
{
    if (lmi_cluster.size == 1 || !lm_rows(to) || !total_before(members, lmi_cluster.size, INDICES))
        return lmi_cluster.size == 1
                   ? lmi_issue(name, 1, &to, (lm_expr[]){lm_take_cols(mine, indices)})
                   : lmi_check_and_spend(name, indices);
    const lm_expr taken = all_taken(name, mine, all_indices(name, indices, members), members);
    const int64_t first = total_before(members, lmi_cluster.rank, INDICES);
    if (lm_cols(to))
        return lmi_issue(name, 1, &to,
                         (lm_expr[]){lm_block(taken, 0, first, lm_rows(to), lm_cols(to))});
    const lm_mat unwanted = spare(1);
    return lmi_issue(name, 1, &unwanted, (lm_expr[]){lm_cast(lm_block(taken, 0, 0, 1, 1), LM_F64)});
}

static lm_status check_indices(const char *name, lm_mat to, lm_expr indices)
{
    const lmi_node *node = lmi_good_node(indices);
    if (!node)
        return lmi_check_and_spend(name, indices);
    if (lmi_is_vector(node) && node->count == 1 && node->rows * node->cols == lm_cols(to))
        return LM_OK;
    return lmi_report(
        name,
        lmi_fail(
            LM_ERR_SHAPE,
            "the indices are %s, and must be a vector with one for each column of the " LMI_SHAPE
            " target",
            LMI_SHAPE_OF(node), lm_rows(to), lm_cols(to)));
}

lm_status(lm_cluster_take_cols)(lm_mat to, lm_mat mine, lm_expr indices)
{
    lm_status status = check_indices(__func__, to, indices);
    lmi_header *members = NULL;
    if (!status && !(status = check_columns(__func__, to, mine))) {
        lmi_header own = header_for(LMI_TO_TAKE, mine, 0);
        own.cols = 0;
        own.own[COLUMNS] = lm_cols(mine);
        own.own[INDICES] = lm_cols(to);
        members = census(__func__, own);
        status = members ? LM_OK : lm_last_status();
    }
    if (members)
        status = take(__func__, to, mine, indices, members);
    else if (lmi_good_node(indices))
        lm_discard(indices);
    free(members);
    return told_to_all(status);
}
