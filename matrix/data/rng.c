#include "matrix/data/rng.h"

#include "matrix/base/error.h"
#include "matrix/base/handle.h"
#include "matrix/base/recording.h"
#include "matrix/base/runtime.h"

lm_status lmi_find_generator(uint64_t handle, lm_rng_state **state)
{
    if ((*state = lmi_object(LMI_GENERATOR, handle)))
        return LM_OK;
    return handle ? lmi_fail(LM_ERR_STALE, "the generator was freed")
                  : lmi_fail(LM_ERR_ARGUMENT, "the generator is NULL");
}

lm_rng *lm_rng_new(uint64_t seed)
{
    uint64_t handle = 0;
    lmi_lock();
    lm_rng_state *state = lmi_object_new(LMI_GENERATOR, sizeof(lmi_generator), &handle);
    if (state)
        state->seed = seed;
    lmi_leave(__func__, state ? LM_OK : LM_ERR_MEMORY);
    return lmi_pointer_of(handle);
}

void lm_rng_free(lm_rng *rng)
{
    lm_rng_state *state;
    if (!rng)
        return;
    lmi_lock();
    const lm_status status = lmi_find_generator((uintptr_t)rng, &state);
    if (!status)
        lmi_object_free((uintptr_t)rng);
    lmi_leave(__func__, status);
}

static lm_status open_state(const lm_rng *rng, lm_rng_state **state)
{
    const lm_status status = lmi_refuse_while_recording();
    return status ? status : lmi_find_generator((uintptr_t)rng, state);
}

lm_status lm_rng_get_state(const lm_rng *rng, lm_rng_state *state)
{
    lm_rng_state *kept = NULL;
    lmi_lock();
    const lm_status status =
        state ? open_state(rng, &kept) : lmi_fail(LM_ERR_ARGUMENT, "the state is NULL");
    if (kept)
        *state = *kept;
    return lmi_leave(__func__, status);
}

lm_status lm_rng_set_state(lm_rng *rng, lm_rng_state state)
{
    lm_rng_state *kept = NULL;
    lmi_lock();
    const lm_status status = open_state(rng, &kept);
    if (kept)
        *kept = state;
    return lmi_leave(__func__, status);
}

lm_status lm_rng_set_columns(lm_rng *rng, int64_t first, int64_t count, int64_t all)
{
    lm_rng_state *kept = NULL;
    lmi_lock();
    const lm_status status = first >= 0 && count >= 0 && count <= all && first <= all - count
                                 ? lmi_find_generator((uintptr_t)rng, &kept)
                                 : lmi_fail(LM_ERR_INDEX, "the columns do not lie within the draw");
    if (kept)
        *(lmi_generator *)kept = (lmi_generator){*kept, first, count, all};
    return lmi_leave(__func__, status);
}
