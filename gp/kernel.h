/* A sum of products of covariances, as an expression that lm_grad can differentiate.
 *
 * All of this is in f64, whatever the model's type: it is a small part of the work, and points that
 * were scaled in f32 would lose the differences between them. Points are rows here, so that each
 * input is contiguous. */
#ifndef LMG_KERNEL_H
#define LMG_KERNEL_H

#include "covariances.h"
#include "formula.h"

/* How the process sees the inputs and, at index D, the target. */
typedef struct {
    double *centre; /* the mean of the first data, which is subtracted if standardised */
    double *scale;  /* its deviation if standardised, else 1 */
    bool is_standardized;
} lmg_units;

static inline double lmg_origin(const lmg_units *units, int64_t d)
{
    return units->is_standardized ? units->centre[d] : 0;
}

typedef struct {
    const lmg_covariance *kind;
    int64_t first, count;                   /* its features, one for each input that it sees */
    int64_t length_at, signal_at, shape_at; /* in the model's hyperparameters, or -1 */
    lmg_role length_role;
} lmg_term;

typedef struct {
    lmg_formula formula;
    lmg_term terms[LMG_MAX_TERMS];
    int64_t features, hyp_count;
    int64_t *input_of; /* for each feature */
    lm_mat frames;     /* 3 x features: each one's input, origin and factor */
    lm_mat parameters; /* the model's */
    lm_type type;      /* in which gradients by distances are stored */
} lmg_kernel;

extern const lmg_language lmg_covariance_language;

/* Its hyperparameters start at index `first` of the model's. The text must last as long as it. */
lm_status lmg_kernel_init(const char *caller, lmg_kernel *kernel, const char *text, int64_t inputs,
                          int64_t first);
void lmg_kernel_free(lmg_kernel *kernel);
lm_status lmg_kernel_set(lmg_kernel *kernel, const double *hyp, const lmg_units *units);

/* n x features: what each term sees of the points x (n x D), in its own lengths. */
lm_expr lmg_features(const lmg_kernel *kernel, lm_mat x);

/* How many lengths a term has, if it has any. */
static inline int64_t lmg_lengths(const lmg_term *term)
{
    return term->length_role == LMG_LENGTHS ? term->count : 1;
}

/* A term's columns of features. */
static inline lm_mat lmg_share(const lmg_term *term, lm_mat m)
{
    return lmc_col_range(m, term->first, term->count);
}

/* Rows of features. Each of a goes with each of b or, in a diagonal, just with itself. */
typedef struct {
    lm_mat a, b;
    bool is_diagonal;
    const lmg_term *varied; /* whose lengths or features will be differentiated by; or NULL */
    bool varies_all;        /* every term is such a one */
    bool by_products;       /* faster gradients, none by b, which lose digits far from the centre */
} lmg_pairs;

static inline lmg_pairs lmg_between(lm_mat a, lm_mat b) { return (lmg_pairs){.a = a, .b = b}; }
static inline lmg_pairs lmg_diagonal(lm_mat a)
{
    return (lmg_pairs){.a = a, .b = a, .is_diagonal = true};
}

/* k(a, b): rows of a x rows of b, or a column for a diagonal. */
lm_expr lmg_kernel_value(const lmg_kernel *kernel, lmg_pairs pairs);

#endif
