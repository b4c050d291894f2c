/* A step of Adam on a GPT and on an LSTM, each of which is only a loss for lm_objective_new. The
 * job's matrix a is the batch, and b the one that is checked. */
#include "../common/reference_sequences.h"
#include "../workload.h"

#include <lazymat/objective.h>
#include <math.h>
#include <stdlib.h>

enum { MOST_LAYERS = 48, MOST_PARAMETERS = FIRST_BLOCK + MOST_LAYERS * PER_BLOCK };

typedef struct {
    sequence_shape shape;
    sequence_loss *reference;
    lm_loss_function loss;
    lm_objective *objective;
    lm_trainer *trainer;
    int count;
    bool is_plain; /* a step is one plain statement, which needs the next three */
    lm_train_options options;
    int64_t steps;
    lm_mat means[MOST_PARAMETERS], squares[MOST_PARAMETERS];
    lm_mat live[MOST_PARAMETERS], first[MOST_PARAMETERS], stepped[MOST_PARAMETERS];
} model;

/* ---- The losses ----------------------------------------------------------------------------- */

static lm_expr affine(const lm_mat *f, lm_expr x) { return lm_add(lm_matmul(f[0], x), f[1]); }

static lm_expr layer_norm(const lm_mat *f, lm_expr x)
{
    const lm_expr centred = lm_sub(x, lm_colwise_mean(x));
    const lm_expr scale = lm_recip(lm_sqrt(lm_add(lm_colwise_mean(lm_square(centred)), 1e-5)));
    return lm_add(lm_mul(f[0], lm_mul(centred, scale)), f[1]);
}

static lm_expr gelu(lm_expr x)
{
    const lm_expr cubic = lm_add(x, lm_mul(0.044715, lm_mul(x, lm_square(x))));
    return lm_mul(lm_mul(0.5, x), lm_add(1, lm_tanh(lm_mul(sqrt(2 / M_PI), cubic))));
}

static lm_expr attention(lm_expr qkv, sequence_shape s)
{
    const int64_t w = s.width, d = w / s.heads, T = s.length, n = lm_cols(qkv);
    const lm_expr Q = lm_tiles(lm_block(qkv, 0, 0, w, n), d, T);
    const lm_expr K = lm_tiles(lm_block(qkv, w, 0, w, n), d, T);
    const lm_expr V = lm_tiles(lm_block(qkv, 2 * w, 0, w, n), d, T);
    const lm_expr scores = lm_mul(lm_matmul(lm_transpose(K), Q), 1 / sqrt((double)d));
    const lm_expr seen = lm_le(lm_row_index(T, T), lm_col_index(T, T));
    return lm_untile(lm_matmul(V, lm_colwise_softmax(lm_where(seen, scores, -INFINITY))), w, n);
}

static lm_expr gpt(lm_mat tokens, lm_mat targets, lm_rng *rng, void *context)
{
    (void)targets, (void)rng;
    const model *m = context;
    const lm_mat *p = m->live;
    const int64_t w = m->shape.width, T = m->shape.length, B = lm_cols(tokens);
    lm_expr x = lm_take_cols(p[WORDS], lm_reshape(lm_block(tokens, 0, 0, T, B), 1, T * B));
    x = lm_untile(lm_add(lm_tiles(x, w, T), p[PLACES]), w, T * B);
    for (const lm_mat *b = p + FIRST_BLOCK; b < p + m->count; b += PER_BLOCK) {
        const lm_expr mixed = attention(affine(b + QKV, layer_norm(b + NORM1, x)), m->shape);
        x = lm_add(x, affine(b + OUT, mixed));
        x = lm_add(x, affine(b + DOWN, gelu(affine(b + UP, layer_norm(b + NORM2, x)))));
    }
    const lm_expr logits = lm_matmul(lm_transpose(p[WORDS]), layer_norm(p + LAST_NORM, x));
    const lm_expr next = lm_reshape(lm_block(tokens, 1, 0, T, B), 1, T * B);
    return lm_neg(lm_mean(lm_colwise_take(lm_colwise_log_softmax(logits), next)));
}

static lm_expr lstm(lm_mat inputs, lm_mat targets, lm_rng *rng, void *context)
{
    (void)targets, (void)rng;
    const model *m = context;
    const sequence_shape s = m->shape;
    const int64_t w = s.width, B = lm_cols(inputs);
    lm_expr h = lm_zeros(w, B), c = h, sum = lm_operand(0);
    for (int64_t t = 0; t < s.length; t++) {
        const lm_expr x = lm_operand(lm_block(inputs, t * s.inputs, 0, s.inputs, B));
        const lm_expr z = lm_add(affine(m->live + FROM_INPUT, x), affine(m->live + FROM_STATE, h));
        const lm_expr in = lm_sigmoid(lm_block(z, 0, 0, w, B));
        const lm_expr kept = lm_sigmoid(lm_block(z, w, 0, w, B));
        const lm_expr out = lm_sigmoid(lm_block(z, 3 * w, 0, w, B));
        c = lm_add(lm_mul(kept, c), lm_mul(in, lm_tanh(lm_block(z, 2 * w, 0, w, B))));
        h = lm_mul(out, lm_tanh(c));
        sum = lm_add(sum, lm_sum(lm_square(h)));
    }
    return lm_mul(sum, 1 / (double)(w * B * s.length));
}

/* ---- Training ------------------------------------------------------------------------------- */

static void add_parameter(job *run, int64_t rows, int64_t cols, double mean)
{
    model *m = run->state;
    const lm_expr values = lm_add(mean, lm_mul(0.02, lm_normal(run->rng, rows, cols)));
    m->live[m->count] = lm_eval(lm_cast(values, LM_F32));
    m->first[m->count] = lm_eval(m->live[m->count]);
    m->count++;
}

/* Its work is a product forward and, but for an LSTM's inputs, two backward. */
static void add_affine(job *run, int64_t outputs, int64_t inputs, int products)
{
    const sequence_shape s = ((model *)run->state)->shape;
    add_parameter(run, outputs, inputs, 0);
    add_parameter(run, outputs, 1, 0);
    run->work += products * 2 * (double)outputs * (double)inputs * (double)(s.length * s.batch);
}

static void add_norm(job *run, int64_t width)
{
    add_parameter(run, width, 1, 1);
    add_parameter(run, width, 1, 0);
}

/* Adam as a user writes it, with the graph and its gradients built again for each step. */
static void take_plain_step(job *run)
{
    model *m = run->state;
    const lm_train_options *o = &m->options;
    const double t = (double)++m->steps;
    const double rate = o->rate * sqrt(1 - pow(o->beta2, t)) / (1 - pow(o->momentum, t));
    const lm_expr loss = m->loss(run->a, LM_NONE, NULL, m);
    lm_mat targets[3 * MOST_PARAMETERS];
    lm_expr values[3 * MOST_PARAMETERS];
    int n = 0;
    for (int p = 0; p < m->count; p++) {
        const lm_expr g = lm_grad(loss, m->live[p]);
        const lm_expr mean = lm_add(lm_mul(o->momentum, m->means[p]), lm_mul(1 - o->momentum, g));
        const lm_expr square =
            lm_add(lm_mul(o->beta2, m->squares[p]), lm_mul(1 - o->beta2, lm_square(g)));
        const lm_expr move = lm_div(lm_mul(rate, mean), lm_add(lm_sqrt(square), o->epsilon));
        targets[n] = m->means[p], values[n++] = mean;
        targets[n] = m->squares[p], values[n++] = square;
        targets[n] = m->live[p], values[n++] = lm_sub(m->live[p], move);
    }
    lm_assign_all(n, targets, values);
}

static void train(job *run)
{
    const model *m = run->state;
    if (m->is_plain)
        take_plain_step(run);
    else
        lm_trainer_step(m->trainer);
}

/* A fresh trainer, and its first step on the batch that is checked. */
static void take_first_step(job *run, double rate, double softness)
{
    model *m = run->state;
    m->options = lm_train_defaults();
    m->options.rate = rate;
    m->options.epsilon = softness * sqrt(1 - m->options.beta2);
    m->steps = 0;
    lm_trainer_free(m->trainer);
    if (!m->is_plain)
        m->trainer = lm_objective_trainer_new(m->objective, run->a, LM_NONE, &m->options);
    for (int p = 0; p < m->count; p++) {
        lm_assign(m->live[p], m->first[p]);
        if (!m->is_plain)
            continue;
        lm_free(m->means[p]), lm_free(m->squares[p]);
        m->means[p] = lm_new(LM_F32, lm_rows(m->live[p]), lm_cols(m->live[p]));
        m->squares[p] = lm_eval(m->means[p]);
    }
    lm_assign(run->a, run->b);
    train(run);
}

static void start_training(job *run, lm_loss_function loss, lm_expr batch)
{
    model *m = run->state;
    const lm_mat timed = lm_eval(batch);
    run->a = lm_eval(timed);
    run->b = lm_eval(timed);
    for (int64_t j = 2; j < lm_cols(timed); j++)
        lm_assign(lm_col(run->b, j), lm_col(timed, repeated_sequence(j)));
    m->loss = loss;
    m->objective = lm_objective_new(loss, m, m->count, m->live);
    take_first_step(run, ADAM_RATE, ADAM_SOFTNESS);
    for (int p = 0; p < m->count; p++)
        m->stepped[p] = lm_eval(m->live[p]);
    lm_assign(run->a, timed);
    lm_free(timed);
}

static bool make_model(job *run, sequence_shape shape, sequence_loss *reference, bool is_plain)
{
    model *m = run->state = allocate(1, sizeof *m);
    if (m) {
        m->shape = shape;
        m->is_plain = is_plain;
        m->reference = reference;
    }
    return m;
}

static void start_gpt(job *run, bool is_plain)
{
    const int64_t *n = run->numbers[0] ? run->numbers : (const int64_t[]){384, 256, 64, 6, 6};
    const sequence_shape s = {n[0], n[1], n[2], .layers = n[3], .heads = n[4]};
    if (s.layers > MOST_LAYERS || s.width % s.heads != 0)
        note_failure("a GPT has at most %d layers, and heads that divide its width", MOST_LAYERS);
    if (failure() || !make_model(run, s, gpt_loss, is_plain))
        return;
    add_parameter(run, s.width, GPT_WORDS, 0);
    add_parameter(run, s.width, s.length, 0);
    add_norm(run, s.width);
    for (int64_t l = 0; l < s.layers; l++) {
        add_norm(run, s.width);
        add_affine(run, 3 * s.width, s.width, 3);
        add_affine(run, s.width, s.width, 3);
        add_norm(run, s.width);
        add_affine(run, 4 * s.width, s.width, 3);
        add_affine(run, s.width, 4 * s.width, 3);
    }
    /* The logits, and attention's two products, of which the mask hides half. */
    run->work += 3 * 2 * (double)s.width * (double)(GPT_WORDS + s.layers * s.length) *
                 (double)(s.length * s.batch);
    const lm_expr u = lm_uniform(run->rng, s.length + 1, s.batch);
    start_training(run, gpt, lm_cast(lm_floor(lm_mul(GPT_WORDS, u)), LM_I32));
}

static void start_lstm(job *run, bool is_plain)
{
    const int64_t *n = run->numbers[0] ? run->numbers : (const int64_t[]){512, 64, 128, 64};
    const sequence_shape s = {n[0], n[1], n[2], .inputs = n[3]};
    if (!make_model(run, s, lstm_loss, is_plain))
        return;
    add_affine(run, 4 * s.width, s.inputs, 2);
    add_affine(run, 4 * s.width, s.width, 3);
    start_training(run, lstm, lm_cast(lm_normal(run->rng, s.inputs * s.length, s.batch), LM_F32));
}

static void prepare_gpt(job *run) { start_gpt(run, false); }
static void prepare_plain_gpt(job *run) { start_gpt(run, true); }
static void prepare_lstm(job *run) { start_lstm(run, false); }
static void prepare_plain_lstm(job *run) { start_lstm(run, true); }

static void verify(job *run)
{
    const model *m = run->state;
    take_first_step(run, PROBE_RATE, PROBE_SOFTNESS);
    adam_parameter *parameters = allocate(m->count, sizeof *parameters);
    for (int p = 0; parameters && p < m->count; p++)
        parameters[p] = (adam_parameter){readable_of(&m->first[p]), readable_of(&m->stepped[p]),
                                         readable_of(&m->live[p])};
    const readable batch = readable_of(&run->b);
    if (!failure())
        check_adam_step(m->reference, m->shape, parameters, m->count, &batch);
    free(parameters);
}

static void release(job *run)
{
    model *m = run->state;
    if (!m)
        return;
    lm_trainer_free(m->trainer);
    lm_objective_free(m->objective);
    for (int p = 0; p < m->count; p++) {
        lm_free(m->live[p]), lm_free(m->first[p]), lm_free(m->stepped[p]);
        lm_free(m->means[p]), lm_free(m->squares[p]);
    }
    free(m);
}

const workload sequence_workloads[] = {
    {"gpt_train", "a step of Adam for a GPT: gpt_train_384_t256_b64_l6_h6", F32_LIMIT, prepare_gpt,
     train, verify, release},
    {"gpt_train_W_tT_bB_lL_hH", "of width W, on B x T tokens, with L layers of H heads", F32_LIMIT,
     prepare_gpt, train, verify, release},
    {"lstm_train", "a step of Adam for an LSTM: lstm_train_512_t64_b128_i64", F32_LIMIT,
     prepare_lstm, train, verify, release},
    {"lstm_train_W_tT_bB_iI", "of W units, on B sequences of T times I inputs", F32_LIMIT,
     prepare_lstm, train, verify, release},
    {"gpt_train_plain", "gpt_train as one plain statement, with nothing recorded", F32_LIMIT,
     prepare_plain_gpt, train, verify, release},
    {"gpt_train_plain_W_tT_bB_lL_hH", "the same at any size", F32_LIMIT, prepare_plain_gpt, train,
     verify, release},
    {"lstm_train_plain", "lstm_train as one plain statement, with nothing recorded", F32_LIMIT,
     prepare_plain_lstm, train, verify, release},
    {"lstm_train_plain_W_tT_bB_iI", "the same at any size", F32_LIMIT, prepare_plain_lstm, train,
     verify, release},
    {0},
};
