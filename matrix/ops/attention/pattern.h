/* Recognising attention among the nodes of a product. None of this builds a node. */
#ifndef LMI_ATTENTION_PATTERN_H
#define LMI_ATTENTION_PATTERN_H

#include "matrix/backend/shared/attention.h"
#include "matrix/ops/backward.h"

/* A matrix that has one value where low <= i - j <= high, and another elsewhere. */
typedef struct {
    int64_t low, high;
    double inside, outside;
} lmi_band;

/* The bound of a band that has none on that side. */
enum { LMI_UNBOUNDED = 1 << 30 };

static inline const lmi_node *lmi_past_stand_ins(const lmi_node *node)
{
    while (lmi_only_stands_in(node))
        node = node->operands[1];
    return node;
}

static inline bool lmi_applies(const lmi_node *node, lmi_opcode opcode)
{
    return lmi_node_has(node, LMI_IS_ARITHMETIC) && node->op->opcode == opcode;
}

/* Whether the node, or its transpose, is a band that follows from indices and numbers alone.
 * `is_column` says that it is not spread over several columns. */
bool lmi_find_band(const lmi_node *node, bool is_turned, bool is_column, lmi_band *band);

/* Exchanges inside and outside, which only a band with one bound can. */
bool lmi_invert_band(lmi_band *band);

/* Narrows a band to what the other has too. */
static inline void lmi_meet_bands(lmi_band *band, const lmi_band *other)
{
    band->low = other->low > band->low ? other->low : band->low;
    band->high = other->high < band->high ? other->high : band->high;
}

enum { LMI_LONGEST_PATH = 8 };

typedef struct {
    /* From the second product down to the first: each node, and which operand leads on. */
    struct {
        const lmi_node *node;
        int next;
    } path[LMI_LONGEST_PATH];
    int length, bias_at;
    const lmi_node *pairing; /* the first product */
    bool has_rows;           /* tokens are rows, so all of it is the transpose of the usual */

    /* By LMI_QUERIES and so on, up to LMI_CHOICE. The last two may be NULL. */
    const lmi_node *given[LMI_CHOICE + 1];
    bool is_turned[LMI_CHOICE + 1];
    double bias_factor;
    lmi_band band;
    lmi_attention how;
    bool has_fill, chooses_by_value;
} lmi_attention_pattern;

bool lmi_find_attention(const lmi_node *product, lmi_attention_pattern *pattern);

#endif
