/* Products with a single row or column of results. */
#ifndef LMI_THIN_H
#define LMI_THIN_H

#include "matrix/backend/task.h"

/* Whether a GPU takes A x and A' y in one pass over `lines` runs of memory, each `length` long. A
 * smaller A is still in the cache for the second product. Such a matrix is shared out in one way,
 * whether or not it has both products, so that neither depends on the other for its bits. */
static inline bool lmi_suits_twins(lm_type type, int64_t length, int64_t lines)
{
    enum { FEWEST_BYTES = 24 << 20, SHORTEST = 96, FEWEST_LINES = 768, MOST_LINES = 1 << 20 };
    enum { LONGEST_UNSHARED = 256 }; /* one block takes all of such a line */
    return !lmi_is_for_storage(type) && length >= SHORTEST && lines >= FEWEST_LINES &&
           (lines <= MOST_LINES || length <= LONGEST_UNSHARED) &&
           length * lines >= FEWEST_BYTES / (int64_t)lmi_type_size(type);
}

/* Between the elements of a if the product gives a row, and otherwise of b. */
static inline int lmi_step_of_vector(const lmi_product *p, bool gives_row)
{
    return gives_row ? (p->transpose_a ? 1 : p->lda) : (p->transpose_b ? p->ldb : 1);
}

#endif
