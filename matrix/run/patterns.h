/* Statements that wait to be run. A thread's plans change with each statement, so a waiting one is
 * a copy of its plan that many share, its pattern, and its own arguments. Hold the lock. */
#ifndef LMI_PATTERNS_H
#define LMI_PATTERNS_H

#include "matrix/plan/plan.h"

typedef struct {
    lmi_shared_plan shared;
    uint64_t serial; /* which no other pattern ever has */
    uint64_t last_issue;
    int start_count, coefficient_count; /* that a statement has in a sequence */
    size_t temporary_bytes;
    double bytes, flops; /* roughly what it moves and computes */
    bool may_wait, checks_data;
} lmi_pattern;

typedef struct {
    int64_t row, col;
} lmi_start;

/* Two sequences with the same key differ only in their matrices, starts, numbers and draws. */
typedef struct {
    LMI_LIST(lmi_pattern *) statements;
    LMI_LIST(uint64_t) key; /* for each: its pattern, then its operands' matrices and generators */
    LMI_LIST(lmi_start) starts;    /* of the operands that are matrices */
    LMI_LIST(lmi_number) numbers;  /* of the formulas */
    LMI_LIST(double) coefficients; /* alpha and beta of each step that has them */
    LMI_LIST(lm_rng_state) draws;  /* where each statement's generators stood */
    LMI_LIST(lmi_storage *) matrices;
    LMI_LIST(lmi_generator_use) generators; /* one that was set meanwhile is here twice */
} lmi_sequence;

/* How far a walk over a sequence has come in each of its lists. */
typedef struct {
    int statement, key, start, number, coefficient, draw;
} lmi_cursor;

static inline bool lmi_has_coefficients(const lmi_step *step)
{
    return !lmi_has_formula(step->kind);
}

/* NULL if it has none yet. */
static inline lmi_pattern *lmi_pattern_of(const lmi_plan *plan)
{
    return (lmi_pattern *)plan->pattern;
}

/* NULL if memory is short. */
lmi_pattern *lmi_make_pattern(lmi_plan *plan);

/* Adds an open plan as it stands. False, with nothing added, if memory is short. */
bool lmi_add_to_sequence(lmi_sequence *sequence, lmi_pattern *pattern, const lmi_plan *plan);

/* The next statement as a plan, which lasts until its pattern is used again. Its generators'
 * handles are their places in the sequence. */
lmi_plan *lmi_next_statement(const lmi_sequence *sequence, lmi_cursor *at);

/* The first keeps the lists' room. */
void lmi_clear_sequence(lmi_sequence *sequence);
void lmi_free_sequence(lmi_sequence *sequence);

#endif
