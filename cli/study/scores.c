#include "study.h"

static const char no_class[] = "(other)";

/* ---- One number ----------------------------------------------------------------------------- */

void cli_print_device(void) { printf("device: %s\n", lm_get_device() == LM_GPU ? "gpu" : "cpu"); }

void cli_print_sizes(int64_t samples, int64_t inputs)
{
    cli_print_device();
    printf("samples: %" PRId64 "\ninputs: %" PRId64 "\n", samples, inputs);
}

static const char *measure(const lm_scores *s) { return s->classified ? "accuracy" : "mse"; }

static void print_value(const char *name, const lm_scores *s, const char *ending, double value)
{
    printf(s->classified ? "%s_%s%s: %.6f\n" : "%s_%s%s: %.6g\n", name, measure(s), ending, value);
}

bool cli_print_score(const char *name, const lm_scores *s)
{
    if (!isfinite(s->score))
        return !lm_raise(LM_ERR_DIVERGED, "%s_%s could not be computed as a finite number", name,
                         measure(s));
    print_value(name, s, "", s->score);
    return true;
}

bool cli_print_fold_scores(const lm_validation *v)
{
    for (int64_t fold = 0; fold < v->done; fold++)
        print_value(cli_format("fold_%" PRId64, fold + 1), &v->all, "", lm_get(v->each, 0, fold));
    const double squares = lm_value(lm_sum(lm_square(lm_sub(v->each, lm_mean(v->each)))));
    print_value("fold", &v->all, "_deviation", sqrt(squares / (double)(v->done - 1)));
    return cli_print_score("cv", &v->all);
}

/* ---- Tables --------------------------------------------------------------------------------- */

static int wider(int a, int b) { return a > b ? a : b; }

/* In characters, not in bytes. */
static int width_of(const char *text)
{
    int width = 0;
    for (; *text; text++)
        width += (*text & 0xC0) != 0x80;
    return width;
}

static int widest_name(const lm_classes *classes, int width)
{
    for (int64_t k = 0; k < lm_classes_count(classes); k++)
        width = wider(width, width_of(lm_classes_name(classes, k)));
    return width;
}

/* A cell, to the left if the width is negative. A name cannot break the line or steer a terminal.
 */
static void print_text(const char *text, int width)
{
    const int padding = wider(abs(width) - width_of(text), 0);
    printf("  %*s", width > 0 ? padding : 0, "");
    for (; *text; text++)
        putchar((unsigned char)*text < ' ' ? ' ' : *text);
    printf("%*s", width < 0 ? padding : 0, "");
}

static void print_share(double share, int width)
{
    if (isnan(share))
        print_text("-", width);
    else
        printf("  %*.4f", width, share);
}

const char *cli_class_name(const lm_classes *classes, int64_t index)
{
    return index >= 0 && index < lm_classes_count(classes) ? lm_classes_name(classes, index)
                                                           : no_class;
}

static double largest_count(lm_mat counts)
{
    double largest = 0;
    for (int64_t j = 0; j < lm_cols(counts); j++)
        for (int64_t i = 0; i < lm_rows(counts); i++)
            largest = fmax(largest, lm_get(counts, i, j));
    return largest;
}

static void print_confusion(const char *name, const lm_classes *classes, lm_mat confusion,
                            bool shares)
{
    const int64_t n = lm_classes_count(classes);
    const bool has_others = largest_count(lm_row(confusion, n)) > 0;
    const int digits = snprintf(NULL, 0, "%.0f", largest_count(confusion));
    const int first = -widest_name(classes, width_of(has_others ? no_class : "class"));

    printf("\n%s_confusion: a row for each true class, and a column for each predicted one\n",
           name);
    print_text("class", first);
    for (int64_t j = 0; j < n; j++)
        print_text(cli_class_name(classes, j), digits);
    puts(shares ? "  recall  precision" : "");
    for (int64_t i = 0; i < n + has_others; i++) {
        print_text(cli_class_name(classes, i), first);
        for (int64_t j = 0; j < n; j++)
            printf("  %*.0f", wider(digits, width_of(cli_class_name(classes, j))),
                   lm_get(confusion, i, j));
        if (shares) {
            print_share(i < n ? lm_recall(confusion, i) : 0, 6);
            print_share(i < n ? lm_precision(confusion, i) : (double)NAN, 9);
        }
        putchar('\n');
    }
}

void cli_print_confusion(const char *name, const lm_prepared *data, lm_mat outcomes)
{
    const lm_mat confusion = lm_confusion(data->labels, outcomes, lm_classes_count(data->classes));
    print_confusion(name, data->classes, cli_mat(confusion), true);
}

void cli_print_map_accuracy(const char *name, const lm_classes *classes, lm_mat confusion)
{
    print_confusion(name, classes, confusion, false);
    const int first = -widest_name(classes, width_of("class"));
    printf("\n%s_by_class: each accuracy, and the error that is the rest of it\n", name);
    print_text("class", first);
    puts("     pixels  user's  commission  producer's  omission");
    for (int64_t k = 0; k < lm_classes_count(classes); k++) {
        const double users = lm_precision(confusion, k), producers = lm_recall(confusion, k);
        print_text(cli_class_name(classes, k), first);
        printf("  %9.0f", lm_value(lm_sum(lm_row(confusion, k))));
        print_share(users, 6);
        print_share(1 - users, 10);
        print_share(producers, 10);
        print_share(1 - producers, 8);
        putchar('\n');
    }
}

typedef struct {
    double samples, right;
} tally;

static void print_tally(const char *class, int width, bool seen, tally t)
{
    print_text(class, width);
    printf("  %-4s  %9.0f  %9.0f", seen ? "yes" : "no", t.samples, t.right);
    print_share(t.right / t.samples, 6);
    putchar('\n');
}

void cli_print_by_label(const char *name, const lm_prepared *data, lm_mat outcomes,
                        const lm_examples *training)
{
    const lm_classes *classes = data->classes;
    const lm_classes *trained = cli_got(lm_examples_classes(training, NULL));
    const lm_classes *labels = cli_got(lm_examples_classes(data->examples, NULL));
    LM_AUTO const lm_mat indices = cli_mat(lm_examples_labels(data->examples, labels));
    const lm_expr both = lm_vcat(lm_ones(1, lm_cols(outcomes)), lm_eq(outcomes, data->labels));
    const double *counts = cli_values(lm_sum_cols_by(both, indices, lm_classes_count(labels)));
    static const char figures[] = "  seen    samples      right  recall";
    const int64_t n = lm_classes_count(classes);
    tally(*totals)[2] = cli_allocate(n + 1, sizeof *totals); /* unseen and seen; no class is last */
    const int first = -widest_name(labels, 5), second = -widest_name(classes, width_of(no_class));

    printf("\n%s_by_label: each label, and whether training had it\n", name);
    print_text("label", first);
    print_text("class", second);
    puts(figures);
    for (int64_t k = 0; k < lm_classes_count(labels); k++) {
        const char *label = lm_classes_name(labels, k);
        const int64_t class = lm_classes_find(classes, label);
        const bool seen = lm_classes_find(trained, label) >= 0;
        const tally t = {counts[2 * k], counts[2 * k + 1]};
        print_text(label, first);
        print_tally(cli_class_name(classes, class), second, seen, t);
        totals[class < 0 ? n : class][seen].samples += t.samples;
        totals[class < 0 ? n : class][seen].right += t.right;
    }

    printf("\n%s_by_seen: each class's labels that training had, and the rest\n", name);
    print_text("class", second);
    puts(figures);
    for (int64_t class = 0; class <= n; class ++)
        for (int seen = 1; seen >= 0; seen--)
            if (totals[class][seen].samples > 0)
                print_tally(cli_class_name(classes, class), second, seen, totals[class][seen]);
}
