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

#include <stdlib.h>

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

enum { LMI_LARGEST_CROSSED = 1 << 16 };

/* Whether a large reduction loads an input that runs along j. Its cascade has nothing else in it,
 * so that it may go through the domain in tiles. */
static inline bool lmi_is_crossed(const lmi_task *task)
{
    const lmi_formula *f = &task->formula;
    if (f->rows < 32 || f->cols < 32 || f->rows * f->cols * task->count <= LMI_LARGEST_CROSSED)
        return false;
    for (const lmi_instruction *c = f->code; c < f->code + f->length; c++)
        if (c->op == LMI_OP_LOAD && llabs(f->inputs[c->a].dj) == 1 && llabs(f->inputs[c->a].di) > 1)
            return true;
    return false;
}

static inline bool lmi_moves_along(const lmi_input *input, lmi_over over)
{
    return (over != LMI_OVER_J && input->di) || (over != LMI_OVER_I && input->dj);
}

#endif
