/* Labels as targets, and the scores of a classifier. */
#include "support.h"

static int64_t length_of(lm_mat v) { return lm_rows(v) * lm_cols(v); }

/* Labels are few, and mostly on the host. They must be whole numbers from `least` to classes - 1.
 */
static double *checked_labels(const char *caller, const char *name, lm_mat labels, int least,
                              int64_t classes)
{
    char plural[16];
    snprintf(plural, sizeof plural, "%ss", name);
    if (!lmc_given(labels))
        return LMC_FAIL_NULL(LM_ERR_ARGUMENT, "%s: there are no %s", caller, plural);
    if (lmc_check_matrix(caller, plural, labels) || lmn_check_classes(caller, classes))
        return NULL;
    if (lm_rows(labels) != 1 && lm_cols(labels) != 1)
        return LMC_FAIL_NULL(LM_ERR_SHAPE,
                             "%s: the %s must be a row or a column, not %" PRId64 " x %" PRId64,
                             caller, plural, lm_rows(labels), lm_cols(labels));
    double *values = lmn_values_of(labels);
    for (int64_t j = 0, n = length_of(labels); values && j < n; j++) {
        if (values[j] == floor(values[j]) && values[j] >= least && values[j] < (double)classes)
            continue;
        lm_raise(LM_ERR_INDEX,
                 "%s: the %s of sample %" PRId64
                 " is %g, but classes are whole numbers from 0 to %" PRId64,
                 caller, name, j, values[j], classes - 1);
        free(values);
        return NULL;
    }
    return values;
}

lm_mat lmn_one_hot(const char *caller, lm_mat labels, int64_t classes, lm_type type,
                   int64_t samples)
{
    LMC_AUTO double *values = checked_labels(caller, "label", labels, 0, classes);
    if (!values)
        return lm_invalid();
    if (length_of(labels) != samples)
        return LMC_FAIL_MATRIX(LM_ERR_SHAPE,
                               "%s: there are %" PRId64 " samples but %" PRId64 " labels", caller,
                               samples, length_of(labels));
    const lm_expr row = lm_cast(lm_rows(labels) == 1 ? labels : lm_transpose(labels), LM_F64);
    return lm_eval(lm_cast(lm_eq(lm_row_index(classes, samples), row), type));
}

lm_mat lm_one_hot(lm_mat labels, int64_t classes, lm_type type)
{
    return lmn_one_hot(__func__, labels, classes, type, length_of(labels));
}

/* ---- Scores --------------------------------------------------------------------------------- */

lm_mat lm_confusion(lm_mat labels, lm_mat predicted, int64_t classes)
{
    LMC_AUTO double *truth = checked_labels(__func__, "label", labels, -1, classes);
    LMC_AUTO double *taken =
        truth ? checked_labels(__func__, "prediction", predicted, 0, classes) : NULL;
    if (!taken)
        return lm_invalid();
    if (length_of(predicted) != length_of(labels))
        return LMC_FAIL_MATRIX(LM_ERR_SHAPE,
                               "%s: there are %" PRId64 " labels but %" PRId64 " predictions",
                               __func__, length_of(labels), length_of(predicted));
    const lm_mat confusion = lm_new(LM_F64, classes + (classes < INT64_MAX), classes);
    lm_mapping counts;
    if (!lm_valid(confusion) || lm_map(confusion, LM_CPU, LM_READ_WRITE, &counts))
        return lmc_result(confusion, lm_last_status());
    for (int64_t k = 0, n = length_of(labels); k < n; k++) {
        const int64_t row = truth[k] < 0 ? classes : (int64_t)truth[k];
        ((double *)counts.data)[row * counts.row_stride + (int64_t)taken[k] * counts.col_stride]++;
    }
    return lmc_result(confusion, lm_unmap(confusion));
}

static lm_status check_class(const char *caller, lm_mat confusion, int64_t class_index)
{
    LMC_TRY(lmc_check_matrix(caller, "confusion", confusion));
    if (lm_rows(confusion) != lm_cols(confusion) + 1)
        return lm_raise(LM_ERR_SHAPE,
                        "%s: a confusion matrix is (classes + 1) x classes, not %" PRId64
                        " x %" PRId64,
                        caller, lm_rows(confusion), lm_cols(confusion));
    if (class_index < 0 || class_index >= lm_cols(confusion))
        return lm_raise(LM_ERR_INDEX, "%s: there is no class %" PRId64 " among %" PRId64, caller,
                        class_index, lm_cols(confusion));
    return LM_OK;
}

static double total_of(lm_mat counts)
{
    LMC_AUTO double *values = lmn_values_of(counts);
    double total = values ? 0 : NAN;
    for (int64_t k = 0, n = length_of(counts); values && k < n; k++)
        total += values[k];
    return total;
}

static double share(lm_mat right, lm_mat all)
{
    const double total = total_of(all);
    return total > 0 ? total_of(right) / total : NAN;
}

double lm_accuracy(lm_mat confusion)
{
    return check_class(__func__, confusion, 0) ? NAN : share(lm_diagonal(confusion), confusion);
}

double lm_recall(lm_mat confusion, int64_t class_index)
{
    if (check_class(__func__, confusion, class_index))
        return NAN;
    return share(lm_row(lm_diagonal(confusion), class_index), lm_row(confusion, class_index));
}

double lm_precision(lm_mat confusion, int64_t class_index)
{
    if (check_class(__func__, confusion, class_index))
        return NAN;
    return share(lm_row(lm_diagonal(confusion), class_index), lm_col(confusion, class_index));
}

double lm_kappa(lm_mat confusion)
{
    if (check_class(__func__, confusion, 0))
        return NAN;
    const lm_expr all = lm_cast(confusion, LM_F64);
    const lm_expr known = lm_cast(lmc_row_range(confusion, 0, lm_cols(confusion)), LM_F64);
    const double chance = lm_value(
        lm_div(lm_dot(lm_rowwise_sum(known), lm_colwise_sum(all)), lm_square(lm_sum(all))));
    return chance < 1 ? (lm_accuracy(confusion) - chance) / (1 - chance) : NAN;
}
