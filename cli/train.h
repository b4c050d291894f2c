/* What the kinds of `lazymat train` share. A kind's argp takes these parsers as its children. */
#ifndef CLI_TRAIN_H
#define CLI_TRAIN_H

#include "arguments.h"

/* The arguments of every kind. All zero is the default. */
typedef struct {
    const char *data, *labels, *test, *test_labels, *output;
    int64_t epochs; /* 0 leaves it to the kind */
    uint64_t seed;
    lm_type type;
    lm_table_options table;
    bool quiet;
} cli_job;

extern const struct argp cli_job_argp;     /* fills a cli_job */
extern const struct argp cli_descent_argp; /* changes an lm_train_options */

/* Adds the job's seed, progress display and epochs to options that cli_descent_argp has filled. */
lm_train_options cli_train_options(const cli_job *job, lm_train_options descent, int64_t samples);

/* Reads the job's data and, if it has any, its test data. Free both also after a failure. */
bool cli_read_job(const cli_job *job, lm_dataset **data, lm_dataset **test);

#endif
