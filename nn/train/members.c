/* A run that the members of a cluster make together. */
#include "run.h"

lm_status lmn_add_up(const lmn_run *run, double *values, int count)
{
    if (run->members == 1)
        return LM_OK;
    LMC_LET(m, lm_from_col_major(LM_F64, count, 1, values));
    LMC_TRY(lm_cluster_sum(m));
    return lm_to_col_major(m, values);
}

lm_status lmn_agree(const lmn_run *run, double *value)
{
    *value = run->rank == 0 ? *value : 0;
    return lmn_add_up(run, value, 1);
}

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
        LMC_LET(chunk, lm_eval(lm_cast(lmn_chunk(m, j), LM_F64)));
        const int64_t count = lm_rows(chunk) * lm_cols(chunk);
        LMC_AUTO double *values = lmc_allocate(count, sizeof *values);
        LMC_NEED(values);
        LMC_TRY(lm_to_col_major(chunk, values));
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
