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

/* A member for which no sample is left takes the first again, so that all make the same calls. */
lmn_share lmn_share_of(const lmn_run *run, int64_t n)
{
    const int64_t first = n * run->rank / run->members;
    const int64_t count = n * (run->rank + 1) / run->members - first;
    return count ? (lmn_share){n, first, count, (double)count / (double)n}
                 : (lmn_share){n, 0, 1, 0};
}
