/* An artificial immune system tells attacks from normal traffic in a table whose last column is the
 * label. Rows are coded as bits, as for a deep belief net. A detector is a string of bits, which
 * fires on the rows within a Hamming distance of it. Rows and detectors are columns.
 *
 *   immune kddcup.data_10_percent.gz corrected.gz normal. [SEED] */
#include <lazymat/examples.h>

#include <stdlib.h>

enum { DETECTORS = 64, CLONES = 4, GENERATIONS = 1000, ROWS_PER_LABEL = 5000 };

typedef struct {
    lm_mat X;      /* bits x rows */
    lm_mat attack; /* 1 x rows: 1, or 0 if it is normal */
} traffic;

/* detectors x rows: |d - x| = sum d + (1 - 2 d) . x */
static lm_expr hamming(lm_mat D, lm_mat X)
{
    return lm_add(lm_matmul(lm_transpose(lm_sub(1, lm_mul(2, D))), X),
                  lm_transpose(lm_colwise_sum(D)));
}

static lm_expr fires(lm_mat D, double radius, lm_mat X) { return lm_le(hamming(D, X), radius); }

static lm_expr random_bits(lm_rng *rng, int64_t bits)
{
    return lm_lt(lm_uniform(rng, bits, DETECTORS), 0.5);
}

/* Which detector each clone comes from. */
static lm_expr parent(void)
{
    return lm_floor(lm_div(lm_col_index(1, (int64_t)DETECTORS * CLONES), CLONES));
}

/* A clone has `flips` of its bits changed, on average. Each detector's last clone is a true copy.
 */
static void make_clones(lm_mat C, lm_mat D, lm_expr flips, lm_rng *rng)
{
    const int64_t bits = lm_rows(D);
    lm_expr mutations = lm_lt(lm_uniform(rng, bits, lm_cols(C)), lm_div(flips, bits));
    lm_assign(C, lm_ne(lm_take_cols(D, parent()), mutations));
    lm_assign(lm_slice(C, 0, CLONES - 1, bits, DETECTORS, 1, CLONES), D);
}

/* The fittest of each detector's clones takes its place. */
static void select_fittest(lm_mat D, lm_mat C, lm_expr fitness)
{
    lm_expr best = lm_colwise_argmax(lm_reshape(fitness, CLONES, DETECTORS));
    lm_assign(D, lm_take_cols(C, lm_add(lm_mul(CLONES, lm_col_index(1, DETECTORS)), best)));
}

static void report(const char *mode, traffic test, lm_expr alarms)
{
    lm_mat right = lm_eval(lm_eq(alarms, test.attack));
    lm_expr normal = lm_sub(1, test.attack);
    printf("%s_normal: %.4f\n", mode, lm_value(lm_div(lm_dot(right, normal), lm_sum(normal))));
    printf("%s_attacks: %.4f\n", mode,
           lm_value(lm_div(lm_dot(right, test.attack), lm_sum(test.attack))));
    lm_free(right);
}

/* ---- Detectors of attacks alone: any that fires raises the alarm ---------------------------- */

/* A near miss counts, for later normal rows will differ a little from these. */
enum { MARGIN = 3 };

static lm_expr fires_on_normal(lm_expr distance, double radius, traffic t)
{
    return lm_rowwise_max(lm_gt(lm_le(distance, radius + MARGIN), t.attack));
}

static void negative_selection(lm_mat D, lm_mat C, traffic train, traffic test, lm_rng *rng)
{
    /* Random detectors replace those that fire on a normal row, as the radius shrinks. */
    double radius = (double)lm_rows(D) / 2;
    lm_assign(D, random_bits(rng, lm_rows(D)));
    while (lm_value(lm_max(fires_on_normal(hamming(D, train.X), radius, train))) > 0) {
        lm_expr dies = lm_transpose(fires_on_normal(hamming(D, train.X), radius, train));
        lm_assign(D, lm_where(dies, random_bits(rng, lm_rows(D)), D));
        radius -= 0.5;
    }

    /* They mature towards the attacks that few others detect, and never come to fire on normal. */
    for (int generation = 0; generation < GENERATIONS; generation++) {
        make_clones(C, D, lm_operand(3), rng);
        lm_expr need = lm_div(train.attack, lm_add(1, lm_colwise_sum(fires(D, radius, train.X))));
        lm_expr distance = hamming(C, train.X);
        lm_expr affinity =
            lm_rowwise_sum(lm_mul(need, lm_sigmoid(lm_mul(0.5, lm_sub(radius, distance)))));
        select_fittest(D, C, lm_where(fires_on_normal(distance, radius, train), -1, affinity));
    }
    report("negative_selection", test, lm_colwise_max(fires(D, radius, test.X)));
}

/* ---- Detectors of both classes: those that fire vote ---------------------------------------- */

/* The second half of `count` detectors are for attacks. */
static lm_expr is_for_attacks(int64_t count) { return lm_ge(lm_row_index(count, 1), count / 2); }

/* A detector should fire on its own class and on no other. Both classes weigh the same. */
static lm_expr errors(lm_mat D, double radius, traffic t)
{
    lm_expr normal = lm_sub(1, t.attack);
    lm_expr weight = lm_where(t.attack, lm_div(0.5, lm_sum(t.attack)), lm_div(0.5, lm_sum(normal)));
    lm_expr says_attack = lm_eq(fires(D, radius, t.X), is_for_attacks(lm_cols(D)));
    return lm_rowwise_sum(lm_mul(weight, lm_ne(says_attack, t.attack)));
}

static void both_classes(lm_mat D, lm_mat C, traffic train, traffic test, lm_rng *rng)
{
    const double radius = (double)lm_rows(D) / 2;
    lm_assign(D, random_bits(rng, lm_rows(D)));
    for (int generation = 0; generation < GENERATIONS; generation++) {
        lm_expr error = lm_transpose(errors(D, radius, train));
        make_clones(C, D, lm_mul(40, lm_take_cols(error, parent())), rng);
        select_fittest(D, C, lm_neg(errors(C, radius, train)));
    }
    lm_expr votes = lm_mul(fires(D, radius, test.X), lm_where(is_for_attacks(DETECTORS), 1, -1));
    report("both_classes", test, lm_gt(lm_colwise_sum(votes), 0));
}

/* ---- The data ------------------------------------------------------------------------------- */

static traffic coded(const lm_preprocessing *coding, const lm_examples *rows, const char *normal)
{
    lm_classes *known = lm_classes_new(&normal, 1);
    lm_mat X = lm_preprocessing_apply(coding, rows), labels = lm_examples_labels(rows, known);
    lm_mat attack = lm_eval(lm_cast(lm_ne(labels, 0), LM_F32));
    const double share = lm_value(lm_mean(attack));
    if (share == 0 || share == 1)
        lm_raise(LM_ERR_ARGUMENT, "a table needs rows labelled \"%s\", and others", normal);
    lm_free(labels);
    lm_classes_free(known);
    return (traffic){X, attack};
}

static void stop(lm_status status, const char *message, void *context)
{
    (void)status, (void)context;
    fprintf(stderr, "immune: %s\n", message);
    _Exit(1);
}

int main(int argc, char **argv)
{
    if (argc < 4 || argc > 5) {
        fputs("usage: immune TRAINING_TABLE TEST_TABLE NORMAL_LABEL [SEED]\n", stderr);
        return 2;
    }
    lm_on_error(stop, NULL);
    const uint64_t seed = argc > 4 ? strtoull(argv[4], NULL, 10) : 0;
    const lm_coding_options thermometers = lm_coding_defaults();
    lm_examples *all = lm_examples_read(argv[1], NULL),
                *distinct = lm_examples_drop_duplicates(all);
    lm_examples *rows = lm_examples_cap_per_label(distinct, ROWS_PER_LABEL, seed);
    lm_preprocessing *coding = lm_preprocessing_learn(rows, &thermometers);
    lm_examples *test_rows = lm_preprocessing_read(coding, argv[2], NULL);
    const traffic train = coded(coding, rows, argv[3]), test = coded(coding, test_rows, argv[3]);

    lm_rng *rng = lm_rng_new(seed);
    lm_mat D = lm_new(LM_F32, lm_rows(train.X), DETECTORS);
    lm_mat C = lm_new(LM_F32, lm_rows(train.X), (int64_t)DETECTORS * CLONES);
    printf("bits: %lld\ntest_rows: %lld\n", (long long)lm_rows(D), (long long)lm_cols(test.X));
    negative_selection(D, C, train, test, rng);
    both_classes(D, C, train, test, rng);

    lm_free(C), lm_free(D), lm_rng_free(rng);
    lm_free(test.X), lm_free(test.attack), lm_free(train.X), lm_free(train.attack);
    lm_examples_free(test_rows), lm_examples_free(rows), lm_examples_free(distinct);
    lm_examples_free(all), lm_preprocessing_free(coding);
    return 0;
}
