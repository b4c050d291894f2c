/* What the kinds that train RBMs share: the options of units and of CD, and the pictures. */
#ifndef CLI_CD_H
#define CLI_CD_H

#include <lazymat/rbm.h>

#include "study.h"

typedef struct {
    lm_rbm_options units;
    lm_cd_options cd;
    lm_train_options steps; /* for cli_steps_argp to change */
    bool visible_given;
} cli_machine;

/* Sets a cli_machine to the defaults, but for cd.sparsity, and then changes it. */
extern const struct argp cli_machine_argp;

/* All of the parsers for a study of RBMs. A kind's own connects them at ARGP_KEY_INIT. */
extern const struct argp_child cli_machine_children[];
void cli_machine_connect(struct argp_state *state, cli_study *study, cli_machine *machine);

/* At ARGP_KEY_END: passes the seed to the machine, and the kind of units and the hidden layers'
 * sizes to the study. */
void cli_machine_settle(struct argp_state *state, cli_machine *machine, cli_study *study,
                        const int64_t *hidden, int depth);

/* An RBM or a stack of them, as its pictures need it. */
typedef struct {
    const void *model;
    lm_mat weights; /* of the first layer */
    lm_mat (*reconstruct)(const void *model, const cli_part *data);
    lm_mat (*features)(const void *model, const cli_part *data);
    lm_mat (*sample)(const void *model, lm_mat start, int64_t steps, lm_rng *rng);
} cli_sitter;

bool cli_machine_draw(const cli_sitter *sitter, const cli_pictures *pictures, const cli_part *data,
                      int64_t sample_steps, uint64_t seed);

#endif
