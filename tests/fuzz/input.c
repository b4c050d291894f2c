/* libFuzzer's entry, and what must hold after any input: damage is blamed on the file, and no
 * matrix is left behind. */
#include "tests/fuzz/input.h"

#include <ftw.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { STATUSES = 32, MEMORY_LIMIT = 64 << 20 };

static char input[32], spare[32], folder[] = P_tmpdir "/lazymat-fuzz-XXXXXX";
static int descriptor, spare_descriptor, errors[STATUSES];

void broken(const char *condition, const char *file, int line)
{
    fprintf(stderr, "%s:%d: not true: %s\nthe last error: %s\n", file, line, condition,
            lm_last_error());
    abort();
}

static void note_error(lm_status status, const char *message, void *context)
{
    (void)context;
    errors[status]++;
    REQUIRE(status != LM_ERR_FORMAT || strstr(message, "/dev/fd/") || strstr(message, folder));
}

int errors_of(lm_status status) { return errors[status]; }
const char *spare_folder(void) { return folder; }

const char *spare_path(void)
{
    REQUIRE(ftruncate(spare_descriptor, 0) == 0 && lseek(spare_descriptor, 0, SEEK_SET) == 0);
    return spare;
}

int64_t awkward_integer(unsigned *seed, int64_t old)
{
    static const int powers[] = {4, 5, 6, 8, 15, 16, 20, 24, 29, 30, 31, 32, 40, 53, 62};
    const int64_t power = INT64_C(1) << powers[draw(seed, COUNT(powers))];
    const int64_t step = (int64_t)draw(seed, 3) - 1, small = (int64_t)draw(seed, 11) - 2;
    const int64_t choices[] = {small,   small,        small,        old % INT32_MAX + step,
                               old / 2, power + step, power + step, step - power};
    return choices[draw(seed, COUNT(choices))];
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *walk)
{
    (void)facts, (void)kind, (void)walk;
    return remove(path);
}

static void remove_folder(void) { nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS); }

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    descriptor = memfd_create("input", 0);
    spare_descriptor = memfd_create("spare", 0);
    snprintf(input, sizeof input, "/dev/fd/%d", descriptor);
    snprintf(spare, sizeof spare, "/dev/fd/%d", spare_descriptor);
    REQUIRE(mkdtemp(folder) && atexit(remove_folder) == 0);
    REQUIRE(lm_set_device(LM_CPU) == LM_OK && lm_set_memory_limit(MEMORY_LIMIT) == LM_OK);
    lm_on_error(note_error, NULL);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    REQUIRE(ftruncate(descriptor, (off_t)size) == 0);
    REQUIRE(pwrite(descriptor, bytes, size, 0) == (ssize_t)size);
    memset(errors, 0, sizeof errors);
    fuzz(input, bytes, size);
    REQUIRE(lm_get_stats().bytes_in_use == 0);
    return 0;
}
