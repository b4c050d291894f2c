/* A file for a test to write, and the models that earlier releases wrote. */
#ifndef TESTS_NN_FILES_H
#define TESTS_NN_FILES_H

#include "tests/harness.h"

extern char scratch[32];
int make_scratch(void **state);
int remove_scratch(void **state);
#define WITH_SCRATCH(test) cmocka_unit_test_setup_teardown(test, make_scratch, remove_scratch)

/* The path of one in models/, until the next call. */
const char *kept_model(const char *name);

#endif
