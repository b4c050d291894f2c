/* The losses of a GPT and of an LSTM on one sequence, and a check of a step of Adam on either. */
#ifndef BENCH_REFERENCE_SEQUENCES_H
#define BENCH_REFERENCE_SEQUENCES_H

#include "reference.h"

typedef struct {
    int64_t width, length, batch;
    int64_t layers, heads; /* of a GPT */
    int64_t inputs;        /* of an LSTM, at each time */
} sequence_shape;

/* Parameters are column-major, and a weight matrix has a row for each output. */
typedef double sequence_loss(sequence_shape shape, double *const *parameters, const double *sample);

/* GPT-2's architecture, with its output tied to WORDS. A sample is length + 1 tokens, and the loss
 * the mean cross-entropy of each but the first. Each weight or gain is followed by its bias. */
enum { GPT_WORDS = 65 };
enum { WORDS, PLACES, LAST_NORM, FIRST_BLOCK = LAST_NORM + 2 };
enum { NORM1 = 0, QKV = 2, OUT = 4, NORM2 = 6, UP = 8, DOWN = 10, PER_BLOCK = 12 };
sequence_loss gpt_loss;

/* A token of GPT-2 that is the last of shape.length, where each weight matrix has a column for each
 * output. A column of the cache has a token's query, key and value. The first function takes x
 * through a block, and the second checks the logits that x then gives. */
void decode_block(double *x, sequence_shape shape, const readable parameters[PER_BLOCK],
                  const readable *cache);
void check_logits(const double *x, const readable norm[2], const readable *words,
                  const readable *logits, double tolerance);

/* PyTorch's LSTM, whose gates come in the order input, forget, cell and output. A sample is the
 * inputs of one time after another, and the loss the mean square of all outputs. */
enum { FROM_INPUT = 0, FROM_STATE = 2, LSTM_PARAMETERS = 4 };
sequence_loss lstm_loss;

/* A first step of Adam moves a weight by -rate g / (|g| + softness), where the softness is
 * epsilon / sqrt(1 - beta2). The timed step shows little more than g's sign, so a second trainer
 * takes a probing step, which shows g. */
#define ADAM_RATE 1e-4
#define ADAM_SOFTNESS 3.1623e-7
#define PROBE_RATE 1e6
#define PROBE_SOFTNESS 1.0

typedef struct {
    readable first, stepped, probed;
} adam_parameter;

/* Column j of the batch that is checked must repeat this one. */
static inline int64_t repeated_sequence(int64_t j) { return j % 3 != 0; }

void check_adam_step(sequence_loss *loss, sequence_shape shape, const adam_parameter *parameters,
                     int count, const readable *batch);

#endif
