/* A loop often issues the very same statement again: the same operations on the same windows and
 * numbers. One pass over its nodes can see that, where listing them and writing the key of a plan
 * take several. So a thread remembers the statements that it has seen twice, and which came next.
 * None of this takes the lock. */
#ifndef LMI_REPEATS_H
#define LMI_REPEATS_H

#include "matrix/expr/graph.h"

typedef struct lmi_repeat {
    uint64_t hash;
    struct lmi_repeat *follower;
    lmi_kept_graph *kept; /* NULL until it is seen again */
    uint64_t *words;      /* see list_words */
    int handle_count;
    const uint64_t *handles; /* of its matrices */

    /* For the plan cache. */
    void *slot;
    uint64_t slot_serial;
} lmi_repeat;

typedef struct {
    lmi_repeat *table, *latest;
} lmi_repeats;

/* Notes a good statement whose plan is the one that `slot_serial` numbers. */
void lmi_note_statement(lmi_repeats *repeats, const lmi_graph *graph, void *slot,
                        uint64_t slot_serial);

/* A statement with one target. That is a matrix, or else an expression that the value reads. */
typedef struct {
    lm_expr value;
    const lm_mat *matrix;
    lm_expr target;
} lmi_assignment;

/* If the assignment is the repeat, this gives its nodes in a list for lmi_spend_list; else NULL. */
lmi_slot *lmi_match_repeat(const lmi_repeat *repeat, const lmi_assignment *assignment);

/* Leaves such a list as it was before. */
void lmi_unmatch(lmi_slot *list);

void lmi_free_repeats(lmi_repeats *repeats);

#endif
