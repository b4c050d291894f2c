/* Missing, mistyped, damaged and oversized array files. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/io/files.h"

/* One message that names the file and the cause, no matrix allocated, and no descriptor left open.
 */
static void assert_refused(const char *path, lm_status status, const char *cause)
{
    const int errors = harness_error_count(), descriptors = count_files("/proc/self/fd");
    lm_reset_stats();
    assert_fails(status_of_matrix(lm_read_matrix(path, LM_UNTYPED)), status, cause);
    assert_memory_equal(lm_last_error(), path, strlen(path));
    assert_int_equal(harness_error_count(), errors + 1);
    assert_int_equal(lm_get_stats().peak_bytes, lm_get_stats().bytes_in_use);
    assert_int_equal(count_files("/proc/self/fd"), descriptors);
}

static void missing_and_mistyped_files(void **state)
{
    (void)state;
    assert_refused("missing.npy", LM_ERR_FILE, "cannot open: No such file");
    assert_int_equal(mkdir("folder", 0700), 0);
    assert_refused("folder", LM_ERR_FILE, "Is a directory");
    assert_refused(put_file("a", BYTES("")), LM_ERR_FORMAT, "the file is empty");
    assert_refused(gzip_in_place("a"), LM_ERR_FORMAT, "the file is empty");
    assert_refused(put_file("a", BYTES("\x89PNG\r\n\x1a\n")), LM_ERR_FORMAT,
                   "not an IDX, .npy or CSV file: it seems to be a PNG picture");
    assert_refused(gzip_in_place(gzip_in_place("a")), LM_ERR_FORMAT, "gzipped twice");
    assert_refused(put_file("a", BYTES("PK\3\4\0\0\0\0")), LM_ERR_FORMAT, "such as .npz");
    assert_refused(put_safetensors("a", "{}", BYTES("")), LM_ERR_FORMAT, "to be a model file");
    assert_refused("/dev/zero", LM_ERR_FORMAT, "it starts with 00 00 00 00");
    assert_refused(put_file("a", BYTES("\0\0\x0a\1\0\0\0\0")), LM_ERR_FORMAT, "type 0x0a");
    assert_refused(put_file("a", BYTES("\x93NUMPY\4\0\0\0")), LM_ERR_FORMAT, "version 4.0");
}

static void bad_arguments(void **state)
{
    (void)state;
    put_npy("a", "|u1", false, "(1,)", BYTES("\1"));
    assert_fails(status_of_matrix(lm_read_matrix(NULL, LM_F32)), LM_ERR_ARGUMENT, "NULL");
    assert_fails(status_of_matrix(lm_read_labels("", LM_F32)), LM_ERR_ARGUMENT, "empty");
    assert_false(lm_valid(lm_read_matrix("a", (lm_type)9)));
    assert_fails(status_of_matrix(lm_dataset_samples(NULL)), LM_ERR_ARGUMENT, "NULL");

    char path[1000] = {0};
    memset(path, '/', sizeof path - 16);
    memcpy(path + strlen(path), BYTES("two\nlines"));
    assert_fails(status_of_matrix(lm_read_matrix(path, LM_F32)), LM_ERR_FILE,
                 "two?lines: cannot open");
}

static void damaged_npy_headers(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "expected {"},
        {"{'descr': '<f4', 'shape': (1,)}", "no 'fortran_order'"},
        {"{'shape': (1,), 'shape': (1,)}", "an extra 'shape'"},
        {"{'colour': 1}", "an extra 'colour'"},
        {"{'descr", "expected a key"},
        {"{'descr': 4}", "expected a number type"},
        {"{'descr': ''}", "unsupported type ''"},
        {"{'descr': '|O'}", "pickled"},
        {"{'descr': '<c8'}", "complex"},
        {"{'descr': '<U5'}", "(text)"},
        {"{'descr': '<f16'}", "unsupported type '<f16'"},
        {"{'descr': [('a', '<f4')]}", "structured"},
        {"{'fortran_order': 1}", "expected True or False"},
        {"{'fortran_order': True 'shape': ()}", "expected a comma"},
        {"{'shape': 3}", "expected a shape"},
        {"{'shape': (-1,)}", "expected a size"},
        {"{'shape': (1 2)}", "expected a comma"},
        {"{'shape': (2,", "expected a size"},
        {"{'shape': (99999999999999999999999,)}", "more than 2^48"},
        {"{'shape': (4294967296, 4294967296)}", "more than 2^48"},
        {"{'shape': (0, 4294967296, 4294967296)}", "more than 2^48"},
        {"{'descr': '<f4', 'fortran_order': True, 'shape': ()} x", "expected its end"},
    };
    for (size_t c = 0; c < COUNT(cases); c++)
        assert_refused(put_npy_with("a", cases[c][0], BYTES("1234")), LM_ERR_FORMAT, cases[c][1]);
}

static void assert_every_prefix_refused(const char *path)
{
    size_t size;
    char *bytes = get_file(path, &size);
    for (size_t kept = 1; kept < size; kept++)
        assert_refused(put_file("cut", bytes, kept), LM_ERR_FORMAT, "truncated");
    free(bytes);
}

static void files_cut_anywhere(void **state)
{
    (void)state;
    assert_every_prefix_refused(put_npy("a", "=f8", false, "(2, 3)", VALUES(1, 2, 3, 4, 5, 6), 48));
    assert_every_prefix_refused(gzip_in_place("a"));
    assert_every_prefix_refused(put_file("a", BYTES("\0\0\x08\2\0\0\0\2\0\0\0\2\1\2\3\4")));
    assert_every_prefix_refused(gzip_in_place("a"));
}

/* The data is all there, and ends just where a buffer does. */
static void gzip_checksums_are_checked(void **state)
{
    (void)state;
    static const char zeros[1 << 20];
    for (size_t size = 1 << 16; size <= sizeof zeros; size *= 2) {
        char shape[32];
        snprintf(shape, sizeof shape, "(%zu,)", size);
        size_t zipped;
        char *bytes =
            get_file(gzip_in_place(put_npy("a", "|u1", false, shape, zeros, size)), &zipped);
        assert_refused(put_file("a", bytes, zipped - 6), LM_ERR_FORMAT, "gzip stream ends early");
        bytes[zipped - 6] ^= 1;
        assert_refused(put_file("a", bytes, zipped), LM_ERR_FORMAT, "damaged gzip data");
        free(bytes);
    }
}

static void headers_that_disagree_with_their_files(void **state)
{
    (void)state;
    assert_refused(put_file("a", BYTES("\x93NUMPY\1\0\x10\x27{}")), LM_ERR_FORMAT,
                   "10000 bytes of header should follow, but only 2 do");
    assert_refused(put_file("a", BYTES("\x93NUMPY\2\0\xff\xff\xff\xff{}")), LM_ERR_FORMAT,
                   "claims 4294967295 bytes; the limit is 10000");
    assert_refused(put_npy("a", "<f8", false, "(1000000, 1000000)", BYTES("1")), LM_ERR_FORMAT,
                   "8000000000000 bytes of data should follow, but only 1 do");
    assert_refused(gzip_in_place("a"), LM_ERR_FORMAT, "gzipped bytes cannot hold");
    assert_refused(gzip_in_place(put_npy("a", "|u1", false, "(9000,)", BYTES("1"))), LM_ERR_FORMAT,
                   "9000 bytes of data should follow, but only 1 do");
    assert_refused(put_npy("a", "|u1", false, "(2,)", BYTES("123")), LM_ERR_FORMAT,
                   "more data follows the 2 bytes");
    assert_refused(gzip_in_place("a"), LM_ERR_FORMAT, "more data follows the 2 bytes");
    assert_refused(put_file("a", (char[4 + 33 * 4]){0, 0, 8, 33}, 4 + 33 * 4), LM_ERR_FORMAT,
                   "more than 32 axes");
}

static void files_larger_than_memory(void **state)
{
    (void)state;
    put_file("a", BYTES("\0\0\x08\2\0\x20\0\0\0\x20\0\0"));
    if (truncate("a", 12 + (1LL << 42)) != 0) {
        print_message("the file system has no sparse files of 4 TB\n");
        skip();
    }
    assert_refused("a", LM_ERR_MEMORY, "too large: it needs 17592186 MB of memory");
}

static void the_memory_limit_names_the_file(void **state)
{
    (void)state;
    static const char zeros[1 << 22];
    put_npy("big.npy", "|u1", false, "(2048, 2048)", zeros, sizeof zeros);
    assert_ok(lm_set_memory_limit(1 << 20));
    const lm_status status = status_of_pointer(lm_dataset_read("big.npy", NULL));
    assert_ok(lm_set_memory_limit(0));
    assert_fails(status, LM_ERR_MEMORY, "big.npy: cannot load");
}

static void data_sets_need_samples(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"(0, 4)", "a: it holds no samples"}, {"(4, 0)", "no values"}, {"()", "a single number"}};
    for (size_t c = 0; c < COUNT(cases); c++) {
        put_npy("a", "|u1", false, cases[c][0], "1", c == 2);
        assert_fails(status_of_pointer(lm_dataset_read("a", NULL)), LM_ERR_FORMAT, cases[c][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FILE_TEST(missing_and_mistyped_files), FILE_TEST(bad_arguments),
        FILE_TEST(damaged_npy_headers),        FILE_TEST(files_cut_anywhere),
        FILE_TEST(gzip_checksums_are_checked), FILE_TEST(headers_that_disagree_with_their_files),
        FILE_TEST(files_larger_than_memory),   FILE_TEST(the_memory_limit_names_the_file),
        FILE_TEST(data_sets_need_samples),
    };
    return HARNESS_RUN_ONCE(tests);
}
