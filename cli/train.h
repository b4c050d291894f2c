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

extern const struct argp cli_job_argp;        /* fills a cli_job */
extern const struct argp cli_raster_job_argp; /* the same, without the options for tables */
extern const struct argp cli_descent_argp;    /* changes an lm_train_options */
extern const struct argp cli_steps_argp;      /* the same, without --optimizer */

/* Adds the job's seed, cli_watch and epochs to options that cli_descent_argp has filled. */
lm_train_options cli_train_options(const cli_job *job, lm_train_options descent, int64_t samples);

/* The usual number of epochs, or more if the data is so small that they make few steps. */
int64_t cli_enough_epochs(int64_t usual, int64_t batch, int64_t samples);

#endif
