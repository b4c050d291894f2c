/* A run that the members of a cluster make together. */
#include "layers/net.h"

lm_status lmn_meet(lmn_run *run, int64_t samples)
{
    if (run->members == 1)
        return LM_OK;
    const lm_train_options *o = &run->options;
    const bool own = o->cluster == LM_OWN_SAMPLES;
    uint32_t hash = (uint32_t)(o->progress ? o->report_every : 0) * 4 + 2u * own + o->resume;
    for (const char *c = run->identity.settings; *c; c++)
        hash = hash * 16777619 + (unsigned char)*c;

    LMC_AUTO double *all = lmc_allocate(2 * (int64_t)run->members, sizeof *all);
    LMC_NEED(all);
    double *hashes = all, *counts = all + run->members;
    hashes[run->rank] = hash;
    counts[run->rank] = (double)samples;
    LMC_TRY(lmn_add_up(run, all, 2 * run->members));
    for (int m = 0; m < run->members; m++) {
        if (hashes[m] != hashes[0] || (!own && counts[m] != counts[0]))
            return lm_raise(LM_ERR_ARGUMENT, "%s: member %d has %s than member 0", run->caller, m,
                            hashes[m] != hashes[0] ? "other options" : "another number of samples");
        run->before += own && m < run->rank ? (int64_t)counts[m] : 0;
        run->elsewhere += own && m != run->rank ? (int64_t)counts[m] : 0;
    }
    return LM_OK;
}

/* ---- What all members' parts show together -------------------------------------------------- */

lm_mat lmn_spaced_cols(const lmn_run *run, lm_mat data, int64_t most, lmc_store *store)
{
    if (!run->elsewhere)
        return lmc_spaced_cols(data, most);
    const int64_t n = lm_cols(data), last = n + run->elsewhere - 1, step = last / most + 1;
    const int64_t first = (step - run->before % step) % step, count = (n - first + step - 1) / step;
    const lm_mat mine = lm_slice(data, 0, count ? first : 0, lm_rows(data), count, 1, step);
    const lm_mat all = lmc_store_new(store, lm_type_of(data), lm_rows(data), last / step + 1);
    return lm_cluster_gather_cols(all, mine) ? lm_invalid() : all;
}

lm_mat lmn_from_each(lm_expr mine)
{
    LM_AUTO const lm_mat own = lm_eval(lm_cast(mine, LM_F64));
    const lm_mat all = lm_new(LM_F64, lm_rows(own), lm_cols(own) * lm_cluster_size());
    return lmc_result(all, lm_cluster_gather_cols(all, own));
}

/* The variance is the mean of the parts' variances, plus the variance of their means. It is 0 if
 * each part is constant, and their values differ only by rounding. */
static lm_status pool(lm_mat data, lm_mat mean, lm_mat deviation)
{
    LMC_LET(counts, lmn_from_each(lm_constant(1, 1, (double)lm_cols(data))));
    LMC_LET(means, lmn_from_each(lm_operand(mean)));
    LMC_LET(deviations, lmn_from_each(lm_operand(deviation)));
    LMC_LET(rounded, lm_eval(lm_cast(means, lmc_real_type(data))));
    LMC_LET(of_means, lm_feature_statistics(rounded));
    LMC_TRY(lm_assign(counts, lm_div(counts, lm_mean(counts))));
    const lm_mat first = lm_col(means, 0);
    LMC_TRY(lm_assign(mean, lm_add(first, lm_rowwise_mean(lm_mul(counts, lm_sub(means, first))))));
    LMC_LET(parts, lm_eval(lm_mul(lm_sqrt(counts), lm_hypot(deviations, lm_sub(means, mean)))));
    const lm_expr varies = lm_maximum(lm_rowwise_max(deviations), lm_col(of_means, 1));
    return lm_assign(deviation, lm_where(varies, lmn_root_mean_square(parts), 0));
}

lm_mat lmn_statistics(lm_mat data, lm_cluster_use use)
{
    const lm_mat both = lm_feature_statistics(data);
    if (!lmn_is_part(use) || !lm_valid(both))
        return both;
    return lmc_result(both, pool(data, lm_col(both, 0), lm_col(both, 1)));
}

/* ---- Whether the members have the same data ------------------------------------------------- */

/* Sums of the values under pseudo-random weights. Unlike a hash, they hardly move if another device
 * has rounded the values otherwise: by less than `slack`. */
enum { DIGEST_SUMS = 4 };
typedef struct {
    double sums[DIGEST_SUMS], not_finite, slack;
} digest;

/* The weights, from -1 to 1, are the quarters of a hash of the place. */
static void add_to_digest(digest *d, uint64_t place, double value)
{
    for (int round = 0; round < 3; round++) {
        place = (place + 1) * UINT64_C(0x9E3779B97F4A7C15);
        place ^= place >> 32;
    }
    if (!isfinite(value)) {
        d->not_finite += (double)(place & 0xFFFF) + 1;
        return;
    }
    for (int s = 0; s < DIGEST_SUMS; s++, place >>= 16)
        d->sums[s] += value * ((double)(place & 0xFFFF) / 0x8000 - 1);
    d->slack += value * value;
}

static lm_status make_digest(digest *d, lm_mat m)
{
    uint64_t place = 0;
    for (int64_t j = 0; j < lm_cols(m); j += LMN_CHUNK) {
        const lm_mat chunk = lmn_chunk(m, j);
        const int64_t count = lm_rows(chunk) * lm_cols(chunk);
        LMC_AUTO double *values = lmn_values_of(chunk);
        LMC_NEED(values);
        for (int64_t k = 0; k < count; k++)
            add_to_digest(d, place++, values[k]);
    }
    d->slack = sqrt(d->slack) * (lm_type_size(lm_type_of(m)) == 2 ? 2e-2 : 1e-5);
    return LM_OK;
}

static bool digests_differ(const digest *a, const digest *b)
{
    bool differ = a->not_finite != b->not_finite;
    for (int s = 0; s < DIGEST_SUMS; s++)
        differ |= fabs(a->sums[s] - b->sums[s]) > fmax(a->slack, b->slack);
    return differ;
}

lm_status lmn_check_same_samples(const lmn_run *run, lm_mat data, lm_mat targets)
{
    if (run->members == 1 || run->options.cluster != LM_SAME_SAMPLES)
        return LM_OK;
    LMC_AUTO digest *all = lmc_allocate(2 * (int64_t)run->members, sizeof *all);
    LMC_NEED(all);
    digest *of_data = all, *of_targets = all + run->members;
    LMC_TRY(make_digest(&of_data[run->rank], data));
    if (lmc_given(targets))
        LMC_TRY(make_digest(&of_targets[run->rank], targets));
    LMC_TRY(lmn_add_up(run, (double *)all, 2 * run->members * (int)(sizeof *all / sizeof(double))));
    for (int m = 1; m < run->members; m++) {
        const bool has_other_data = digests_differ(&of_data[m], of_data);
        if (has_other_data || digests_differ(&of_targets[m], of_targets))
            return lm_raise(LM_ERR_ARGUMENT,
                            "%s: member %d has other %s than member 0; pass the same to all, or "
                            "set the cluster option to LM_OWN_SAMPLES",
                            run->caller, m, has_other_data ? "samples" : "targets");
    }
    return LM_OK;
}

/* A member for which no sample is left takes the first again, so that all make the same calls. */
lmn_share lmn_share_of(const lmn_run *run, int64_t n)
{
    const int64_t first = n * run->rank / run->members;
    const int64_t count = n * (run->rank + 1) / run->members - first;
    return count ? (lmn_share){n, first, count, (double)count / (double)n}
                 : (lmn_share){n, 0, 1, 0};
}
