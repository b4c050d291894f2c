/* Labelled examples from any kind of file, and the preprocessing that makes them a model's inputs.
 *
 * Errors are reported as in io.h. */
#ifndef LAZYMAT_EXAMPLES_H
#define LAZYMAT_EXAMPLES_H

#include <lazymat/io.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Examples ------------------------------------------------------------------------------- */

/* The samples of an array, the rows of a table, or the files of a folder, each with its label. */
typedef struct lm_examples lm_examples;

/* Start from lm_examples_defaults(). A NULL pointer means the defaults. */
typedef struct {
    size_t size;  /* set by lm_examples_defaults, so that the struct can grow */
    lm_type type; /* LM_UNTYPED, which leaves it to the reader or the coding */

    /* true: labels come from labels_path, else from a table's column or from the folders' names.
     * An array without labels_path has none, which is not an error. */
    bool labeled;
    const char *labels_path;  /* NULL; an array, or a table, with a label for each example */
    const char *label_column; /* NULL for the last; as lm_table_column takes it */

    const lm_table_options *table;  /* NULL */
    const lm_image_options *images; /* NULL; its type is not used */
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
 * order. They act as lm_table_select and its kin do; only a table's duplicates can be dropped. */
LM_BUILDER lm_examples *lm_examples_select(const lm_examples *examples, const int64_t *chosen,
                                           int64_t count);
LM_BUILDER lm_examples *lm_examples_drop_duplicates(const lm_examples *examples);
LM_BUILDER lm_examples *lm_examples_cap_per_label(const lm_examples *examples, int64_t most,
                                                  uint64_t seed);

/* With `fold_of` from lm_stratified_folds: the examples of one fold, or if not `inside` the rest.
 */
LM_BUILDER lm_examples *lm_examples_fold(const lm_examples *examples, const int64_t *fold_of,
                                         int64_t fold, bool inside);

/* The classes that occur, as lm_classes_of_column gives them. */
LM_BUILDER lm_classes *lm_examples_classes(const lm_examples *examples, const char *map_path);

/* A new 1 x count f64 matrix of each example's index in `classes`, or -1. */
LM_BUILDER lm_mat lm_examples_labels(const lm_examples *examples, const lm_classes *classes);

/* ---- Preprocessing -------------------------------------------------------------------------- */

/* What later data must share with the training data: the type, a sample's shape, the size that
 * images are given, and the coding of a table's columns. */
typedef struct lm_preprocessing lm_preprocessing;

/* `coding` is for a table. With NULL, its columns other than the label are taken as numbers; up
 * to 50,000 of them are later found by name, if both tables have a header, and else by place. */
LM_BUILDER lm_preprocessing *lm_preprocessing_learn(const lm_examples *training,
                                                    const lm_coding_options *coding);
LM_API void lm_preprocessing_free(lm_preprocessing *preprocessing);

/* lm_examples_read, with the type, the images' form and the label column of the training data. */
LM_BUILDER lm_examples *lm_preprocessing_read(const lm_preprocessing *preprocessing,
                                              const char *path, const lm_examples_options *options);

/* A new matrix with a column for each example; for descriptors, with each example's in turn.
 * Examples of another shape than the training data's give LM_ERR_SHAPE. */
LM_BUILDER lm_mat lm_preprocessing_apply(const lm_preprocessing *preprocessing,
                                         const lm_examples *examples);

/* Counts the examples' cells that hold a category which training did not have, and so set no unit.
 * *row and *column get the first one's place in lm_examples_table, or -1. */
LM_API lm_status lm_preprocessing_unseen(const lm_preprocessing *preprocessing,
                                         const lm_examples *examples, int64_t *count, int64_t *row,
                                         int64_t *column);

/* What the training data's values were divided by, as lm_dataset_divisor. */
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
