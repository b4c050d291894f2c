/* How two steps that might share a task use the same memory. */
#ifndef LMI_RELATION_H
#define LMI_RELATION_H

#include "matrix/plan/plan.h"

/* In this order: a group's relation to a step is the last of those of its members. */
typedef enum {
    LMI_UNRELATED,
    LMI_READ_TOGETHER,
    LMI_HANDED_ON, /* one writes what the other uses, and both reach it at the same (i, j) */
    LMI_IN_THE_WAY /* the same, at different places */
} lmi_relation;

/* A bit for each operand that the step reaches only at the group's (i, j). Only in a cascade is
 * that also the (i, j) of a reduction's formula. */
uint64_t lmi_pointwise_operands(const lmi_plan *plan, const lmi_step *step, bool in_cascade);

lmi_relation lmi_relation_of(const lmi_plan *plan, lmi_member a, lmi_member b, bool in_cascade);

/* Whether a step would overwrite a matrix that the group has written and nothing has read since.
 * That is a repeated statement, and each of those is carried out. */
bool lmi_overwrites_unread(const lmi_plan *plan, const lmi_group *group, int step);

/* At most what the formula of a group takes. */
typedef struct {
    int code, inputs, numbers;
} lmi_formula_size;

lmi_formula_size lmi_size_of_group(const lmi_plan *plan, const lmi_group *group);

/* What a step may add to a merged formula, beyond its own code and operands. */
enum { LMI_MERGE_CODE = 8, LMI_MERGE_INPUTS = 1, LMI_MERGE_NUMBERS = 2 };

/* An operand's window as the group sees it. */
static inline lmi_window lmi_seen_by_group(const lmi_operand *operand, bool is_turned)
{
    lmi_window seen = operand->window;
    seen.frame = lmi_frame_within(
        seen.frame, is_turned ? lmi_frame_within(operand->frame, LMI_TURNED) : operand->frame);
    return seen;
}

#endif
