/* The table of one precision and one instruction set. */
#include "matrix/cpu/kernels/convolution.h"
#include "matrix/cpu/kernels/elementwise.h"
#include "matrix/cpu/kernels/folds.h"
#include "matrix/cpu/kernels/sources.h"
#include "matrix/cpu/kernels/tiny_product.h"

const lmi_typed_kernels EXPORTED(JOIN(JOIN(lmi_f, BITS), _)) = {
    .elementwise = {ELEMENTWISE_LOOPS},
    .pairs = {PAIR_LOOPS},
    .source = source,
    .fill = fill,
    .gather = gather,
    .scatter = scatter,
    .fold_columns = fold_columns,
    .add_across = add_across,
    .add_one = add_one,
    .convolve = convolve,
    .tiny_product = tiny_product,
};
