#include "field.h"

/* A matrix lies column by column, so to lm_patches it is an image that is cols high. */
lmn_field lmn_field_of(lm_mat image, int64_t reach, lmn_store *store)
{
    const int64_t rows = lm_rows(image), cols = lm_cols(image);
    const lm_image_layout layout = {.height = cols, .width = rows, .channels = 1};
    const lm_sliding_window pixel = {.height = 1,
                                     .width = 1,
                                     .pad_top = reach,
                                     .pad_bottom = reach + (cols + 1) % 2,
                                     .pad_left = reach,
                                     .pad_right = reach + (rows + 1) % 2,
                                     .padding = LM_PAD_MIRROR};
    const lm_expr padded = lm_patches(lm_reshape(image, rows * cols, 1), layout, pixel);
    return (lmn_field){.values =
                           lmn_store_adopt(store, lm_eval(lm_cast(lm_transpose(padded), LM_F64))),
                       .down = 1,
                       .across = (rows | 1) + 2 * reach};
}

lm_mat lmn_field_pixels(lm_mat features, lmn_field f, lm_mat image)
{
    const int64_t rows = lm_rows(image), cols = lm_cols(image);
    const lm_expr places = lm_add(lm_cast(lm_row_index(rows, cols), LM_F64),
                                  lm_mul(lm_col_index(rows, cols), f.across));
    return lm_eval(lm_take_cols(lm_transpose(features), lm_reshape(places, 1, rows * cols)));
}

lm_status lmn_check_image(const char *caller, lm_mat image)
{
    LMN_TRY(lmn_check_valid(image));
    if (lm_rows(image) > 0 && lm_cols(image) > 0)
        return LM_OK;
    return lm_raise(LM_ERR_SHAPE, "%s: the image is empty", caller);
}
