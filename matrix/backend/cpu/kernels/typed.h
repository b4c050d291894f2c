/* The table of one precision and one instruction set. */
#include "matrix/backend/cpu/kernels/convolution.h"
#include "matrix/backend/cpu/kernels/elementwise.h"
#include "matrix/backend/cpu/kernels/folds.h"
#include "matrix/backend/cpu/kernels/listed_sums.h"
#include "matrix/backend/cpu/kernels/packs.h"
#include "matrix/backend/cpu/kernels/product.h"
#include "matrix/backend/cpu/kernels/sources.h"
#include "matrix/backend/cpu/kernels/system.h"

/* Last, for its short names. */
#include "matrix/backend/cpu/kernels/layers.h"

const lmi_typed_kernels EXPORTED(JOIN(JOIN(lmi_f, BITS), _)) = {
    .elementwise = {ELEMENTWISE_LOOPS},
    .chain = chain_loop,
    .pairs = {PAIR_LOOPS},
    .sum_of_products = sum_of_products_loop,
    .difference_of_products = difference_of_products_loop,
    .series = {SERIES_LOOPS},
    .source = source,
    .fill = fill,
    .spread = spread,
    .gather = gather,
    .scatter = scatter,
    .add_columns = {add_plain_columns, add_products, add_distances},
    .select_in_columns = select_in_columns,
    .add_across = add_across,
    .finish_sums = finish_sums,
    .copy_listed = copy_listed,
    .add_listed = add_listed,
    .add_weighted = add_weighted,
    .convolve = convolve,
    .multiply_band = multiply_band,
    .finish_product = finish_product,
    .band = BAND,
    .sweep_system = sweep_system,
    .layer_call = call_in_layer,
    .pack_call = call_in_pack,
    .lanes = LANES,
    .multiply_layers = multiply_layers,
};
