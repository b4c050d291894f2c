/* A cascade is a GPU's task for reductions of one domain, with the maps before, between and after
 * them. Its formula has LMI_OP_REDUCE instructions and ends in stores, and all its loads see memory
 * as it was before. A line is the elements that go into one result: a column, a row or a layer, as
 * `over` says. A reduction's result stands at each element of its line, and a store whose input
 * does not move along the line is done once.
 *
 * The order in which terms are added follows from the domain and `over` alone, so a reduction gives
 * the same bits in any cascade. */
#ifndef LMI_CASCADE_H
#define LMI_CASCADE_H

#include "matrix/backend/task.h"

/* A thread takes this many neighbouring rows at a time. If the rows are a multiple of it,
 * flattening the domain changes no order. */
enum { LMI_PACK = 4 };

enum { LMI_MOST_REDUCTIONS = 8 };

typedef struct {
    int64_t length, count;
} lmi_lines;

static inline lmi_lines lmi_lines_of(lmi_over over, int64_t rows, int64_t cols, int64_t layers)
{
    return over == LMI_OVER_I   ? (lmi_lines){rows, cols * layers}
           : over == LMI_OVER_J ? (lmi_lines){cols, rows * layers}
                                : (lmi_lines){rows * cols, layers};
}

/* Whether one block of threads takes a whole line. Only then can a result be used along its line;
 * otherwise it is known too late, and only what is done once for the line may use it. */
static inline bool lmi_stays_on_chip(lmi_over over, lmi_lines lines)
{
    if (over == LMI_OVER_J)
        return lines.length <= 1024 || lines.count >= 1 << 16;
    return lines.length <= (lines.count >= 64 ? 1 << 17 : lines.count >= 16 ? 1 << 14 : 1 << 13);
}

static inline bool lmi_moves_along(const lmi_input *input, lmi_over over)
{
    return (over != LMI_OVER_J && input->di) || (over != LMI_OVER_I && input->dj);
}

#endif
