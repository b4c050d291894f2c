/* Loops of plain statements, which a GPU queues, fuses and runs as graphs. The CPU runs each
 * statement at once, and so is the reference; all values are small whole numbers, and exact. */
#include <pthread.h>

#include "tests/conformance/support/suite.h"

enum { MATRICES = 4, MOST_ACTIONS = 12, ROUNDS = 96 };

/* ---- Random programs ------------------------------------------------------------------------ */

typedef enum {
    POINTWISE,
    STENCIL_IN_PLACE,
    STENCIL_ACROSS,
    COPY_EDGE,
    SET_EDGE,
    WHOLE_OVERLAP,
    MOVING_COLUMNS,
    SCATTERED_ROWS,
    PRODUCT,
    COLUMN_SUMS,
    DRAW,
    SEVERAL_TARGETS,
    TAKE,
    SWAP,
    REPLACE,
    /* These come only in some rounds. */
    READ,
    WRITE,
    BAD_INDEX,
    BAD_SHAPE,
    SQUEEZE,
    RESEED,
    KINDS
} action_kind;

typedef struct {
    action_kind kind;
    int to, from, choice, every;
} action;

typedef struct {
    action actions[MOST_ACTIONS];
    int count;
    int64_t rows, cols;
} program;

/* What a run has, and a digest of all that it has seen through the API. */
typedef struct {
    const program *program;
    lm_mat m[MATRICES];
    lm_rng *rng;
    uint64_t seen;
} run;

static void see(run *r, double value) { r->seen = r->seen * 1000003 + (uint64_t)(int64_t)value; }

static lm_expr small(lm_expr x) { return lm_mod(x, 17); }

static lm_mat inner(lm_mat m, int down, int right)
{
    return lm_block(m, 1 + down, 1 + right, lm_rows(m) - 2, lm_cols(m) - 2);
}

static lm_expr neighbours(lm_mat m)
{
    return lm_add(inner(m, -1, 0), lm_mul(2, inner(m, 1, 0)), lm_mul(3, inner(m, 0, -1)),
                  lm_mul(5, inner(m, 0, 1)));
}

/* Line `depth` from one of the four sides, whole or without its ends. */
static lm_mat edge(lm_mat m, int side, int64_t depth)
{
    const lm_mat seen = side & 1 ? lm_transpose(m) : m;
    const int64_t trim = side >> 2 & 1, col = side & 2 ? lm_cols(seen) - 1 - depth : depth;
    const lm_mat line = lm_block(seen, trim, col, lm_rows(seen) - 2 * trim, 1);
    return side & 1 ? lm_transpose(line) : line;
}

static lm_status compute(run *r, const action *a, int round)
{
    const lm_mat to = r->m[a->to], from = r->m[a->from];
    const lm_mat other = r->m[(a->to + 1) % MATRICES];
    const int64_t rows = lm_rows(to), cols = lm_cols(to);
    const double number = a->choice & 8 ? round % 5 : 3;
    switch (a->kind) {
    case POINTWISE:
        return lm_assign(to, small(lm_add(lm_mul(number, to), from, 1)));
    case STENCIL_IN_PLACE:
        return lm_assign(inner(to, 0, 0), small(lm_add(neighbours(to), inner(from, 0, 0))));
    case STENCIL_ACROSS:
        return lm_assign(inner(to, 0, 0), small(lm_add(neighbours(other), number)));
    case COPY_EDGE:
        return lm_assign(edge(to, a->choice, 0), edge(to, a->choice ^ (a->choice & 8) >> 2, 1));
    case SET_EDGE:
        return lm_assign(edge(to, a->choice, 0), number);
    case WHOLE_OVERLAP:
        return lm_assign(to,
                         small(lm_add(to, lm_col(to, round % cols), lm_row(from, round % rows))));
    case MOVING_COLUMNS:
        return lm_assign(lm_col(to, round % cols),
                         small(lm_add(lm_col(from, (round + a->choice) % cols), round)));
    case SCATTERED_ROWS:
        return lm_assign(lm_row(to, round * round / (1 + a->choice) % rows),
                         small(lm_add(lm_row(from, round * 7 % 11 % rows), 1)));
    case PRODUCT:
        assert_ok(
            lm_add_assign(to, lm_mul(number, lm_matmul(from, lm_block(other, 0, 0, cols, cols)))));
        return lm_assign(to, small(lm_operand(to)));
    case COLUMN_SUMS:
        return lm_assign(to, small(lm_add(to, lm_colwise_sum(from))));
    case DRAW:
        return lm_assign(to,
                         small(lm_add(to, lm_floor(lm_mul(4, lm_uniform(r->rng, rows, cols))))));
    case SEVERAL_TARGETS:
        return lm_assign_all(
            2, (lm_mat[]){to, other},
            (lm_expr[]){lm_operand(other), small(lm_add(to, lm_roll(from, 1, 0)))});
    default:
        return lm_assign(to, lm_take_cols(from, lm_mod(lm_row(other, 0), cols)));
    }
}

static void meet_bad_index(run *r, const action *a)
{
    LM_AUTO const lm_mat taken = lm_new(precision, r->program->rows, r->program->cols);
    lm_status status =
        lm_assign(taken, lm_take_cols(r->m[a->from], lm_sub(lm_row(r->m[a->to], 0), 99)));
    assert_ok(lm_assign(r->m[a->to], small(lm_add(r->m[a->to], 1))));
    assert_fails(synced(status), LM_ERR_INDEX, "lm_take_cols");
}

static void act(run *r, const action *a, int round)
{
    const lm_mat to = r->m[a->to], from = r->m[a->from];
    switch (a->kind) {
    case SWAP:
        r->m[a->to] = from, r->m[a->from] = to;
        break;
    case REPLACE:
        r->m[a->to] = lm_eval(small(lm_add(to, from, 2)));
        assert_ok(lm_free(to));
        assert_fails(lm_assign(from, to), LM_ERR_STALE, "freed");
        break;
    case READ:
        see(r, a->choice & 1 ? lm_get(to, 1, 1) : lm_value(lm_sum(to)));
        break;
    case WRITE:
        assert_ok(lm_set(to, round % lm_rows(to), 1, round % 13));
        break;
    case BAD_INDEX:
        meet_bad_index(r, a);
        break;
    case BAD_SHAPE:
        assert_fails(lm_assign(to, inner(from, 0, 0)), LM_ERR_SHAPE, "does not fit");
        break;
    case SQUEEZE: /* this leaves room for one step's matrices, and not for all */
        if (lm_get_device() == LM_GPU)
            assert_ok(lm_set_memory_limit(
                round / a->every % 2 ? 0 : 5 * lm_get_stats().peak_bytes / 6 + 65536));
        break;
    case RESEED:
        assert_ok(lm_rng_set_state(r->rng, (lm_rng_state){7, (uint64_t)round % 3}));
        break;
    default:
        assert_ok(compute(r, a, round));
    }
}

static program random_program(void)
{
    static const int64_t sizes[][2] = {{9, 7}, {16, 16}, {70, 14}};
    const int64_t *size = sizes[random_below(COUNT(sizes))];
    program p = {.count = 1 + (int)random_below(MOST_ACTIONS), .rows = size[0], .cols = size[1]};
    for (action *a = p.actions; a < p.actions + p.count; a++) {
        const bool adds_edge = a > p.actions && a[-1].kind <= SET_EDGE && random_below(3);
        a->kind = (action_kind)(adds_edge ? COPY_EDGE + random_below(2) : random_below(KINDS));
        a->to = adds_edge ? a[-1].to : (int)random_below(MATRICES);
        a->from = (int)random_below(MATRICES);
        a->choice = (int)random_below(16);
        a->every = a->kind < READ ? 1 : 1 + (int)random_below(24);
    }
    return p;
}

static uint64_t outcome_on(lm_device device, const program *p)
{
    assert_ok(lm_set_device(device));
    run r = {.program = p, .rng = lm_rng_new(1)};
    for (int m = 0; m < MATRICES; m++)
        r.m[m] =
            lm_eval(lm_cast(lm_floor(lm_mul(17, lm_uniform(r.rng, p->rows, p->cols))), precision));
    for (int round = 0; round < ROUNDS; round++)
        for (const action *a = p->actions; a < p->actions + p->count; a++)
            if (round % a->every == 0)
                act(&r, a, round);
    for (int m = 0; m < MATRICES; m++) {
        const double *values = values_of(r.m[m]);
        for (int64_t k = 0; k < p->rows * p->cols; k++)
            see(&r, values[k]);
        assert_ok(lm_free(r.m[m]));
    }
    lm_rng_free(r.rng);
    assert_ok(lm_set_memory_limit(0));
    return r.seen;
}

TEST(random_loops_give_what_their_statements_give_one_by_one)
{
    const char *wanted = getenv("LAZYMAT_TEST_LOOPS");
    const long count = wanted ? strtol(wanted, NULL, 10) : on_real_gpu() ? 12 : 60;
    skip_without_gpu();
    lm_reset_stats();
    for (long k = 0; k < count; k++) {
        seed_test_data((uint64_t)(2 * k) + (precision == LM_F64));
        set_context("program %ld", k);
        const program p = random_program();
        assert_int_equal(outcome_on(LM_CPU, &p), outcome_on(LM_GPU, &p));
        release_kept();
    }
    assert_true(lm_get_stats().graph_builds >= (uint64_t)count / 2);
}

/* ---- What it saves -------------------------------------------------------------------------- */

/* The counters of a loop once it has settled. */
static lm_stats settled(void (*step)(const lm_mat *m, int k), const lm_mat *m, int steps)
{
    for (int pass = 0; pass < 6; pass++) {
        lm_reset_stats();
        for (int k = 0; k < steps; k++)
            step(m, k);
        assert_ok(lm_sync());
    }
    const lm_stats stats = lm_get_stats();
    assert_int_equal(stats.graph_builds + stats.compiles + stats.plans, 0);
    assert_int_equal(stats.uploads + stats.downloads, 0);
    return stats;
}

static void iterate_pointwise(const lm_mat *m, int k)
{
    assert_ok(lm_add_assign(m[0], k));
    assert_ok(lm_assign(m[1], lm_maximum(m[0], m[1])));
}

TEST(steps_of_a_pointwise_iteration_share_kernels)
{
    skip_without_gpu();
    const lm_mat m[] = {zeros(70, 9), zeros(70, 9)};
    assert_in_range(settled(iterate_pointwise, m, 200).kernels, 1, 400 / 6);
    assert_filled(m[1], 6 * 199 * 100);
}

static void relax_with_edges(const lm_mat *m, int k)
{
    assert_ok(lm_assign(inner(m[0], 0, 0), small(neighbours(m[0]))));
    for (int side = 0; side < 3; side++)
        assert_ok(lm_assign(edge(m[0], side, 0), edge(m[0], side, 1)));
    assert_ok(lm_assign(edge(m[0], 3, 0), k));
}

TEST(a_stencil_and_its_edges_are_one_kernel)
{
    skip_without_gpu();
    const lm_mat m = filled(70, 9, 1);
    assert_in_range(settled(relax_with_edges, &m, 200).kernels, 200, 220);
    assert_filled(edge(m, 3, 0), 199);
}

/* Floyd and Warshall's shortest paths. */
static void pass_through(const lm_mat *m, int k)
{
    const int64_t n = lm_rows(m[0]);
    assert_ok(lm_assign(
        m[0], lm_minimum(m[0], lm_add(lm_broadcast(lm_col(m[0], k), n, n), lm_row(m[0], k)))));
}

TEST(a_target_that_overlaps_its_input_is_seldom_copied)
{
    enum { N = 100 };
    skip_without_gpu();
    const lm_mat lengths =
        EVAL(lm_cast(lm_square(lm_sub(lm_row_index(N, N), lm_col_index(N, N))), precision));
    assert_in_range(settled(pass_through, &lengths, N).kernels, N, N + 6);
    assert_elements(lengths, llabs(i - j));
}

static void add_tail(const lm_mat *m, int k)
{
    assert_ok(lm_add_assign(lm_block(m[0], k, 0, lm_rows(m[0]) - k, 1), 1));
}

TEST_IN(LM_F32, a_loop_over_shrinking_views_is_planned_no_more_once_it_has_come_again)
{
    enum { N = 1000 };
    skip_without_gpu();
    const lm_mat x = zeros(N, 1);
    settled(add_tail, &x, N);
    assert_elements(x, 6 * (i + 1));
}

/* ---- Memory and threads --------------------------------------------------------------------- */

TEST(matrices_that_are_freed_while_statements_wait_do_not_pile_up)
{
    skip_without_gpu();
    const lm_mat sum = zeros(512, 512);
    const uint64_t before = lm_get_stats().bytes_in_use;
    lm_reset_stats();
    for (int k = 0; k < 100; k++) {
        LM_AUTO const lm_mat next = lm_eval(lm_add(sum, 1));
        assert_ok(lm_assign(sum, next));
    }
    assert_filled(sum, 100);
    assert_int_equal(lm_get_stats().bytes_in_use, before);
    assert_in_range(lm_get_stats().peak_bytes - before, 0, 20 * MIB);
}

TEST(a_statement_on_the_callers_memory_never_waits)
{
    double values[2] = {0};
    const lm_mat wrapped = kept(lm_wrap(precision, 1, 1, (void *)values, 1, LM_CPU)),
                 one = filled(1, 1, 1);
    for (int k = 1; k <= 20; k++) {
        assert_ok(lm_add_assign(one, 1));
        assert_ok(lm_assign(wrapped, one));
        assert_exactly(load(precision, values, 0), 1 + k);
    }
}

/* As lazymat.hpp does for elements: it maps again after each statement on a GPU. */
TEST_IN(LM_F32, an_address_on_the_host_may_be_kept)
{
    enum { N = 800 };
    const lm_mat m = filled(N, N, 0), sum = filled(N, N, 0);
    lm_mapping first, again;
    assert_ok(lm_map(m, LM_CPU, LM_READ_WRITE, &first) | lm_unmap(m));
    for (int k = 1; k <= 4; k++) {
        *(float *)first.data = (float)k;
        assert_ok(lm_map(m, LM_CPU, LM_READ_WRITE, &again) | lm_unmap(m));
        assert_ok(lm_add_assign(sum, m));
    }
    assert_ok(lm_assign(m, lm_add(lm_transpose(m), 1)));
    assert_ok(lm_map(m, LM_CPU, LM_READ, &again) | lm_unmap(m));
    assert_ptr_equal(again.data, first.data);
    assert_exactly(lm_get(sum, 0, 0), 10);
}

/* This comes before any test that starts a thread. */
TEST_IN(LM_F32, large_maps_share_a_pass_on_the_cpu_too)
{
    enum { ROWS = 1024, COLS = 520 };
    const lm_mat a = filled(ROWS, COLS, 1), b = filled(ROWS, COLS, 2);
    lm_mat c = lm_eval(lm_add(a, 2));
    lm_reset_stats();
    for (int k = 0; k < 5; k++) {
        assert_ok(lm_add_assign(a, c));
        assert_ok(lm_add_assign(b, a));
    }
    assert_ok(lm_free(c));
    if (tested_device() == LM_CPU)
        assert_int_equal(lm_get_stats().kernels, 1);
    assert_ok(lm_add_assign(a, 1));
    assert_ok(lm_set(a, 0, 0, 0));
    assert_ok(lm_add_assign(b, a));
    assert_ok(lm_add_assign(a, lm_col(b, 0)));
    assert_elements(b, i || j ? 69 : 52);
    assert_elements(a, i ? 86 : j ? 69 : 52);
}

TEST_IN(LM_F32, the_cpu_trades_memory_with_a_large_temporary)
{
    enum { N = 200 };
    const lm_mat m = EVAL(lm_cast(lm_broadcast(lm_row_index(N, 1), N, N), LM_F32)),
                 twice = filled(N, N, 0);
    for (int k = 0; k < 3; k++) {
        assert_kernels(tested_device() == LM_CPU ? 1 : 2, lm_assign(m, lm_add(lm_transpose(m), 1)));
        assert_ok(lm_assign(twice, lm_mul(2, m)));
        assert_elements(twice, 2 * ((k % 2 ? i : j) + k + 1));
    }
}

typedef struct {
    lm_mat own, shared;
    bool errs;
    int errors_seen;
} worker;

static void *work(void *context)
{
    worker *w = context;
    LM_AUTO const lm_mat taken = lm_new(LM_F64, 8, 1),
                         index = LM_MATRIX(LM_F64, 1, 1, w->errs ? 8 : 0);
    for (int round = 0; round < 20; round++) {
        lm_status status = LM_OK;
        for (int k = 0; k < 30; k++) {
            lm_add_assign(w->own, 1);
            lm_add_assign(lm_row(w->own, 0), w->shared);
            const lm_status own = lm_assign(taken, lm_take_cols(w->own, index));
            status = status ? status : own;
        }
        w->errors_seen += (lm_sync() | status) != LM_OK;
    }
    return NULL;
}

TEST_IN(LM_F64, threads_share_the_queue_and_keep_their_own_errors)
{
    worker workers[3];
    pthread_t threads[COUNT(workers)];
    const lm_mat shared = filled(1, 8, 2);
    for (int t = 0; t < COUNT(workers); t++) {
        workers[t] = (worker){zeros(8, 8), shared, t == 1, 0};
        assert_int_equal(pthread_create(&threads[t], NULL, work, &workers[t]), 0);
    }
    for (int t = 0; t < COUNT(workers); t++)
        pthread_join(threads[t], NULL);
    for (int t = 0; t < COUNT(workers); t++) {
        assert_int_equal(workers[t].errors_seen, t == 1 ? 20 : 0);
        assert_elements(workers[t].own, i == 0 ? 1800 : 600);
    }
}
