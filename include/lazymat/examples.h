/* Labelled examples from any kind of file, and the preprocessing that makes them a model's inputs.
 *
 * Errors and warnings are reported as in io.h. */
#ifndef LAZYMAT_EXAMPLES_H
#define LAZYMAT_EXAMPLES_H

#include <lazymat/io.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Examples ------------------------------------------------------------------------------- */

/* The samples of an array, the rows of a table, or the files of a folder, each with its label. */
typedef struct lm_examples lm_examples;

/* What becomes of a row that lacks a value. With MEAN, one that lacks its label is dropped. */
typedef enum { LM_MISSING_ERROR = 0, LM_MISSING_DROP = 1, LM_MISSING_MEAN = 2 } lm_missing;

/* Start from lm_examples_defaults(). A NULL pointer means the defaults. */
typedef struct {
    size_t size;  /* set by lm_examples_defaults */
    lm_type type; /* LM_UNTYPED, which leaves it to the reader or the coding; or f32 or f64 */

    /* true: labels come from labels_path, else from a table's column or from the folders' names.
     * An array without labels_path has none, which is not an error. */
    bool labeled;
    /* NULL; an array or a list with a label for each example, or a table of files and labels. */
    const char *labels_path;
    /* As lm_table_column takes it; NULL for the last column that is not left out. */
    const char *label_column;

    const lm_table_options *table;  /* NULL */
    const lm_image_options *images; /* NULL; its type is not used */

    /* NULL, or lists as lm_table_columns takes them: the inputs, or else the columns to leave out;
     * and columns of numbers that name categories. Unless it is named as an input, a column that
     * only counts or names the rows is left out, with a warning. */
    const char *columns, *ignore, *text_columns;
    lm_missing missing; /* LM_MISSING_ERROR */

    bool labels_optional; /* false; with true, a last column of measurements is an input */
    /* false; true is for regression. The labels are then numbers, an array is read as a table, and
     * its bytes are not scaled. */
    bool targets;

    /* false; true leaves an array or images in their files, which must then stay as they are. They
     * are read once to check that they are finite, and again as lm_preprocessing_apply asks for
     * them. lm_dataset_samples has no columns. A gzipped array or a pipe stays in memory, unpacked.
     */
    bool on_demand;
} lm_examples_options;

LM_API void lm_examples_options_init(lm_examples_options *options, size_t size);

static inline lm_examples_options lm_examples_defaults(void)
{
    lm_examples_options options;
    lm_examples_options_init(&options, sizeof options);
    return options;
}

/* Reads whatever lm_data_kind_of knows, or an array or a table from a pipe. */
LM_BUILDER lm_examples *lm_examples_read(const char *path, const lm_examples_options *options);
LM_API void lm_examples_free(lm_examples *examples);

/* How many there are, which reader they came from, and whether they have labels. */
LM_API int64_t lm_examples_count(const lm_examples *examples);
LM_API lm_data_kind lm_examples_kind(const lm_examples *examples);
LM_API bool lm_examples_has_labels(const lm_examples *examples);

/* What was read, whole, which the examples own. One of the two is NULL, with no error. */
LM_API const lm_table *lm_examples_table(const lm_examples *examples);
LM_API const lm_dataset *lm_examples_dataset(const lm_examples *examples);

/* Which row, sample or file of that an example is. */
LM_API int64_t lm_examples_origin(const lm_examples *examples, int64_t example);

/* These give some of the examples. They share the data, so they are cheap, and can be freed in any
 * order. They act as lm_table_select and its kin do; only a table's duplicates can be dropped,
 * and the columns that are left out do not count. */
LM_BUILDER lm_examples *lm_examples_select(const lm_examples *examples, const int64_t *chosen,
                                           int64_t count);
LM_BUILDER lm_examples *lm_examples_drop_duplicates(const lm_examples *examples);
LM_BUILDER lm_examples *lm_examples_cap_per_label(const lm_examples *examples, int64_t most,
                                                  uint64_t seed);

/* With `fold_of` from lm_stratified_folds: the examples of one fold, or if not `inside` the rest.
 */
LM_BUILDER lm_examples *lm_examples_fold(const lm_examples *examples, const int64_t *fold_of,
                                         int64_t fold, bool inside);

/* The classes that occur, as lm_classes_of_column gives them. A column of measurements has none,
 * which is an error, unless a map gives it some. */
LM_BUILDER lm_classes *lm_examples_classes(const lm_examples *examples, const char *map_path);

/* A new 1 x count f64 matrix of each example's index in `classes`, or -1. */
LM_BUILDER lm_mat lm_examples_labels(const lm_examples *examples, const lm_classes *classes);

/* A new 1 x count f64 matrix of the numbers, for examples that were read with `targets`. */
LM_BUILDER lm_mat lm_examples_targets(const lm_examples *examples);

/* ---- Preprocessing -------------------------------------------------------------------------- */

/* What later data must share with the training data: the type, a sample's shape, the size that
 * images are given, and the coding of a table's columns. */
typedef struct lm_preprocessing lm_preprocessing;

/* `coding` is for a table, and takes the examples' inputs unless it lists its own. With NULL, all
 * inputs are plain numbers. */
LM_BUILDER lm_preprocessing *lm_preprocessing_learn(const lm_examples *training,
                                                    const lm_coding_options *coding);
LM_API void lm_preprocessing_free(lm_preprocessing *preprocessing);

/* Where one of a model's inputs, or its label, comes from. Texts belong to the preprocessing. */
typedef struct {
    int64_t column;       /* of the training table; -1 if there is none */
    const char *name;     /* of that column, or "" */
    const char *category; /* that the input stands for; NULL for numbers */
    const char *unit;     /* "", "%", a currency's sign, "date" or "time" */
    double origin;        /* what is subtracted from the column's numbers */
} lm_input_source;

/* How many inputs there are; and the source of one from 0, or with -1 of the label. */
LM_API int64_t lm_preprocessing_inputs(const lm_preprocessing *preprocessing);
LM_API lm_input_source lm_preprocessing_source(const lm_preprocessing *preprocessing,
                                               int64_t input);

/* For a model that only knows its type and its number of inputs, or with 0 not even that. */
LM_BUILDER lm_preprocessing *lm_preprocessing_of_size(int64_t inputs, lm_type type);

/* For a model that only knows the columns and names, if any, of its inputs and its label in a table
 * of so many columns. It takes them as plain numbers. */
LM_BUILDER lm_preprocessing *lm_preprocessing_of_columns(const lm_input_source *inputs,
                                                         int64_t count, lm_input_source label,
                                                         int64_t table_columns, lm_type type);

/* lm_examples_read, with the type, the images' form and the label column of the training data. */
LM_BUILDER lm_examples *lm_preprocessing_read(const lm_preprocessing *preprocessing,
                                              const char *path, const lm_examples_options *options);

/* A new matrix with a column for each example; for descriptors, with each example's in turn.
 * Examples of another shape than the training data's give LM_ERR_SHAPE.
 *
 * Those from lm_preprocessing_read get the training data's scale if only one of the two was bytes,
 * and draw a warning for new categories, and for values far outside the training data's range. */
LM_BUILDER lm_mat lm_preprocessing_apply(const lm_preprocessing *preprocessing,
                                         const lm_examples *examples);

/* Counts the examples' cells that hold a category which training did not have, and so set no unit.
 * *row and *column get the first one's place in lm_examples_table, or -1. */
LM_API lm_status lm_preprocessing_unseen(const lm_preprocessing *preprocessing,
                                         const lm_examples *examples, int64_t *count, int64_t *row,
                                         int64_t *column);

/* What the training data's values were divided by, as lm_dataset_divisor; 0 if unknown. */
LM_API double lm_preprocessing_divisor(const lm_preprocessing *preprocessing);

/* As the text `key` of a model file, and others that start with it. */
LM_API lm_status lm_model_file_add_preprocessing(lm_model_file *file, const char *key,
                                                 const lm_preprocessing *preprocessing);
LM_BUILDER lm_preprocessing *lm_model_file_preprocessing(const lm_model_file *file,
                                                         const char *key);

#ifdef __cplusplus
}
#endif

#endif
