/* The graph of a statement: its nodes in a list, with operands before their users. */
#ifndef LMI_GRAPH_H
#define LMI_GRAPH_H

#include "matrix/base/list.h"
#include "matrix/expr/node.h"

typedef struct {
    const lmi_node *node;
    int operands[LMI_MAX_OPERANDS]; /* places in the list */
    bool has_spent_operand;
    bool takes_view; /* for LMI_MAY_VIEW, after lmi_choose_views */
} lmi_vertex;

/* The roots are the right sides, and then a matrix for each of them to be assigned to. Those are
 * the last vertices, except that a lone target may also be an operand. */
typedef struct {
    LMI_LIST(lmi_vertex) vertices;
    LMI_LIST(int) roots;
    bool is_bad; /* a node is, or has a spent operand */
} lmi_graph;

static inline int lmi_target_count(const lmi_graph *graph) { return graph->roots.count / 2; }

static inline int lmi_target_vertex(const lmi_graph *graph, int root)
{
    return graph->roots.items[lmi_target_count(graph) + root];
}

/* Parts of a costly value are computed one by one, unless together they make up most of it. Then
 * they are views of the whole. False if there is no memory. */
bool lmi_choose_views(const lmi_graph *graph);

/* ---- The statement that this thread is issuing ---------------------------------------------- */

/* Adds a root, and all that it reaches, depth first and from left to right. */
void lmi_gather(lm_expr root);

/* All that was gathered, or why a root or memory for the list is missing. */
lm_status lmi_gathered(const lmi_graph **graph);

/* Both of those in one call, for some roots. */
lm_status lmi_gather_last(int count, const lm_expr *roots, const lmi_graph **graph);

/* Spends all that was gathered, or leaves it as it was before. */
void lmi_spend(void);
void lmi_ungather(void);

/* Spends nodes that were not gathered, but are linked from users to their operands. */
void lmi_spend_list(lmi_slot *list);

/* ---- Keeping a graph ------------------------------------------------------------------------ */

/* A copy that outlives its expressions and their thread. Hold the lock to count its owners. */
typedef struct {
    int owners;
    lmi_graph graph;
} lmi_kept_graph;

/* With one owner; NULL if there is no memory. */
lmi_kept_graph *lmi_keep_graph(const lmi_graph *graph);
void lmi_release_graph(lmi_kept_graph *kept);

#endif
