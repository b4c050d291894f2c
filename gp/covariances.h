/* The kinds of covariance. To add one, write its formula in covariances.c and list it there. */
#ifndef LMG_COVARIANCES_H
#define LMG_COVARIANCES_H

#include "support.h"

/* What a hyperparameter does. Formulas do not read it, but a parameter that is made from it. */
typedef enum {
    LMG_PLAIN,   /* a mean's, which is its own parameter; the rest are logs */
    LMG_LENGTH,  /* divides every input; its parameter is a factor on r2, and is 1 at that length */
    LMG_LENGTHS, /* the same for one input, of a run that has one for each */
    LMG_PERIOD,  /* a length that is sought in the data's spectrum; for one input only */
    LMG_SIGNAL,  /* a deviation, sf or sn, whose parameter is the variance */
    LMG_SHAPE    /* a */
} lmg_role;

/* k = sf^2 f(r2, a) for squared distances r2, in lengths; or the dot product if f is NULL. */
typedef struct {
    const char *name;
    lm_expr (*f)(lm_expr r2, lm_mat a);
    struct {
        const char *name;
        lmg_role role;
    } hyp[4];        /* in GPML's order, until a NULL name */
    bool has_corner; /* its slope by r2 has no bound near 0, and magnifies any cancellation */
} lmg_covariance;

extern const lmg_covariance lmg_covariances[];

#endif
