/* The kinds of covariance. To add one, write its functions in covariances.c and list it there. */
#ifndef LMG_COVARIANCES_H
#define LMG_COVARIANCES_H

#include "support.h"

/* What a hyperparameter does. All are logs. */
typedef enum {
    LMG_LENGTH,  /* divides every input */
    LMG_LENGTHS, /* one for each input */
    LMG_PERIOD,  /* a length that is sought in the data's spectrum; for one input only */
    LMG_SIGNAL,  /* sf */
    LMG_SHAPE    /* a */
} lmg_role;

/* A function of the squared distances r2, in lengths, and of the shape a. */
typedef lm_expr (*lmg_profile)(lm_expr r2, double a);

/* k = sf^2 f(r2, a), or the dot product if f is NULL. */
typedef struct {
    const char *name;
    lmg_profile f;
    lmg_profile decay;    /* -2 df / dr2; anything finite where r2 is 0 */
    lmg_profile by_shape; /* df / d log a */
    struct {
        const char *name;
        lmg_role role;
    } hyp[4]; /* in GPML's order, until a NULL name */
} lmg_covariance;

extern const lmg_covariance lmg_covariances[];

#endif
