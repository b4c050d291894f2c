/* Masks that only compare i with j, in whichever way they are spelt. */
#include "matrix/ops/attention/pattern.h"

/* Indices and offsets below this add up exactly, even in f32. */
enum { LARGEST = 1 << 22, MOST_DEPTH = 8 };

/* per_row i + per_col j + offset */
typedef struct {
    int64_t per_row, per_col, offset;
} line;

static bool is_number(const lmi_node *node) { return lmi_node_has(node, LMI_IS_NUMBER); }

/* Skips transposes, broadcasts and the casts that round no index. */
static const lmi_node *unwrapped(const lmi_node *node, bool *is_turned)
{
    for (node = lmi_past_stand_ins(node);; node = lmi_past_stand_ins(node->operands[0])) {
        if (lmi_node_has(node, LMI_IS_FRAME) && node->with.frame.row != node->with.frame.col)
            *is_turned ^= node->with.frame.row == LMI_J;
        else if (!lmi_node_has(node, LMI_CONVERTS) || lmi_is_for_storage(node->type))
            return node;
    }
}

static bool is_cut_to_whole(const lmi_node *wrapped, const lmi_node *node)
{
    while (wrapped != node && !lmi_is_integer(wrapped->type))
        wrapped = wrapped->operands[lmi_only_stands_in(wrapped)];
    return lmi_is_integer(wrapped->type);
}

static bool is_small_and_whole(double x) { return fabs(x) < LARGEST && x == floor(x); }

static bool find_line(const lmi_node *node, bool is_turned, int depth, line *found)
{
    node = unwrapped(node, &is_turned);
    const int axis = lmi_axis_of_index(node);
    line a, b;
    if (is_number(node)) {
        *found = (line){.offset = node->with.number.whole};
        return is_small_and_whole(node->with.number.real);
    }
    if (axis) {
        const int64_t length = axis == LMI_I ? node->rows : node->cols;
        *found = (axis == LMI_I) != is_turned ? (line){.per_row = length > 1}
                                              : (line){.per_col = length > 1};
        return length < LARGEST;
    }
    const int64_t sign = lmi_applies(node, LMI_OP_ADD) - lmi_applies(node, LMI_OP_SUB);
    if (!sign || depth == MOST_DEPTH || !find_line(node->operands[0], is_turned, depth + 1, &a) ||
        !find_line(node->operands[1], is_turned, depth + 1, &b))
        return false;
    *found = (line){a.per_row + sign * b.per_row, a.per_col + sign * b.per_col,
                    a.offset + sign * b.offset};
    return llabs(found->per_row) <= 1 && llabs(found->per_col) <= 1 &&
           llabs(found->offset) < LARGEST;
}

/* Where `gap` compares so with 0. Of one column, j is 0 and may count for anything. */
static bool compare(lmi_opcode op, line gap, bool is_column, lmi_band *band)
{
    const bool is_less = op == LMI_OP_LT || op == LMI_OP_LE;
    const int64_t strictness = op == LMI_OP_LT || op == LMI_OP_GT;
    if (llabs(gap.per_row) != 1 || (gap.per_col != -gap.per_row && !is_column) ||
        !(is_less || op == LMI_OP_GT || op == LMI_OP_GE))
        return false;
    const int64_t limit = -gap.per_row * gap.offset;
    *band = is_less == (gap.per_row > 0) ? (lmi_band){-LMI_UNBOUNDED, limit - strictness, 1, 0}
                                         : (lmi_band){limit + strictness, LMI_UNBOUNDED, 1, 0};
    return true;
}

bool lmi_invert_band(lmi_band *band)
{
    const lmi_band b = *band;
    if (b.low == -LMI_UNBOUNDED)
        *band = (lmi_band){b.high + 1, LMI_UNBOUNDED, b.outside, b.inside};
    else if (b.high == LMI_UNBOUNDED)
        *band = (lmi_band){-LMI_UNBOUNDED, b.low - 1, b.outside, b.inside};
    return b.low == -LMI_UNBOUNDED || b.high == LMI_UNBOUNDED;
}

static double value_of(const lmi_node *node, double x, int k)
{
    return is_number(node->operands[k]) ? node->operands[k]->with.number.real : x;
}

/* What the node makes of x, which is its one operand that is not a number. NaN if it is not known.
 * Only arithmetic on 0 and 1 is taken, since that is the same in every type. */
static double applied(const lmi_node *node, double x)
{
    const double a = value_of(node, x, 0), b = node->arity > 1 ? value_of(node, x, 1) : 0;
    if (x != 0 && x != 1)
        return NAN;
    switch (node->op->opcode) {
    case LMI_OP_WHERE:
        return value_of(node, x, x != 0 ? 1 : 2);
    case LMI_OP_EQ:
    case LMI_OP_NE:
        return is_small_and_whole(a + b) ? (a == b) == (node->op->opcode == LMI_OP_EQ) : NAN;
    case LMI_OP_SUB:
        return is_small_and_whole(a - b) ? a - b : NAN;
    case LMI_OP_MUL:
        return fabs(a + b) < 0x1p120 ? a * b : NAN;
    case LMI_OP_LOG:
        return x == 0 ? -INFINITY : 0;
    default:
        return NAN;
    }
}

static bool find_band(const lmi_node *node, bool is_turned, bool is_column, int depth,
                      lmi_band *band);

static bool find_condition(const lmi_node *node, bool is_turned, bool is_column, int depth,
                           lmi_band *band)
{
    return find_band(node, is_turned, is_column, depth, band) &&
           (band->outside == 0 || lmi_invert_band(band)) && band->outside == 0 && band->inside == 1;
}

static bool find_band(const lmi_node *wrapped, bool is_turned, bool is_column, int depth,
                      lmi_band *band)
{
    const lmi_node *node = unwrapped(wrapped, &is_turned), *const *of = node->operands;
    const int64_t turn = is_turned ? -1 : 1;
    lmi_opcode comparison;
    lmi_band other;
    line a, b;
    if (lmi_is_mask(node, &comparison))
        return (is_turned ? node->cols : node->rows) > 1 &&
               ((is_turned ? node->rows : node->cols) > 1 || is_column) &&
               compare(comparison, (line){turn, -turn, 0}, is_column, band);
    if (!lmi_node_has(node, LMI_IS_ARITHMETIC) || depth == MOST_DEPTH)
        return false;
    if (node->arity == 2 && find_line(of[0], is_turned, 0, &a) &&
        find_line(of[1], is_turned, 0, &b))
        return compare(node->op->opcode,
                       (line){a.per_row - b.per_row, a.per_col - b.per_col, a.offset - b.offset},
                       is_column, band);
    int numbers = 0, varied = 0;
    for (int k = 0; k < node->arity; k++) {
        numbers += is_number(of[k]);
        varied = is_number(of[k]) ? varied : k;
    }
    if (numbers == 0 && (lmi_applies(node, LMI_OP_MUL) || lmi_applies(node, LMI_OP_MINIMUM))) {
        if (!find_condition(of[0], is_turned, is_column, depth + 1, band) ||
            !find_condition(of[1], is_turned, is_column, depth + 1, &other))
            return false;
        lmi_meet_bands(band, &other);
        return true;
    }
    if (numbers != node->arity - 1 || (node->arity == 3 && varied != 0) ||
        !find_band(of[varied], is_turned, is_column, depth + 1, band))
        return false;
    band->inside = applied(node, band->inside);
    band->outside = applied(node, band->outside);
    const bool is_exact = is_small_and_whole(band->inside) && is_small_and_whole(band->outside);
    return !isnan(band->inside) && !isnan(band->outside) &&
           (is_exact || !is_cut_to_whole(wrapped, node));
}

bool lmi_find_band(const lmi_node *node, bool is_turned, bool is_column, lmi_band *band)
{
    return find_band(node, is_turned, is_column, 0, band);
}
