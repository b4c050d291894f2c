/* A field describes one member of a struct: its name, place, range, default and help. A table of
 * them gives a struct of options its defaults, its checks, its lines in a checkpoint and its flags
 * in the command. This header is not installed; nn/kinds/ has the code. */
#ifndef LAZYMAT_PRIVATE_FIELDS_H
#define LAZYMAT_PRIVATE_FIELDS_H

#include <float.h>
#include <stddef.h>

#include "checks.h"

typedef enum {
    LMC_OTHER, /* only the field's `parse` knows it */
    LMC_BOOL,
    LMC_INT, /* or an enum */
    LMC_INT64,
    LMC_UINT64,
    LMC_REAL,
    LMC_TEXT
} lmc_storage;

/* A table ends in {0}. A row with only `help` is a heading among the flags. */
typedef struct {
    const char *name;
    size_t offset;
    lmc_storage storage;

    double least, most;  /* the range, with both ends */
    const char *rule;    /* the same in words; NULL allows any value */
    const char *choices; /* or the names of least, least + 1, ..., as in "sgd|adam" */
    double usual;        /* the default; one outside the range leaves the choice to the library */
    bool incidental;     /* a resumed run may have another value */

    const char *help;  /* NULL if there is no flag; the default is added unless this tells it */
    const char *flag;  /* if it is not the name, with dashes; "output,o" has a short form */
    const char *value; /* what the help calls the value, or those choices that the flag offers */
    void (*parse)(const char *flag, const char *text, void *member); /* NULL for the usual way */
} lmc_field;

/* clang-format off */
#define LMC_STORAGE(x)                                                                    \
    _Generic(x, bool: LMC_BOOL, int: LMC_INT, unsigned: LMC_INT, int64_t: LMC_INT64,      \
             uint64_t: LMC_UINT64, double: LMC_REAL, const char *: LMC_TEXT, default: LMC_OTHER)
/* clang-format on */

/* A row starts with one of these two, and may go on with a range. */
#define LMC_FIELD(type, member) LMC_NAMED(#member, type, member)
#define LMC_NAMED(text, type, member) \
    .name = (text), .offset = offsetof(type, member), .storage = LMC_STORAGE(((type *)0)->member)

#define LMC_RANGE(from, to, words) .least = (double)(from), .most = (double)(to), .rule = (words)
#define LMC_FROM(from, to) LMC_RANGE(from, to, "from " #from " to " #to)
#define LMC_AT_LEAST(from) LMC_RANGE(from, DBL_MAX, "at least " #from)
#define LMC_POSITIVE LMC_RANGE(DBL_TRUE_MIN, DBL_MAX, "above 0")
#define LMC_FRACTION LMC_RANGE(0, 1 - DBL_EPSILON / 2, "from 0 to below 1")

/* The value of a member that holds a number, given the member's own address. */
double lmc_get(const lmc_field *field, const void *member);
void lmc_set(const lmc_field *field, void *member, double value);
bool lmc_in_range(const lmc_field *field, double value);

/* The name at a place in a list of choices, which is "" past the end; and a name's place, or -1. */
typedef struct {
    char text[32];
} lmc_choice;
lmc_choice lmc_choice_at(const char *choices, int place);
int lmc_place_of(const char *choices, const char *name);

/* ---- Options -------------------------------------------------------------------------------- */

typedef struct {
    const char *defaults; /* the name of the function that gives them */
    size_t size;
    const lmc_field *fields; /* other members start as zeros */
} lmc_options;

/* The body of an _init function, and the whole of one. */
void lmc_init_options(const lmc_options *table, void *options, size_t size);
#define LMC_DEFINE_INIT(init, type, table)                                         \
    void init(type *options, size_t size) /* NOLINT(bugprone-macro-parentheses) */ \
    {                                                                              \
        lmc_init_options(&(table), options, size);                                 \
    }                                                                              \
    extern const lmc_options table

/* Fills `ours` with the caller's options, or with the defaults for NULL, and checks them. */
lm_status lmc_read_options(const lmc_options *table, const char *caller, void *ours,
                           const void *theirs);

extern const lmc_options lmc_train_options, lmc_autoencoder_options, lmc_logistic_options,
    lmc_cnn_options, lmc_rbm_options, lmc_cd_options, lmc_dbn_options, lmc_dbn_train_options,
    lmc_codebook_options, lmc_codebook_train_options, lmc_scene_options;

/* Choices that both options and files name, in their enums' order. */
#define LMC_ACTIVATIONS "identity|sigmoid|tanh|relu|softmax|scaled_tanh"
#define LMC_VISIBLE_UNITS "binary|gaussian"
#define LMC_DBN_CLASSIFIERS "finetune|logistic|regenerate|none"
#define LMC_CODEBOOK_CLASSIFIERS "logistic|kl|none"

#endif
