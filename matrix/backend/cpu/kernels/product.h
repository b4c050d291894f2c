/* Small and medium products. A band of op(a) is copied into a panel, op(b) is read where it lies,
 * and a tile of the result stays in registers. An element's terms are added in order, in runs that
 * depend on k alone. Only the last run applies alpha and beta. */
#include "matrix/backend/cpu/kernels/moves.h"

enum {
    BAND_VECTORS = VECTOR_BITS == 512 ? 4 : 2, /* six columns of these fill the registers */
    BAND = BAND_VECTORS * LANES,
    COLUMNS_AHEAD = 16
};

#define EACH_OF(k, count) UNROLLED for (int(k) = 0; (k) < (count); (k)++)
#define EACH_SUM(j, v)            \
    EACH_OF (j, LMI_PRODUCT_COLS) \
        EACH_OF (v, vectors)

/* One run of terms for one band. */
typedef struct {
    const lmi_product *p;
    T *panel, *out;
    const T *a, *b;
    const T *earlier; /* the sums of the runs before, in columns of BAND; or NULL */
    int64_t b_dl, b_dj, out_dj;
    int rows, depth;
    T alpha, beta;
} band;

/* Lanes past the last row are 0. */
BULKY void fill_panel(int vectors, const band *x)
{
    const int whole = (vectors - 1) * LANES, width = vectors * LANES;
    const int64_t lda = x->p->lda;
    if (x->p->transpose_a) {
        for (int l = 0; x->rows < width && l < x->depth; l++)
            store(x->panel + l * width + whole, splat(0));
        copy_block(x->panel, 1, width, x->a, lda, 1, x->rows, x->depth);
        return;
    }
    const T *a = x->a;
    const int left = x->rows - whole;
    for (T *to = x->panel, *end = to + x->depth * width; to < end; to += width, a += lda) {
        EACH_OF (v, vectors)
            __builtin_prefetch(a + COLUMNS_AHEAD * lda + v * LANES);
        EACH_OF (v, vectors - 1)
            store(to + v * LANES, load(a + v * LANES));
        store(to + whole, left == LANES ? load(a + whole) : load_first(a + whole, left, 0));
    }
}

/* For tiles at the edges. */
static void store_sums(const band *x, const T *sums, T *out, int cols)
{
    const T beta = x->beta;
    const int rows = x->rows;
    for (int j = 0; j < cols; j++, sums += BAND, out += x->out_dj) {
        if (beta == 0)
            FOR_EACH(i, rows, out[i] = sums[i]);
        else
            FOR_EACH(i, rows, out[i] = sums[i] + beta * out[i]);
    }
}

/* Columns past the last repeat it, and are not stored. */
INLINE void multiply_tile(int vectors, const band *x, int first, int cols)
{
    const int64_t b_dl = x->b_dl, out_dj = x->out_dj;
    T *out = x->out + first * out_dj;
    const T *b[LMI_PRODUCT_COLS];
    vector sums[LMI_PRODUCT_COLS][BAND_VECTORS], a[BAND_VECTORS];
    EACH_OF (j, LMI_PRODUCT_COLS) {
        b[j] = j == 0 ? x->b + first * x->b_dj : b[j - 1] + (j < cols ? x->b_dj : 0);
        OPAQUE(b[j]);
        const T *column = out + j * out_dj;
        OPAQUE(column);
        EACH_OF (v, vectors) {
            sums[j][v] = splat(0);
            __builtin_prefetch(column + v * LANES);
        }
    }
    const T *panel = x->panel, *end = panel + x->depth * vectors * LANES;
    int64_t l = 0;
    do {
        __builtin_prefetch(b[0] + l + LMI_CACHE_LINE / sizeof(T)); /* a turned b's next tiles */
        EACH_OF (v, vectors)
            a[v] = load(panel + v * LANES);
        EACH_OF (j, LMI_PRODUCT_COLS) {
            const vector factor = splat(b[j][l]);
            EACH_OF (v, vectors)
                sums[j][v] = add_product(sums[j][v], a[v], factor);
            IN_THIS_ORDER;
        }
        l += b_dl;
    } while ((panel += vectors * LANES) < end);
    const T alpha = x->alpha, beta = x->beta;
    if (x->earlier) {
        const T *earlier = x->earlier + first * BAND;
        EACH_SUM (j, v)
            sums[j][v] += load(earlier + j * BAND + v * LANES);
    }
    EACH_SUM (j, v)
        sums[j][v] *= alpha;
    if (cols < LMI_PRODUCT_COLS || x->rows < vectors * LANES) {
        _Alignas(LMI_CACHE_LINE) T spilt[LMI_PRODUCT_COLS * BAND];
        EACH_SUM (j, v)
            store(spilt + j * BAND + v * LANES, sums[j][v]);
        store_sums(x, spilt, out, cols);
        return;
    }
    EACH_OF (j, LMI_PRODUCT_COLS) {
        OPAQUE(out);
        if (beta != 0)
            EACH_OF (v, vectors)
                sums[j][v] += beta * load(out + v * LANES);
        EACH_OF (v, vectors)
            store(out + v * LANES, sums[j][v]);
        out += out_dj;
    }
}

/* A tile is a function of its own, so that nothing else competes for its registers. */
#define DEFINE_RUN(name, vectors)                                                         \
    __attribute__((noinline)) static void name##_tile(const band *x, int first, int cols) \
    {                                                                                     \
        multiply_tile(vectors, x, first, cols);                                           \
    }                                                                                     \
    static void name##_run(const band *x, int first, int end)                             \
    {                                                                                     \
        fill_panel(vectors, x);                                                           \
        for (int j = first; j < end; j += LMI_PRODUCT_COLS)                               \
            name##_tile(x, j, (int)lmi_least(LMI_PRODUCT_COLS, end - j));                 \
    }
DEFINE_RUN(one_vector, 1)
DEFINE_RUN(two_vectors, 2)
#if VECTOR_BITS == 512
DEFINE_RUN(three_vectors, 3)
DEFINE_RUN(four_vectors, 4)
#endif

static void (*const runs_by_width[BAND_VECTORS])(const band *, int,
                                                 int) = {one_vector_run, two_vectors_run,
#if VECTOR_BITS == 512
                                                         three_vectors_run, four_vectors_run
#endif
};

/* At most LMI_PRODUCT_WIDTH columns, if there are several runs. */
INLINE void multiply_columns(const lmi_product *p, const lmi_array *out, T *panel, int i, int first,
                             int cols)
{
    const int64_t a_di = p->transpose_a ? p->lda : 1, a_dl = p->transpose_a ? 1 : p->lda;
    const int64_t b_dl = p->transpose_b ? p->ldb : 1, b_dj = p->transpose_b ? 1 : p->ldb;
    const int64_t runs = lmi_pieces(p->k, LMI_PRODUCT_DEPTH);
    const int depth = runs == 1 ? p->k : (int)lmi_pieces(p->k, runs);
    const int rows = (int)lmi_least(BAND, p->m - i);
    T *partial = panel + LMI_PRODUCT_DEPTH * BAND;
    for (int64_t l = 0; l < p->k; l += depth) {
        const bool is_last = l + depth >= p->k;
        const band x = {.p = p,
                        .panel = panel,
                        .out = is_last ? (T *)out->data + i + first * out->dj : partial,
                        .a = (const T *)p->a + i * a_di + l * a_dl,
                        .b = (const T *)p->b + l * b_dl + first * b_dj,
                        .earlier = l ? partial : NULL,
                        .b_dl = b_dl,
                        .b_dj = b_dj,
                        .out_dj = is_last ? out->dj : BAND,
                        .rows = rows,
                        .depth = (int)lmi_least(depth, p->k - l),
                        .alpha = is_last ? (T)p->alpha : 1,
                        .beta = is_last ? (T)p->beta : 0};
        runs_by_width[(rows - 1) / LANES](&x, 0, cols);
    }
}

static void multiply_band(const lmi_product *p, const lmi_array *out, void *panel, int i, int first,
                          int end)
{
    const int64_t width = p->k > LMI_PRODUCT_DEPTH ? LMI_PRODUCT_WIDTH : end - first;
    for (int64_t j = first; j < end; j += width)
        multiply_columns(p, out, panel, i, (int)j, (int)lmi_least(width, end - j));
}

static void finish_product(const lmi_product *p, const lmi_array *out, const void *tight, int rows,
                           int cols)
{
    const T alpha = (T)p->alpha, beta = (T)p->beta, *sums = tight;
    T *column = out->data;
    for (int j = 0; j < cols; j++, sums += rows, column += out->dj) {
        if (beta == 0)
            FOR_EACH(i, rows, column[i] = alpha * sums[i]);
        else
            FOR_EACH(i, rows, column[i] = alpha * sums[i] + beta * column[i]);
    }
}
