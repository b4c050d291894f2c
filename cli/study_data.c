#include "study_data.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "arguments.h"

/* ---- Reading -------------------------------------------------------------------------------- */

static bool is_finite(const lm_examples *examples, const char *path)
{
    const lm_dataset *data = lm_examples_dataset(examples);
    return !data || lm_check_finite(lm_dataset_samples(data), path) == LM_OK;
}

static void compare_divisors(const lm_examples *examples, const char *path,
                             const lm_preprocessing *preprocessing)
{
    const lm_dataset *data = lm_examples_dataset(examples);
    const double divisor = data ? lm_dataset_divisor(data) : 1;
    if (divisor != lm_preprocessing_divisor(preprocessing))
        fprintf(stderr,
                "lazymat: warning: %s holds bytes, which are divided by 255, but %s does not\n",
                divisor > 1 ? path : "the training data", divisor > 1 ? "the training data" : path);
}

static bool is_ascii(const char *text)
{
    while (*text && !(*text & 0x80))
        text++;
    return !*text;
}

/* These bytes begin U+0300 to U+037F, the accents that combine with the letter before them. */
static bool has_loose_accent(const char *text) { return strpbrk(text, "\xcc\xcd"); }

/* A cell's text cannot break the line or steer a terminal. */
static int printable_length(const char *text)
{
    int length = 0;
    while ((unsigned char)text[length] >= ' ')
        length++;
    return length;
}

static bool point_out_unseen(const lm_examples *examples, const char *path,
                             const lm_preprocessing *preprocessing)
{
    int64_t count, row, column;
    const lm_table *table = lm_examples_table(examples);
    if (lm_preprocessing_unseen(preprocessing, examples, &count, &row, &column))
        return false;
    const char *text = count > 0 ? lm_table_text(table, row, column) : "";
    if (*text)
        fprintf(stderr,
                "lazymat: warning: %s: line %" PRId64 ", column %" PRId64 ": training did not have "
                "the category '%.*s'%s, so it counts as none (such cells: %" PRId64 ")\n",
                path, lm_table_line(table, row), column + 1, printable_length(text), text,
                is_ascii(text)           ? ""
                : has_loose_accent(text) ? " with its accents as separate characters (Unicode NFD)"
                                         : " in this Unicode form",
                count);
    return true;
}

lm_examples *cli_read_examples(const char *path, const lm_examples_options *options,
                               const cli_learner *learner, const lm_preprocessing *preprocessing)
{
    if (!learner->descriptors && lm_data_kind_of(path) == LM_DATA_DESCRIPTORS) {
        lm_raise(LM_ERR_FORMAT, "%s: the folder has no PNG, JPEG or TIFF files", path);
        return NULL;
    }
    lm_examples *examples = preprocessing ? lm_preprocessing_read(preprocessing, path, options)
                                          : lm_examples_read(path, options);
    if (!examples || !is_finite(examples, path) ||
        (preprocessing && !point_out_unseen(examples, path, preprocessing))) {
        lm_examples_free(examples);
        return NULL;
    }
    if (preprocessing)
        compare_divisors(examples, path, preprocessing);
    return examples;
}

/* An option that does not apply is refused, since it shows that the data is not as was thought. */
static bool suits_options(const cli_study *study, const cli_learner *learner,
                          const lm_examples *examples)
{
    enum { MOST_PIXELS = 1 << 18 }; /* counting each channel, unless a size is given */
    const char *path = study->job.data;
    const lm_data_kind kind = lm_examples_kind(examples);
    if (study->height && kind != LM_DATA_IMAGES)
        return CLI_FAIL(LM_ERR_ARGUMENT, "%s: --image-size needs a folder of images", path);
    if (kind == LM_DATA_IMAGES && lm_examples_count(examples) == 1)
        return CLI_FAIL(LM_ERR_ARGUMENT, "%s: one image is one sample: give a folder of them",
                        path);
    if (kind == LM_DATA_IMAGES && !study->height && !learner->descriptors && !study->start_from &&
        lm_rows(lm_dataset_samples(lm_examples_dataset(examples))) > MOST_PIXELS)
        return CLI_FAIL(LM_ERR_ARGUMENT,
                        "%s: each unit would have a weight for every pixel of these large images: "
                        "choose their size with --image-size",
                        path);
    if ((study->job.columns || study->text_columns || study->bits) && kind != LM_DATA_TABLE)
        return CLI_FAIL(LM_ERR_ARGUMENT, "%s: --columns, --text-columns and --bits need a table",
                        path);
    if (study->by_label && !learner->probabilities)
        return CLI_FAIL(LM_ERR_ARGUMENT, "--by-label needs a classifier");
    if ((learner->probabilities || study->label_map || study->cap) &&
        !lm_examples_has_labels(examples))
        return CLI_FAIL(
            LM_ERR_ARGUMENT, "%s: the samples need labels: give --labels FILE%s", path,
            kind == LM_DATA_ARRAY || kind == LM_DATA_TABLE ? "" : ", or a folder for each class");
    return true;
}

static void point_out_bits(const lm_examples *examples, const char *path)
{
    const lm_dataset *data = lm_examples_dataset(examples);
    if (lm_examples_kind(examples) == LM_DATA_ARRAY && lm_dataset_divisor(data) > 1 &&
        lm_value(lm_max(lm_dataset_samples(data))) < 1.5 / 255)
        fprintf(stderr,
                "lazymat: warning: %s holds bytes of 0 and 1, which are divided by 255 as "
                "pixels are; save bits as booleans or floats\n",
                path);
}

static lm_examples *replace(lm_examples *old, lm_examples *new)
{
    lm_examples_free(old);
    return new;
}

lm_examples *cli_read_training(const cli_study *study, const cli_learner *learner,
                               const lm_preprocessing *preprocessing)
{
    const cli_job *job = &study->job;
    lm_image_options images = lm_image_defaults();
    images.height = study->height;
    images.width = study->width;
    lm_examples_options options = lm_examples_defaults();
    options.type = job->type;
    options.labeled = !learner->plain && !study->no_labels;
    options.labels_path = job->labels;
    options.label_column = study->job.target;
    options.table = &job->table;
    options.images = &images;

    lm_examples *examples = cli_read_examples(job->data, &options, learner, preprocessing);
    if (examples && !suits_options(study, learner, examples))
        return replace(examples, NULL);
    if (examples)
        point_out_bits(examples, job->data);
    if (examples && study->drop_duplicates)
        examples = replace(examples, lm_examples_drop_duplicates(examples));
    if (examples && study->cap)
        examples = replace(examples, lm_examples_cap_per_label(examples, study->cap, job->seed));
    return examples;
}

/* ---- Learning from the training data -------------------------------------------------------- */

static bool are_classes(const cli_study *study, const cli_learner *learner,
                        const lm_examples *training, int64_t count)
{
    enum { FEW = 20 };
    const char *path = study->job.labels ? study->job.labels : study->job.data;
    const bool guessed = lm_examples_table(training) && !study->job.labels && !study->job.target;
    if (guessed && count > FEW && 2 * count > lm_examples_count(training))
        return CLI_FAIL(LM_ERR_ARGUMENT,
                        "%s: the last column has %" PRId64 " values in %" PRId64
                        " rows, so it does not look like labels: give --target COL%s",
                        path, count, lm_examples_count(training),
                        learner->probabilities ? "" : " or --no-labels");
    if (learner->probabilities && count < 2)
        return CLI_FAIL(LM_ERR_ARGUMENT, "%s: all samples have one class; a classifier needs two",
                        path);
    if (guessed && !learner->probabilities && !study->job.quiet)
        fputs("the last column is the label, not an input; --no-labels makes it one\n", stderr);
    return true;
}

/* In a table, a class of one row is often a slip in typing. */
static void point_out_strays(const lm_examples *training, const lm_classes *classes)
{
    const lm_mat labels = lm_examples_labels(training, classes);
    const lm_mat sizes =
        lm_eval(lm_sum_cols_by(lm_ones(1, lm_cols(labels)), labels, lm_classes_count(classes)));
    if (lm_valid(sizes) && lm_value(lm_min(sizes)) == 1)
        fprintf(stderr,
                "lazymat: warning: only one row has the class '%s'; if it is misspelt, correct it "
                "or use --label-map\n",
                lm_classes_name(classes, (int64_t)lm_value(lm_rowwise_argmin(sizes))));
    lm_free(sizes);
    lm_free(labels);
}

/* These may be meant, as NA is for North America. */
static void point_out_missing(const lm_examples *training, const lm_classes *classes)
{
    for (int64_t k = 0; k < lm_classes_count(classes); k++) {
        if (!cli_named(lm_classes_name(classes, k), "@(NA|?(#)N/A|NaN|NULL|[?])"))
            continue;
        const lm_mat labels = lm_examples_labels(training, classes);
        const double first = lm_value(lm_rowwise_argmax(lm_eq(labels, (double)k)));
        if (first >= 0)
            fprintf(stderr,
                    "lazymat: warning: the label '%s', first at sample %" PRId64 ", is taken for a "
                    "class; if it marks missing labels, remove those samples\n",
                    lm_classes_name(classes, k), lm_examples_origin(training, (int64_t)first) + 1);
        lm_free(labels);
    }
}

/* A name with accents of that form, or NULL. */
static const char *accented_name(const lm_classes *classes, bool loose)
{
    for (int64_t k = 0; k < lm_classes_count(classes); k++) {
        const char *name = lm_classes_name(classes, k);
        if (!is_ascii(name) && has_loose_accent(name) == loose)
            return name;
    }
    return NULL;
}

/* macOS names folders in one form, and most programs write the other. */
static void compare_accents(const lm_classes *some, const lm_classes *others)
{
    const char *loose = accented_name(some, true), *whole = accented_name(others, false);
    if (loose && whole)
        fprintf(
            stderr,
            "lazymat: warning: the label '%.*s' has its accents as separate characters (Unicode "
            "NFD) and '%.*s' does not; labels match only in the same form\n",
            printable_length(loose), loose, printable_length(whole), whole);
}

bool cli_point_out_accents(const cli_part *data)
{
    if (!data->classes || lm_value(lm_min(data->labels)) >= 0)
        return true;
    lm_classes *own = lm_examples_classes(data->examples, NULL);
    if (!own)
        return false;
    compare_accents(own, data->classes);
    compare_accents(data->classes, own);
    lm_classes_free(own);
    return true;
}

lm_classes *cli_learn_classes(const cli_study *study, const cli_learner *learner,
                              const lm_examples *training)
{
    lm_classes *classes = lm_examples_classes(training, study->label_map);
    if (!classes || !are_classes(study, learner, training, lm_classes_count(classes))) {
        lm_classes_free(classes);
        return NULL;
    }
    if (learner->probabilities && lm_examples_table(training))
        point_out_strays(training, classes);
    if (learner->probabilities)
        point_out_missing(training, classes);
    compare_accents(classes, classes);
    return classes;
}

/* The columns that a list with commas names; none for NULL. The caller frees them in any case. */
static bool find_columns(const lm_table *table, const char *list, int64_t **columns, int64_t *count)
{
    if (!list)
        return true;
    char *copy = strdup(list), *rest = copy;
    *columns = calloc(strlen(list) + 1, sizeof **columns);
    bool ok = (copy && *columns) || CLI_NO_MEMORY();
    while (ok && rest) {
        (*columns)[*count] = lm_table_column(table, strsep(&rest, ","));
        ok = (*columns)[(*count)++] >= 0;
    }
    free(copy);
    return ok;
}

lm_preprocessing *cli_learn_preprocessing(const cli_study *study, const cli_learner *learner,
                                          const lm_examples *training)
{
    const lm_table *table = lm_examples_table(training);
    /* pandas and R save their row numbers like this. A coding leaves them out by itself. */
    if (table && learner->plain && lm_table_has_header(table) && !*lm_table_name(table, 0) &&
        lm_examples_count(training) == lm_table_rows(table))
        fprintf(stderr,
                "lazymat: warning: %s: column 1 has no name; if it only numbers the rows, save the "
                "table without it\n",
                study->job.data);
    if (!table || learner->plain || learner->pixels)
        return lm_preprocessing_learn(training, NULL);
    lm_coding_options coding = lm_coding_defaults();
    coding.numbers = study->standardize ? LM_NUMBERS_STANDARDIZED : LM_NUMBERS_THERMOMETER;
    coding.max_bits = study->bits ? study->bits : coding.max_bits;
    int64_t *inputs = NULL, *texts = NULL;
    const bool found = find_columns(table, study->job.columns, &inputs, &coding.column_count) &&
                       find_columns(table, study->text_columns, &texts, &coding.text_column_count);
    coding.columns = inputs;
    coding.text_columns = texts;
    lm_preprocessing *preprocessing = found ? lm_preprocessing_learn(training, &coding) : NULL;
    free(inputs);
    free(texts);
    return preprocessing;
}

/* ---- Parts ---------------------------------------------------------------------------------- */

bool cli_part_make(cli_part *part, lm_examples *examples, const lm_preprocessing *preprocessing,
                   const lm_classes *classes)
{
    *part = (cli_part){.examples = examples};
    if (!examples || !preprocessing)
        return false;
    part->samples = lm_preprocessing_apply(preprocessing, examples);
    if (!lm_valid(part->samples) || !classes || !lm_examples_has_labels(examples))
        return lm_valid(part->samples);
    part->classes = classes;
    part->labels = lm_examples_labels(examples, classes);
    return lm_valid(part->labels);
}

void cli_part_free(cli_part *part)
{
    lm_examples_free(part->examples);
    lm_free(part->samples);
    lm_free(part->labels);
}
