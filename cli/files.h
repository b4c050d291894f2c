/* The command's inputs and outputs, checked before any long work starts. */
#ifndef CLI_FILES_H
#define CLI_FILES_H

#include "cli.h"

/* The path to open for an argument, which may be "-". */
const char *cli_input(const char *path);

/* Whether `path` can be written and is neither of the inputs. Any of the three may be NULL. */
bool cli_check_output(const char *path, const char *input, const char *other_input);

/* Whether two paths name one file, which need not exist yet. */
bool cli_same_place(const char *a, const char *b);

/* Makes the folder and those above it, where they are missing. */
bool cli_make_folder(const char *path);

#endif
