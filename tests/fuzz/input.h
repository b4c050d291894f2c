/* What the libFuzzer harnesses share. tests/fuzz/run builds and runs them. */
#ifndef TESTS_FUZZ_INPUT_H
#define TESTS_FUZZ_INPUT_H

#include <lazymat/io.h>

/* Each harness defines this. `path` is a file in memory that holds the bytes. */
void fuzz(const char *path, const uint8_t *bytes, size_t size);

/* A second file in memory, emptied for output. */
const char *spare_path(void);

/* A new, empty folder, the same for the whole process. It is removed at exit. */
const char *spare_folder(void);

/* How many of the errors of this input had that status. */
int errors_of(lm_status status);

/* A broken promise is a finding, as a crash is. */
#define REQUIRE(condition) ((condition) ? (void)0 : broken(#condition, __FILE__, __LINE__))
_Noreturn void broken(const char *condition, const char *file, int line);

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* For mutators. */
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed);

static inline size_t draw(unsigned *seed, size_t count)
{
    *seed = *seed * 1664525 + 1013904223;
    return (*seed >> 8) % count;
}

/* Mostly a small number or one near `old`; else one at which types or limits end. */
int64_t awkward_integer(unsigned *seed, int64_t old);

#endif
