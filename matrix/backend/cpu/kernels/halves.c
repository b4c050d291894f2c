/* The table of the types of 16 bits, which are only moved. */
#define WHOLE
#define BITS 16
#include "matrix/backend/cpu/kernels/gathers.h"

const lmi_typed_kernels EXPORTED(lmi_moves_of_2_) = {.source = gather_by_index,
                                                     .fill = fill,
                                                     .spread = spread,
                                                     .gather = gather,
                                                     .scatter = scatter,
                                                     .copy_listed = copy_listed};
