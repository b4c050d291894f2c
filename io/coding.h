/* A coding is learned as JSON (coding_learn.c) and used from it (coding.c), so that one from a
 * model file is the same as one just learned:
 *
 *   {"header": true, "columns": 42, "label": {"column": 41, "name": "label"}, "inputs": [
 *     {"column": 1, "name": "protocol", "categories": ["icmp", "tcp"]},
 *     {"column": 4, "name": "bytes", "thresholds": [0.5, 17]},
 *     {"column": 5, "name": "rate", "mean": 0.25, "deviation": 2}]}
 *
 * With no label, its column is -1. A constant column has an empty list of thresholds. */
#ifndef IO_CODING_H
#define IO_CODING_H

#include "json_text.h"
#include "table.h"

/* Takes over `saved`. LM_ERR_FORMAT, if that is not as above, is not reported. */
lm_coding *lmio_coding_make(json_t *saved, lm_status *status);

/* Refuses a header that was only guessed, if it looks like a sample: in a short table of text, the
 * first row's values need not come again. */
lm_status lmio_coding_check_header(const lm_coding *coding, const lm_table *table);

/* As lm_preprocessing_unseen, with *row in this table. *count starts at 0. */
lm_status lmio_coding_unseen(const lm_coding *coding, const lm_table *table, int64_t *count,
                             int64_t *row, int64_t *column);

#endif
