/* Training options: their defaults and their limits. */
#include "epochs.h"

#include <math.h>

static const lm_train_options defaults = {
    .size = sizeof defaults,
    .epochs = 10,
    .batch = 128,
    .optimizer = LM_ADAM,
    .schedule = LM_COSINE_RATE,
    .momentum = 0.9,
    .beta2 = 0.999,
    .epsilon = 1e-8,
    .report_every = 100,
};

void lm_train_options_init(lm_train_options *options, size_t size)
{
    lmn_options_init(options, size, &defaults, sizeof defaults);
}

lm_status lmn_run_init(const char *caller, lmn_run *run, const lm_train_options *options)
{
    *run = (lmn_run){.options = defaults, .stage = 1, .stages = 1};
    LMN_TRY(lmn_options_read(caller, &run->options, sizeof run->options, options));

    const lm_train_options *o = &run->options;
    const struct {
        const char *name, *rule;
        double value;
        bool holds;
    } limits[] = {
        {"epochs", "at least 1", (double)o->epochs, o->epochs >= 1},
        {"batch", "at least 1", (double)o->batch, o->batch >= 1},
        {"optimizer", "an lm_optimizer", o->optimizer, (unsigned)o->optimizer <= LM_ADAM},
        {"schedule", "an lm_schedule", o->schedule, (unsigned)o->schedule <= LM_COSINE_RATE},
        {"rate", "finite and not negative", o->rate, isfinite(o->rate) && o->rate >= 0},
        {"momentum", "from 0 to below 1", o->momentum, o->momentum >= 0 && o->momentum < 1},
        {"beta2", "from 0 to below 1", o->beta2, o->beta2 >= 0 && o->beta2 < 1},
        {"epsilon", "finite and above 0", o->epsilon, isfinite(o->epsilon) && o->epsilon > 0},
        {"report_every", "at least 1", (double)o->report_every, o->report_every >= 1},
    };
    for (size_t k = 0; k < sizeof limits / sizeof *limits; k++)
        if (!limits[k].holds)
            return lm_raise(LM_ERR_ARGUMENT, "%s: %s must be %s, not %g", caller, limits[k].name,
                            limits[k].rule, limits[k].value);
    return LM_OK;
}
