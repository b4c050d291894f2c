#include "bags.h"

static lm_status check_starts(const char *caller, lm_bags bags)
{
    bool rises = bags.count >= 0 && bags.starts[0] == 0;
    for (int64_t k = 0; rises && k < bags.count; k++)
        rises = bags.starts[k] <= bags.starts[k + 1];
    if (rises && bags.starts[bags.count] == lm_cols(bags.samples))
        return LM_OK;
    return lm_raise(LM_ERR_ARGUMENT,
                    "%s: the bags' starts must rise from 0 to the %" PRId64 " descriptors", caller,
                    lm_cols(bags.samples));
}

lm_status lmn_check_bags(const char *caller, const lmn_cutter *cutter, lm_bags bags, lm_type type,
                         int64_t length)
{
    const lm_image_layout *l = &cutter->layout;
    const char *name = bags.starts ? "descriptors" : "images";
    LMC_TRY(lmc_check_reals(caller, name, bags.samples));
    if (bags.starts)
        LMC_TRY(check_starts(caller, bags));
    else if (!lmn_cuts_images(cutter))
        return lm_raise(LM_ERR_ARGUMENT,
                        "%s: this codebook takes descriptors, and has no layout for images",
                        caller);
    else if (bags.count != lm_cols(bags.samples))
        return lm_raise(LM_ERR_ARGUMENT, "%s: there are %" PRId64 " bags but %" PRId64 " images",
                        caller, bags.count, lm_cols(bags.samples));
    LMC_TRY(lmn_check_samples(caller, name, bags.samples, type,
                              bags.starts ? length : l->height * l->width * l->channels));
    char subject[128];
    snprintf(subject, sizeof subject, "%s: the %s", caller, name);
    return lm_check_finite(bags.samples, subject);
}

/* ---- Pieces --------------------------------------------------------------------------------- */

enum { PIECE = 4 * LMN_CHUNK };

/* Whole bags, or a part of a large one: of an image, whole rows of its patches. */
typedef struct {
    const lmn_cutter *cutter;
    lm_bags all;
    int64_t bag, bags;
    int64_t first, count; /* its descriptors, counted over all the bags */
} piece;

static int64_t start_of(const piece *p, int64_t bag)
{
    return lmn_bag_start(p->cutter, p->all, bag);
}

/* False after the last. */
static bool next_piece(piece *p)
{
    p->first += p->count;
    while (p->bag < p->all.count && start_of(p, p->bag + 1) <= p->first)
        p->bag++;
    if (p->bag == p->all.count)
        return false;
    p->bags = 1;
    while (p->first == start_of(p, p->bag) && p->bag + p->bags < p->all.count &&
           start_of(p, p->bag + p->bags + 1) - p->first <= PIECE)
        p->bags++;
    const int64_t left = start_of(p, p->bag + p->bags) - p->first;
    const int64_t row = p->all.starts ? 1 : p->cutter->grid.width;
    p->count = left <= PIECE ? left : row < PIECE ? PIECE / row * row : row;
    return true;
}

static lm_expr descriptors_of(const piece *p)
{
    const lm_mat samples = p->all.samples;
    if (p->all.starts)
        return lm_operand(lm_block(samples, 0, p->first, lm_rows(samples), p->count));

    /* Negative padding crops away the rows of patches that belong to other pieces. */
    const lmn_cutter *c = p->cutter;
    const int64_t before = p->first - start_of(p, p->bag);
    const int64_t after = start_of(p, p->bag + p->bags) - p->first - p->count;
    lm_sliding_window band = c->window;
    const int64_t stride = band.stride_y ? band.stride_y : 1;
    band.pad_top -= before / c->grid.width * stride;
    band.pad_bottom -= after / c->grid.width * stride;
    return lm_patches(lm_block(samples, 0, p->bag, lm_rows(samples), p->bags), c->layout, band);
}

/* ---- Sampling ------------------------------------------------------------------------------- */

/* Each piece gives its share of the `total` descriptors. */
static lm_status fill_sample(lm_mat sample, piece p, int64_t total, lm_rng *rng)
{
    const double share = (double)lm_cols(sample) / (double)total;
    for (int64_t filled = 0, end; next_piece(&p); filled = end) {
        end = (int64_t)(share * (double)(p.first + p.count) + 0.5);
        const lm_mat part = lm_block(sample, 0, filled, lm_rows(sample), end - filled);
        lm_expr chosen = descriptors_of(&p);
        if (end - filled < p.count) {
            const lm_expr order = lm_transpose(lm_permutation(rng, p.count));
            chosen = lm_take_cols(chosen, lm_take_cols(order, lm_col_index(1, end - filled)));
        }
        LMC_TRY(lm_assign(part, chosen));
    }
    return LM_OK;
}

lm_mat lmn_sample_bags(const char *caller, const lmn_cutter *cutter, lm_bags bags, int64_t most,
                       uint64_t seed)
{
    const int64_t total = lmn_bag_start(cutter, bags, bags.count);
    if (total == 0 || most < 1)
        return LMC_FAIL_MATRIX(LM_ERR_ARGUMENT,
                               "%s: cannot take up to %" PRId64 " of %" PRId64 " descriptors",
                               caller, most, total);
    /* Between the streams of a run's first weights and those of its stages. */
    LMC_AUTO_RNG lm_rng *rng = lmn_rng_at((lm_rng_state){seed, UINT64_C(1) << 39});
    if (!rng)
        return lm_invalid();
    const int64_t length = bags.starts ? lm_rows(bags.samples) : lmn_patch_length(cutter);
    const lm_mat sample = lm_new(lmc_real_type(bags.samples), length, total < most ? total : most);
    const piece start = {.cutter = cutter, .all = bags};
    return lm_valid(sample) ? lmc_result(sample, fill_sample(sample, start, total, rng)) : sample;
}

/* ---- Summing -------------------------------------------------------------------------------- */

/* A new row of the bag that each of a piece's descriptors is in, counted from the piece's first. */
static lm_mat owners_of(const piece *p)
{
    if (!p->all.starts || p->bags == 1)
        return lm_eval(
            lm_floor(lm_div(lm_add(lm_col_index(1, p->count), 0.5), p->count / p->bags)));
    LMC_AUTO double *owners = lmc_allocate(p->count, sizeof *owners);
    if (!owners)
        return lm_invalid();
    for (int64_t b = 0; b < p->bags; b++)
        for (int64_t j = start_of(p, p->bag + b); j < start_of(p, p->bag + b + 1); j++)
            owners[j - p->first] = (double)b;
    return lm_from_col_major(LM_F64, 1, p->count, owners);
}

lm_mat lmn_sum_over_bags(lmn_function function, const void *model, const lmn_cutter *cutter,
                         lm_bags bags, int64_t rows)
{
    const lm_mat sums = lm_new(lmc_real_type(bags.samples), rows, bags.count);
    lm_status status = lmc_made(sums);
    for (piece p = {.cutter = cutter, .all = bags}; status == LM_OK && next_piece(&p);) {
        LM_AUTO const lm_mat v = lm_eval(descriptors_of(&p)), owners = owners_of(&p);
        status = lm_add_assign(lm_block(sums, 0, p.bag, rows, p.bags),
                               lm_sum_cols_by(function(model, lm_operand(v)), owners, p.bags));
    }
    return lmc_result(sums, status);
}
