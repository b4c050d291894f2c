/* Rasmussen and Williams, "Gaussian Processes for Machine Learning", section 4.2. */
#include "covariances.h"

#define NO_SHAPE lm_mat a __attribute__((unused))

static lm_expr se(lm_expr r2, NO_SHAPE) { return lm_exp(lm_mul(-0.5, r2)); }

static lm_expr matern1(lm_expr r2, NO_SHAPE) { return lm_exp(lm_neg(lm_sqrt(r2))); }

static lm_expr matern3(lm_expr r2, NO_SHAPE)
{
    const lm_expr t = lm_sqrt(lm_mul(3, r2));
    return lm_mul(lm_add(1, t), lm_exp(lm_neg(t)));
}

static lm_expr matern5(lm_expr r2, NO_SHAPE)
{
    const lm_expr t = lm_sqrt(lm_mul(5, r2));
    return lm_mul(lm_add(1, t, lm_mul(5.0 / 3, r2)), lm_exp(lm_neg(t)));
}

/* (1 + r2 / 2a)^-a */
static lm_expr rq(lm_expr r2, lm_mat a)
{
    return lm_exp(lm_mul(lm_neg(a), lm_log1p(lm_mul(lm_div(0.5, a), r2))));
}

/* exp(-2 sin^2(pi r) / a^2). Its length is its period. */
static lm_expr periodic(lm_expr r2, lm_mat a)
{
    return lm_exp(lm_mul(lm_div(-2, lm_square(a)), lm_square(lm_sin(lm_mul(M_PI, lm_sqrt(r2))))));
}

/* clang-format off */
#define ELL {"ell", LMG_LENGTH}
#define ELLS {"ell", LMG_LENGTHS}
#define SF {"sf", LMG_SIGNAL}
enum { SMOOTH, CORNER };

const lmg_covariance lmg_covariances[] = {
    {"seiso",      se,       {ELL, SF}, SMOOTH},
    {"seard",      se,       {ELLS, SF}, SMOOTH},
    {"matern1iso", matern1,  {ELL, SF}, CORNER},
    {"matern1ard", matern1,  {ELLS, SF}, CORNER},
    {"matern3iso", matern3,  {ELL, SF}, SMOOTH},
    {"matern3ard", matern3,  {ELLS, SF}, SMOOTH},
    {"matern5iso", matern5,  {ELL, SF}, SMOOTH},
    {"matern5ard", matern5,  {ELLS, SF}, SMOOTH},
    {"rqiso",      rq,       {ELL, SF, {"alpha", LMG_SHAPE}}, SMOOTH},
    {"periodic",   periodic, {{"ell", LMG_SHAPE}, {"p", LMG_PERIOD}, SF}, SMOOTH},
    {.name = "lin"},
};
/* clang-format on */

const char *lm_gp_covariance_name(int index)
{
    const int count = sizeof lmg_covariances / sizeof *lmg_covariances;
    return index >= 0 && index < count ? lmg_covariances[index].name : NULL;
}
