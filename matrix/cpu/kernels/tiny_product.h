/* A product that is over before a call into OpenBLAS would have begun. */
#include "matrix/cpu/kernels.h"
#include "matrix/cpu/kernels/vectors.h"

/* Rows `first` and on of op(a), one vector for each column. */
INLINE void load_rows(vector *columns, const lmi_product *p, int first, int rows)
{
    const T *a = p->a;
    for (int64_t l = 0; l < p->k; l++) {
        columns[l] = load_first(a + first + l * p->lda, p->transpose_a ? 0 : rows, 0);
        for (int64_t i = 0; p->transpose_a && i < rows; i++)
            columns[l][i] = a[l + (first + i) * p->lda];
    }
}

static void tiny_product(const lmi_product *p, void *result, int64_t out_dj)
{
    const int64_t b_dl = p->transpose_b ? p->ldb : 1, b_dj = p->transpose_b ? 1 : p->ldb;
    const T alpha = (T)p->alpha, beta = (T)p->beta;
    for (int first = 0; first < p->m; first += LANES) {
        const int rows = (int)lmi_least(LANES, p->m - first);
        vector columns[LMI_TINY], sums[LMI_TINY];
        load_rows(columns, p, first, rows);
        /* All loads come before the stores, whose unused lanes would hold them up. */
        for (int j = 0; j < p->n; j++) {
            vector sum = {0};
            for (int l = 0; l < p->k; l++)
                sum += columns[l] * ((const T *)p->b)[l * b_dl + j * b_dj];
            sums[j] = alpha * sum;
            if (beta != 0)
                sums[j] += beta * load_first((T *)result + first + j * out_dj, rows, 0);
        }
        for (int j = 0; j < p->n; j++) {
            T *out = (T *)result + first + j * out_dj;
            const T *sum = (const T *)&sums[j];
            const ptrdiff_t start = 0;
            FOR_LANES(i, rows, out[i] = sum[i]);
        }
    }
}
