/* Reading the command line. Flags and their help come from tables of fields. */
#ifndef CLI_FLAGS_H
#define CLI_FLAGS_H

#include <private/fields.h>

#include "cli.h"

/* Flags that set the members of the struct at `base`, whose present values are their defaults. A
 * list of groups ends in {0}. */
typedef struct {
    const char *heading; /* NULL goes on under the last one */
    const lmc_field *fields;
    void *base;
    const char *only; /* NULL, or the flags to take, as in "batch|rate" */
} cli_group;

/* Returns the arguments that are not flags, and NULL after them. `usage` names those, and `doc`
 * goes around the flags in the help, where it is split at \v. A flag may be given only once. One
 * whose help is "" is not listed. */
const char *const *cli_parse(int argc, char **argv, const char *usage, const char *doc,
                             const cli_group *groups);

/* After that: whether a flag such as "epochs" was given, or any flag of a struct's. */
bool cli_given(const char *flag);
bool cli_any_given(const void *base);

/* Ends the program for bad usage. With NULL for the format, the cause has been reported. */
_Noreturn void cli_refuse(const char *format, ...) LM_PRINTF(1, 2);

/* The same if one of the flags, as in "batch|rate", was given without what they need. */
void cli_need(const char *flags, bool has_it, const char *needed);

typedef struct {
    int64_t height, width;
} cli_size;

typedef struct {
    int64_t of[128];
    int count;
} cli_sizes;

/* For a field's `parse`: a path that may be "-", N or HxW as a cli_size, and N,N,... as cli_sizes.
 */
void cli_as_input(const char *flag, const char *text, void *path);
void cli_as_size(const char *flag, const char *text, void *size);
void cli_as_sizes(const char *flag, const char *text, void *sizes);

/* The flags of an lm_table_options, and whether any differs from its default. */
extern const lmc_field cli_table_flags[];
bool cli_has_table_flags(const lm_table_options *table);
#define CLI_TABLE_GROUP(table)                                                              \
    {                                                                                       \
        "For CSV and TSV files whose contents leave a doubt:", cli_table_flags, table, NULL \
    }

/* ---- Commands that have commands ------------------------------------------------------------ */

typedef struct {
    const char *name;
    void (*run)(int argc, char **argv);
} cli_command;

/* Runs the command that the first argument names, on the arguments after it. `noun` is what
 * messages call it, `usage` and `doc` are as for cli_parse, and the commands end in {0}. */
void cli_dispatch(int argc, char **argv, const char *noun, const char *usage, const char *doc,
                  const cli_command *commands);

#endif
