/* The inside of a deep belief net. */
#ifndef LMN_DBN_H
#define LMN_DBN_H

#include "models/logistic.h"
#include "rbm.h"

enum { LMN_MAX_DEPTH = 64 };

struct lm_dbn {
    int depth;
    lm_rbm *layers[LMN_MAX_DEPTH];
    int64_t matched; /* the RBMs, from the bottom, whose visible biases have been set from data */
    int64_t classes;

    lm_dbn_classifier classifier;
    lm_net *net;           /* for LM_DBN_FINETUNE; it takes what the first RBM's W multiplies */
    lm_logistic *logistic; /* for LM_DBN_LOGISTIC */
    lmn_checkpoint checkpoint;
};

static inline const lm_rbm *lmn_top(const lm_dbn *dbn) { return dbn->layers[dbn->depth - 1]; }
static inline lm_type lmn_dbn_type(const lm_dbn *dbn) { return lm_type_of(dbn->layers[0]->W); }

void lmn_dbn_drop_classifier(lm_dbn *dbn);

#endif
