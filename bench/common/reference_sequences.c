#include "reference_sequences.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* y += W x + b for n columns, where W is f[0] and b is f[1]. */
static void add_affine(double *y, double *const *f, const double *x, int64_t outputs,
                       int64_t inputs, int64_t n)
{
#pragma omp parallel for if (n > 16)
    for (int64_t j = 0; j < n; j++) {
        double *out = y + j * outputs;
        for (int64_t k = 0; k <= inputs; k++) {
            const double *column = k < inputs ? f[0] + k * outputs : f[1];
            const double factor = k < inputs ? x[j * inputs + k] : 1;
#pragma omp simd
            for (int64_t i = 0; i < outputs; i++)
                out[i] += factor * column[i];
        }
    }
}

static double dot(const double *a, const double *b, int64_t n)
{
    double sum = 0;
    for (int64_t i = 0; i < n; i++)
        sum += a[i] * b[i];
    return sum;
}

static void clear(double *x, int64_t count) { memset(x, 0, (size_t)count * sizeof *x); }

static double *read_all(const readable *m)
{
    return read_window(m, (window){0, 0, m->rows, m->cols});
}

/* ---- The GPT -------------------------------------------------------------------------------- */

static void normalise(double *y, double *const *f, const double *x, int64_t width, int64_t n)
{
    for (; n > 0; n--, x += width, y += width) {
        double mean = 0;
        for (int64_t i = 0; i < width; i++)
            mean += x[i] / (double)width;
        for (int64_t i = 0; i < width; i++)
            y[i] = x[i] - mean;
        const double deviation = sqrt(dot(y, y, width) / (double)width + 1e-5);
        for (int64_t i = 0; i < width; i++)
            y[i] = f[0][i] * y[i] / deviation + f[1][i];
    }
}

/* The scores are small enough to need no shift. */
static void attend(double *y, const double *qkv, sequence_shape s)
{
    const int64_t w = s.width, d = w / s.heads;
    clear(y, w * s.length);
#pragma omp parallel for if (s.length > 16)
    for (int64_t t = 0; t < s.length; t++) {
        for (int64_t head = 0; head < w; head += d) {
            double total = 0, *out = y + t * w + head;
            for (int64_t seen = 0; seen <= t; seen++) {
                const double *key = qkv + (3 * seen + 1) * w + head, *value = key + w;
                const double share = exp(dot(qkv + 3 * t * w + head, key, d) / sqrt((double)d));
                total += share;
                for (int64_t i = 0; i < d; i++)
                    out[i] += share * value[i];
            }
            for (int64_t i = 0; i < d; i++)
                out[i] /= total;
        }
    }
}

static double gelu(double x)
{
    return x * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x))) / 2;
}

double gpt_loss(sequence_shape s, double *const *p, const double *tokens)
{
    const int64_t w = s.width, n = s.length;
    double *x = allocate(6 * w * n, sizeof *x);
    if (!x)
        return NAN;
    double *y = x + w * n, *wide = y + w * n, loss = 0;
    for (int64_t k = 0; k < w * n; k++)
        x[k] = p[WORDS][(int64_t)tokens[k / w] * w + k % w] + p[PLACES][k];
    for (int64_t l = 0; l < s.layers; l++) {
        double *const *block = p + FIRST_BLOCK + l * PER_BLOCK;
        normalise(y, block + NORM1, x, w, n);
        clear(wide, 3 * w * n);
        add_affine(wide, block + QKV, y, 3 * w, w, n);
        attend(y, wide, s);
        add_affine(x, block + OUT, y, w, w, n);
        normalise(y, block + NORM2, x, w, n);
        clear(wide, 4 * w * n);
        add_affine(wide, block + UP, y, 4 * w, w, n);
        for (int64_t k = 0; k < 4 * w * n; k++)
            wide[k] = gelu(wide[k]);
        add_affine(x, block + DOWN, wide, w, 4 * w, n);
    }
    normalise(y, p + LAST_NORM, x, w, n);
    for (int64_t t = 0; t < n; t++) {
        double total = 0;
        for (int64_t word = 0; word < GPT_WORDS; word++)
            total += exp(dot(p[WORDS] + word * w, y + t * w, w));
        loss += log(total) - dot(p[WORDS] + (int64_t)tokens[t + 1] * w, y + t * w, w);
    }
    free(x);
    return loss / (double)n;
}

/* ---- Decoding ------------------------------------------------------------------------------- */

/* y += W' x + b */
static void add_projection(double *y, const readable *f, const double *x)
{
    double *weights = read_all(&f[0]), *bias = read_all(&f[1]);
    for (int64_t i = 0; weights && bias && i < f->cols; i++)
        y[i] += dot(weights + i * f->rows, x, f->rows) + bias[i];
    free(weights), free(bias);
}

static void normalise_one(double *y, const readable *f, const double *x)
{
    double *both[] = {read_all(&f[0]), read_all(&f[1])};
    if (both[0] && both[1])
        normalise(y, both, x, f->rows, 1);
    free(both[0]), free(both[1]);
}

void decode_block(double *x, sequence_shape s, const readable p[PER_BLOCK], const readable *cache)
{
    const int64_t w = s.width, last = s.length - 1;
    double *qkv = read_window(cache, (window){0, 0, 3 * w, s.length});
    double *y = allocate((s.length + 4) * w, sizeof *y);
    if (qkv && y) {
        double *wide = y + s.length * w;
        normalise_one(y, p + NORM1, x);
        clear(qkv + 3 * w * last, 3 * w);
        add_projection(qkv + 3 * w * last, p + QKV, y);
        attend(y, qkv, s);
        add_projection(x, p + OUT, y + w * last);
        normalise_one(y, p + NORM2, x);
        add_projection(wide, p + UP, y);
        for (int64_t k = 0; k < 4 * w; k++)
            wide[k] = gelu(wide[k]);
        add_projection(x, p + DOWN, wide);
    }
    free(qkv), free(y);
}

void check_logits(const double *x, const readable norm[2], const readable *words,
                  const readable *logits, double tolerance)
{
    const int64_t w = words->rows;
    double *y = allocate(w, sizeof *y), *table = read_all(words), *got = read_all(logits);
    double errors = 0, squares = 0;
    if (y)
        normalise_one(y, norm, x);
    for (int64_t word = 0; !failure() && y && table && got && word < words->cols; word++) {
        const double wanted = dot(table + word * w, y, w);
        errors += (got[word] - wanted) * (got[word] - wanted);
        squares += wanted * wanted;
    }
    if (!(sqrt(errors / squares) <= tolerance))
        note_failure("wrong result: the logits' relative error is %.2g", sqrt(errors / squares));
    free(y), free(table), free(got);
}

/* ---- The LSTM ------------------------------------------------------------------------------- */

static double sigmoid(double x) { return 1 / (1 + exp(-x)); }

double lstm_loss(sequence_shape s, double *const *p, const double *inputs)
{
    const int64_t w = s.width;
    double *h = allocate(6 * w, sizeof *h);
    if (!h)
        return NAN;
    double *c = h + w, *z = c + w, loss = 0;
    for (int64_t t = 0; t < s.length; t++) {
        clear(z, 4 * w);
        add_affine(z, p + FROM_INPUT, inputs + t * s.inputs, 4 * w, s.inputs, 1);
        add_affine(z, p + FROM_STATE, h, 4 * w, w, 1);
        for (int64_t i = 0; i < w; i++) {
            c[i] = sigmoid(z[w + i]) * c[i] + sigmoid(z[i]) * tanh(z[2 * w + i]);
            h[i] = sigmoid(z[3 * w + i]) * tanh(c[i]);
        }
        loss += dot(h, h, w);
    }
    free(h);
    return loss / (double)(w * s.length);
}

/* ---- The check ------------------------------------------------------------------------------ */

static const double nudge = 1e-9;

/* Checks the step against the probe's gradient, and returns that gradient's slope along a random
 * direction, in which `ahead` and `behind` lie. The direction's length makes the slope about 1, so
 * that each matrix counts as much as any other. */
static double follow(const adam_parameter *p, double **ahead, double **behind, uint64_t *random)
{
    double *w = *ahead = read_all(&p->first), *stepped = *behind = read_all(&p->stepped);
    double *g = read_all(&p->probed), slope = 0;
    const int64_t size = w && stepped && g ? p->first.rows * p->first.cols : 0;
    for (int64_t k = 0; k < size; k++) {
        const double share = (w[k] - g[k]) / PROBE_RATE;
        g[k] = PROBE_SOFTNESS * share / (1 - fabs(share));
        const double wanted = w[k] - ADAM_RATE * g[k] / (fabs(g[k]) + ADAM_SOFTNESS);
        if (!(fabs(stepped[k] - wanted) <= 0.01 * ADAM_RATE))
            note_failure("wrong result: Adam gave a weight of %.9g, not %.9g", stepped[k], wanted);
    }
    const double norm = sqrt(dot(g, g, size));
    for (int64_t k = 0; k < size; k++) {
        *random = *random * 6364136223846793005u + 1442695040888963407u;
        const double direction = (*random >> 63 ? 1 : -1) / (norm > 0 ? norm : 1e-3);
        slope += g[k] * direction;
        (*behind)[k] = w[k] - nudge * direction;
        (*ahead)[k] += nudge * direction;
    }
    free(g);
    return slope;
}

void check_adam_step(sequence_loss *loss, sequence_shape shape, const adam_parameter *parameters,
                     int count, const readable *batch)
{
    double **ahead = allocate(2 * (int64_t)count, sizeof *ahead);
    if (!ahead)
        return;
    double **behind = ahead + count, slope = 0, wanted = 0, shares[2] = {0};
    uint64_t random = 1;
    for (int p = 0; p < count; p++)
        slope += follow(&parameters[p], &ahead[p], &behind[p], &random);
    for (int64_t j = 0; j < batch->cols; j++)
        shares[repeated_sequence(j)] += 1 / (double)batch->cols;
    for (int j = 0; j < 2 && shares[j] > 0 && !failure(); j++) {
        double *sample = read_window(batch, (window){0, j, batch->rows, 1});
        if (sample)
            wanted += shares[j] * (loss(shape, ahead, sample) - loss(shape, behind, sample)) /
                      (2 * nudge);
        free(sample);
    }
    if (!(fabs(slope - wanted) <= 1e-3))
        note_failure("wrong result: the gradient has a slope of %.9g, but plain loops give %.9g",
                     slope, wanted);
    for (int p = 0; p < 2 * count; p++)
        free(ahead[p]);
    free(ahead);
}
