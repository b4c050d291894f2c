/* Operations on images that fuse: each finds one element from pixels in memory. */
#include "matrix/ops/images/sliding.h"

/* ---- What they share ------------------------------------------------------------------------ */

/* Of the images that the operation gives. */
static int side_of(lmi_opcode op, const lmi_slide_axis *axis)
{
    if (op == LMI_OP_PATCH)
        return axis->taps;
    return op == LMI_OP_MAX_POOL_GRAD || op == LMI_OP_MEAN_POOL_GRAD ? axis->pixels
                                                                     : axis->positions;
}

static lmi_patching patching_of(lmi_opcode op, const lmi_slide *s)
{
    int height = side_of(op, &s->y), width = side_of(op, &s->x);
    if (op == LMI_OP_PER_CHANNEL) /* one division then finds a plane */
        width *= height, height = 1;
    const bool is_patch = op == LMI_OP_PATCH;
    return (lmi_patching){.slide = *s,
                          .in_patch = {lmi_divisor_of(s->is_planar ? width : s->channels),
                                       lmi_divisor_of(s->is_planar ? height : width)},
                          .in_image = {lmi_divisor_of(is_patch ? s->x.positions : s->x.stride),
                                       lmi_divisor_of(is_patch ? s->y.positions : s->y.stride)}};
}

static uint8_t emit(lmi_planner *planner, lmi_value *value, lmi_frame frame)
{
    lmi_plan *plan = planner->plan;
    for (int k = 0; k < value->arity; k++)
        lmi_add_stored(plan, value, k, LMI_ROLE_FLAT, (lmi_frame){LMI_NEITHER, LMI_NEITHER});
    const uint8_t position = lmi_add_position(plan, frame, 1, (int64_t)1 << LMI_PATCH_COLUMN_SHIFT);
    const lmi_patching patching = patching_of(value->op->opcode, &value->node->with.slide);
    lmi_span *numbers = &plan->steps.items[plan->steps.count - 1].numbers;
    memcpy(&plan->numbers.items[plan->numbers.count], &patching, sizeof patching);
    plan->numbers.count += LMI_PATCH_NUMBERS;
    numbers->count += LMI_PATCH_NUMBERS;
    return lmi_emit(plan, value->op->opcode, value->type, position - value->arity, position,
                    numbers->count - LMI_PATCH_NUMBERS);
}

static uint64_t *key(const lmi_node *node, uint64_t *words)
{
    return lmi_key_of_slide(&node->with.slide, words);
}

/* A factor for each channel, or a pooling of a few pixels. */
static bool reads_little(const lmi_node *node)
{
    const lmi_opcode op = node->op->opcode;
    return op == LMI_OP_PER_CHANNEL ||
           (op == LMI_OP_MEAN_POOL && lmi_taps_of(&node->with.slide) <= 4);
}

#define IMAGE_ROW(OPCODE, arity, its_shape)                                           \
    {                                                                                 \
        .name = #OPCODE, .types = LMI_REALS, .stored_operands = LMI_ALL_OPERANDS,     \
        .shape = (its_shape), .key = key, .emit = emit, .opcode = LMI_OP_##OPCODE,    \
        .is_cheap = reads_little, .derivative = lmi_derivative_of_images, .weight = { \
            .code = 1,                                                                \
            .inputs = 1 + (arity),                                                    \
            .numbers = LMI_PATCH_NUMBERS                                              \
        }                                                                             \
    }

static lm_expr slide_over(const char *name, const lmi_op *op, const lm_expr *operands,
                          lm_image_layout layout, lm_sliding_window window)
{
    const int arity = op->weight.inputs - 1;
    lmi_parameters with = {.slide.channels = 0};
    const lm_status status = lmi_slide_of(layout, window, &with.slide);
    return status ? lmi_refuse(name, status, arity, operands)
                  : lmi_build(name, op, arity, operands, &with);
}

static const lm_sliding_window ONE_PIXEL = {.height = 1, .width = 1};

/* ---- Patches and pooling -------------------------------------------------------------------- */

static lm_status shape_patches(lmi_node *node)
{
    const lmi_slide *s = &node->with.slide;
    const lmi_node *images = node->operands[0];
    lm_status status;
    if ((status = lmi_check_images(images, s)) || (status = lmi_check_results(s, 1, images->cols)))
        return status;
    return lmi_set_shape(node, lmi_taps_of(s) * s->channels, lmi_positions_of(s) * images->cols);
}

static lm_status shape_pool(lmi_node *node)
{
    const lmi_slide *s = &node->with.slide;
    const lmi_node *images = node->operands[0];
    lm_status status;
    if ((status = lmi_check_images(images, s)) ||
        (status = lmi_check_results(s, s->channels, images->cols)))
        return status;
    return lmi_set_shape(node, lmi_positions_of(s) * s->channels, images->cols);
}

/* The operands are the delta and, for a maximum, the images. */
static lm_status shape_pool_grad(lmi_node *node)
{
    const lmi_slide *s = &node->with.slide;
    const lmi_node *delta = node->operands[0], *images = node->arity > 1 ? node->operands[1] : NULL;
    const lm_status status = lmi_check_delta(delta, images, s, s->channels);
    return status ? status : lmi_set_shape(node, lmi_pixels_of(s) * s->channels, delta->cols);
}

static const lmi_op patches = IMAGE_ROW(PATCH, 1, shape_patches);
static const lmi_op max_pool = IMAGE_ROW(MAX_POOL, 1, shape_pool);
static const lmi_op mean_pool = IMAGE_ROW(MEAN_POOL, 1, shape_pool);
static const lmi_op max_pool_grad = IMAGE_ROW(MAX_POOL_GRAD, 2, shape_pool_grad);
static const lmi_op mean_pool_grad = IMAGE_ROW(MEAN_POOL_GRAD, 1, shape_pool_grad);

lm_expr lm_patches(lm_expr images, lm_image_layout layout, lm_sliding_window window)
{
    return slide_over(__func__, &patches, &images, layout, window);
}

lm_expr lm_max_pool(lm_expr images, lm_image_layout layout, lm_sliding_window window)
{
    return slide_over(__func__, &max_pool, &images, layout, window);
}

lm_expr lm_mean_pool(lm_expr images, lm_image_layout layout, lm_sliding_window window)
{
    return slide_over(__func__, &mean_pool, &images, layout, window);
}

lm_expr lm_max_pool_grad(lm_expr delta, lm_expr images, lm_image_layout layout,
                         lm_sliding_window window)
{
    return slide_over(__func__, &max_pool_grad, (const lm_expr[]){delta, images}, layout, window);
}

lm_expr lmi_mean_pool_grad(const char *name, lm_expr delta, lm_image_layout layout,
                           lm_sliding_window window)
{
    return slide_over(name, &mean_pool_grad, &delta, layout, window);
}

lm_expr lm_mean_pool_grad(lm_expr delta, lm_image_layout layout, lm_sliding_window window)
{
    return lmi_mean_pool_grad(__func__, delta, layout, window);
}

/* ---- Channels ------------------------------------------------------------------------------- */

static lm_status shape_per_channel(lmi_node *node)
{
    const lmi_node *v = node->operands[0];
    const int64_t pixels = lmi_pixels_of(&node->with.slide), channels = node->with.slide.channels;
    if (v->rows != channels || v->cols > INT32_MAX)
        return lmi_fail(LM_ERR_SHAPE,
                        "the %s values need a row for each of %" PRId64
                        " channels, and fewer than 2^31 columns",
                        LMI_SHAPE_OF(v), channels);
    if (pixels == 1 || channels == 1)
        lmi_become_frame(node, LMI_UPRIGHT);
    return lmi_set_shape(node, pixels * channels, v->cols);
}

static const lmi_op per_channel = IMAGE_ROW(PER_CHANNEL, 1, shape_per_channel);

lm_expr lm_per_channel(lm_expr values, lm_image_layout layout)
{
    return slide_over(__func__, &per_channel, &values, layout, ONE_PIXEL);
}

/* The images are summed first, which fuses with them and leaves little. */
lm_expr lm_channelwise_sum(lm_expr images, lm_image_layout layout)
{
    const lmi_node *node = lmi_good_node(images);
    lmi_slide s;
    lm_status status = LM_OK;
    if (!node || (status = lmi_slide_of(layout, ONE_PIXEL, &s)) ||
        (status = lmi_check_images(node, &s)))
        return lmi_refuse(__func__, status, 1, &images);
    const int64_t pixels = lmi_pixels_of(&s), channels = layout.channels;
    if (channels == 1 || pixels == 1)
        return channels == 1 ? lm_sum(images) : lm_rowwise_sum(images);
    const lm_expr total = lm_rowwise_sum(images);
    return layout.planar ? lm_transpose(lm_colwise_sum(lm_reshape(total, pixels, channels)))
                         : lm_rowwise_sum(lm_reshape(total, channels, pixels));
}

/* ---- Resampling ----------------------------------------------------------------------------- */

static lm_status shape_resample(lmi_node *node)
{
    lmi_slide *s = &node->with.slide;
    const lmi_node *images = node->operands[0], *y = node->operands[1], *x = node->operands[2];
    const int64_t batch = images->cols != 1 ? images->cols : y->cols != 1 ? y->cols : x->cols;
    const lm_status status = lmi_check_images(images, s);
    if (status)
        return status;
    if (y->rows != x->rows || (y->cols != 1 && y->cols != batch) ||
        (x->cols != 1 && x->cols != batch) || y->rows > INT32_MAX / s->channels ||
        batch > INT32_MAX)
        return lmi_fail(LM_ERR_SHAPE,
                        "the %s y and the %s x do not fit each other and %" PRId64
                        " images, or make 2^31 values or images",
                        LMI_SHAPE_OF(y), LMI_SHAPE_OF(x), images->cols);
    s->y.positions = 1; /* the result counts as one line of pixels */
    s->x.positions = (int)y->rows;
    return lmi_set_shape(node, y->rows * s->channels, batch);
}

static const lmi_op resample = IMAGE_ROW(RESAMPLE, 3, shape_resample);

lm_expr lm_resample(lm_expr images, lm_expr y, lm_expr x, lm_image_layout layout,
                    lm_padding padding)
{
    const lm_sliding_window window = {.height = 1, .width = 1, .padding = padding};
    return slide_over(__func__, &resample, (const lm_expr[]){images, y, x}, layout, window);
}
