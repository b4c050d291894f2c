#include "covariances.h"

#define NO_SHAPE double a __attribute__((unused))

static lm_expr over(lm_expr x, lm_expr r) { return lm_where(lm_gt(r, 0), lm_div(x, r), 0); }

/* The squared exponential, which is its own decay. */
static lm_expr se(lm_expr r2, NO_SHAPE) { return lm_exp(lm_mul(-0.5, r2)); }

static lm_expr matern1(lm_expr r2, NO_SHAPE) { return lm_exp(lm_neg(lm_sqrt(r2))); }

static lm_expr matern1_decay(lm_expr r2, NO_SHAPE)
{
    const lm_expr r = lm_sqrt(r2);
    return over(lm_exp(lm_neg(r)), r);
}

static lm_expr matern3(lm_expr r2, NO_SHAPE)
{
    const lm_expr t = lm_sqrt(lm_mul(3, r2));
    return lm_mul(lm_add(1, t), lm_exp(lm_neg(t)));
}

static lm_expr matern3_decay(lm_expr r2, double a) { return lm_mul(3, matern1(lm_mul(3, r2), a)); }

static lm_expr matern5(lm_expr r2, NO_SHAPE)
{
    const lm_expr t = lm_sqrt(lm_mul(5, r2));
    return lm_mul(lm_add(lm_add(1, t), lm_mul(5.0 / 3, r2)), lm_exp(lm_neg(t)));
}

static lm_expr matern5_decay(lm_expr r2, double a)
{
    return lm_mul(5.0 / 3, matern3(lm_mul(5.0 / 3, r2), a));
}

/* The rational quadratic: (1 + u)^-a, for u = r2 / 2a. */
static lm_expr rq(lm_expr r2, double a)
{
    return lm_exp(lm_mul(-a, lm_log1p(lm_mul(0.5 / a, r2))));
}

static lm_expr rq_decay(lm_expr r2, double a)
{
    return lm_div(rq(r2, a), lm_add(1, lm_mul(0.5 / a, r2)));
}

static lm_expr rq_by_shape(lm_expr r2, double a)
{
    const lm_expr u = lm_mul(0.5 / a, r2);
    return lm_mul(lm_mul(a, rq(r2, a)), lm_sub(lm_div(u, lm_add(1, u)), lm_log1p(u)));
}

/* The periodic covariance, whose length is its period: exp(-s), for s = 2 sin^2(pi r) / a^2. */
static lm_expr periodic_exponent(lm_expr r2, double a)
{
    return lm_mul(2 / (a * a), lm_square(lm_sin(lm_mul(M_PI, lm_sqrt(r2)))));
}

static lm_expr periodic(lm_expr r2, double a) { return lm_exp(lm_neg(periodic_exponent(r2, a))); }

static lm_expr periodic_decay(lm_expr r2, double a)
{
    const lm_expr r = lm_sqrt(r2);
    const lm_expr s_by_r = lm_mul(2 * M_PI / (a * a), lm_sin(lm_mul(2 * M_PI, r)));
    return lm_mul(periodic(r2, a), over(s_by_r, r));
}

static lm_expr periodic_by_shape(lm_expr r2, double a)
{
    const lm_expr s = periodic_exponent(r2, a);
    return lm_mul(lm_mul(2, s), lm_exp(lm_neg(s)));
}

/* clang-format off */
#define ELL {"ell", LMG_LENGTH}
#define ELLS {"ell", LMG_LENGTHS}
#define SF {"sf", LMG_SIGNAL}

const lmg_covariance lmg_covariances[] = {
    {"seiso", se, se, NULL, {ELL, SF}},
    {"seard", se, se, NULL, {ELLS, SF}},
    {"matern1iso", matern1, matern1_decay, NULL, {ELL, SF}},
    {"matern1ard", matern1, matern1_decay, NULL, {ELLS, SF}},
    {"matern3iso", matern3, matern3_decay, NULL, {ELL, SF}},
    {"matern3ard", matern3, matern3_decay, NULL, {ELLS, SF}},
    {"matern5iso", matern5, matern5_decay, NULL, {ELL, SF}},
    {"matern5ard", matern5, matern5_decay, NULL, {ELLS, SF}},
    {"rqiso", rq, rq_decay, rq_by_shape, {ELL, SF, {"alpha", LMG_SHAPE}}},
    {"periodic", periodic, periodic_decay, periodic_by_shape,
     {{"ell", LMG_SHAPE}, {"p", LMG_PERIOD}, SF}},
    {.name = "lin"},
};
/* clang-format on */

const char *lm_gp_covariance_name(int index)
{
    const int count = sizeof lmg_covariances / sizeof *lmg_covariances;
    return index >= 0 && index < count ? lmg_covariances[index].name : NULL;
}
