/* Examples are read in examples_read.c, chosen in examples.c, and coded in preprocessing.c. */
#ifndef IO_EXAMPLES_H
#define IO_EXAMPLES_H

#include <lazymat/examples.h>

#include "table.h"

/* What the examples from one path share. */
typedef struct {
    atomic_int users;
    char *path;
    lm_data_kind kind;
    lm_type type;
    bool resized;
    lm_table *table; /* this, or else the data set */
    lm_dataset *dataset;
    int64_t count;

    int64_t label_column; /* of the table, or -1 */
    bool labels_apart;    /* in a file of their own */
    lm_classes *names;    /* of the labels; NULL if there are none */
    int64_t *labels;      /* indices of names */
} lmio_corpus;

struct lm_examples {
    lmio_corpus *corpus;
    int64_t count;
    int64_t origins[];
};

/* With room for `capacity` examples, and none yet. */
lm_examples *lmio_examples_new(lmio_corpus *corpus, int64_t capacity);

/* The caller's options over the defaults. */
lm_status lmio_examples_options(lm_examples_options *options, const lm_examples_options *given);

/* What finds the training table's label column in another table. */
typedef struct {
    const lm_coding *coding; /* this, or else the rest */
    int64_t column, inputs;  /* the column is -1 if there was none */
    const char *name;        /* NULL if columns go by place */
} lmio_known_label;

/* `known` is NULL for training data. */
lm_examples *lmio_examples_read(const char *path, const lm_examples_options *options,
                                const lmio_known_label *known);

/* A new table of the examples' rows. */
static inline lm_table *lmio_examples_rows(const lm_examples *examples)
{
    return lm_table_select(examples->corpus->table, examples->origins, examples->count);
}

#endif
