/* Where writers write: atomic replacement, links, permissions, pipes and open descriptors. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/io/files.h"

#define TABLE "x0\n7\n"

static lm_status write_table(const char *path)
{
    const lm_mat m = LM_MATRIX(LM_F32, 1, 1, 7);
    const lm_status status = lm_write_csv(path, m, NULL);
    lm_free(m);
    return status;
}

enum { NPY, CSV, PNG, MODEL, FORMATS };

static lm_status write_as(int format, const char *path, lm_mat m)
{
    if (format != MODEL)
        return format == NPY   ? lm_write_npy(path, m)
               : format == CSV ? lm_write_csv(path, m, NULL)
                               : lm_write_png(path, m, NULL);
    lm_model_file *file = lm_model_file_new("test", 1);
    lm_model_file_add_matrix(file, "m", m);
    const lm_status status = lm_model_file_write(file, path);
    lm_model_file_free(file);
    return status;
}

/* It does not compress, so a large one overflows the stream's buffer in every format. */
static lm_mat noise(int64_t side)
{
    lm_rng *rng = lm_rng_new(1);
    const lm_mat m = lm_eval(lm_uniform(rng, side, side));
    lm_rng_free(rng);
    return m;
}

/* A limit on the size of files stands in for a full disk. */
static lm_status write_with_room(rlim_t room, int format, const char *path, lm_mat m)
{
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){room, before.rlim_max});
    const lm_status status = write_as(format, path, m);
    setrlimit(RLIMIT_FSIZE, &before);
    return status;
}

static void a_full_disk_leaves_the_old_file(void **state)
{
    (void)state;
    put_file("old", BYTES("whole"));
    signal(SIGXFSZ, SIG_IGN);
    for (int64_t side = 4; side <= 128; side *= 32) {
        const lm_mat m = noise(side);
        for (int format = 0; format < FORMATS; format++) {
            assert_fails(write_with_room(20, format, "old", m), LM_ERR_FILE,
                         "old: cannot write: File too large");
            assert_fails(write_with_room(20, format, "new", m), LM_ERR_FILE, "new: cannot write");
            assert_file_is("old", BYTES("whole"));
            assert_int_equal(count_files("."), 1);
        }
        assert_ok(lm_free(m));
    }
}

static void a_model_is_replaced_only_if_its_last_byte_fits(void **state)
{
    (void)state;
    const lm_mat m = noise(3);
    size_t size;
    assert_ok(write_as(MODEL, "old", m));
    char *whole = get_file("old", &size);
    put_file("old", BYTES("whole"));
    signal(SIGXFSZ, SIG_IGN);
    for (rlim_t room = 0; room < size; room++) {
        assert_fails(write_with_room(room, MODEL, "old", m), LM_ERR_FILE, "File too large");
        assert_file_is("old", BYTES("whole"));
    }
    assert_ok(write_with_room(size, MODEL, "old", m));
    assert_file_is("old", whole, size);
    assert_int_equal(count_files("."), 1);
    free(whole);
    lm_free(m);
}

/* Some file systems tell of a full disk only in the calls that follow the writing: fsync, close and
 * rename. The folder's fsync is the fourth. These stand in for the C library's. */
enum { CALLS_TO_REPLACE = 3 };
static int calls_to_fault; /* 0 for never */
static bool fault_kills;

static bool has_fault(void)
{
    if (calls_to_fault == 0 || --calls_to_fault > 0)
        return false;
    if (fault_kills)
        raise(SIGKILL);
    errno = ENOSPC;
    return true;
}

int fsync(int descriptor) { return has_fault() ? -1 : (int)syscall(SYS_fsync, descriptor); }

int rename(const char *from, const char *to)
{
    return has_fault() ? -1 : renameat(AT_FDCWD, from, AT_FDCWD, to);
}

int fclose(FILE *stream)
{
    int (*real)(FILE *);
    *(void **)&real = dlsym(RTLD_NEXT, "fclose");
    const int result = real(stream);
    return has_fault() ? EOF : result;
}

static void a_late_failure_leaves_the_old_file(void **state)
{
    (void)state;
    const lm_mat m = noise(4);
    put_file("old", BYTES("whole"));
    for (int format = 0; format < FORMATS; format++) {
        for (int call = 1; call <= CALLS_TO_REPLACE; call++) {
            calls_to_fault = call;
            assert_fails(write_as(format, "old", m), LM_ERR_FILE, "No space left on device");
            assert_file_is("old", BYTES("whole"));
            assert_int_equal(count_files("."), 1);
        }
    }
    lm_free(m);
}

static void a_late_kill_leaves_the_old_model_or_the_new(void **state)
{
    (void)state;
    const lm_mat m = noise(4);
    size_t size;
    assert_ok(write_as(MODEL, "new", m));
    char *new = get_file("new", &size);
    put_file("old", BYTES("whole"));
    for (int call = 1; call <= CALLS_TO_REPLACE + 1; call++) {
        const pid_t child = fork();
        if (child == 0) {
            calls_to_fault = call;
            fault_kills = true;
            _exit(write_as(MODEL, "old", m));
        }
        int outcome;
        assert_int_equal(waitpid(child, &outcome, 0), child);
        assert_true(WIFSIGNALED(outcome) && WTERMSIG(outcome) == SIGKILL);
        if (call <= CALLS_TO_REPLACE)
            assert_file_is("old", BYTES("whole"));
    }
    assert_file_is("old", new, size);
    free(new);
    lm_free(m);
}

static void die(int number)
{
    (void)number;
    raise(SIGKILL);
}

static void a_kill_leaves_the_old_file(void **state)
{
    (void)state;
    put_file("old", BYTES("whole"));
    const lm_mat m = noise(128);
    for (int format = 0; format < FORMATS; format++) {
        const pid_t child = fork();
        if (child == 0) {
            signal(SIGXFSZ, die);
            _exit(write_with_room(5000, format, "old", m));
        }
        int outcome;
        assert_int_equal(waitpid(child, &outcome, 0), child);
        assert_true(WIFSIGNALED(outcome) && WTERMSIG(outcome) == SIGKILL);
        assert_file_is("old", BYTES("whole"));
    }
    lm_free(m);
}

static mode_t mode_of(const char *path)
{
    struct stat facts;
    assert_int_equal(lstat(path, &facts), 0);
    return facts.st_mode;
}

static void links_are_followed_and_kept(void **state)
{
    (void)state;
    assert_false(mkdir("sub", 0700) || symlink("sub/second", "first") ||
                 symlink("file", "sub/second") || symlink("loop", "loop"));
    assert_ok(write_table("first"));
    assert_file_is("sub/file", BYTES(TABLE));
    put_file("sub/file", BYTES("old"));
    assert_ok(write_table("first"));
    assert_file_is("sub/file", BYTES(TABLE));
    assert_true(S_ISLNK(mode_of("first")) && S_ISLNK(mode_of("sub/second")));
    assert_fails(write_table("loop"), LM_ERR_FILE, "Too many levels of symbolic links");
}

static void permissions_follow_the_umask_or_the_old_file(void **state)
{
    (void)state;
    const mode_t before = umask(027);
    assert_ok(write_table("a"));
    assert_int_equal(mode_of("a") & 0777, 0640);
    assert_int_equal(chmod("a", 0604), 0);
    assert_ok(write_table("a"));
    assert_int_equal(mode_of("a") & 0777, 0604);
    umask(before);
}

static void a_read_only_file_is_left_alone(void **state)
{
    (void)state;
    assert_false(chmod(put_file("kept", BYTES("old")), 0444) || chmod(".", 0777) ||
                 mkdir("closed", 0755) || chmod(put_file("closed/a", BYTES("old")), 0666) ||
                 chmod("closed", 0555));
    /* Root may write anything, so it gives up its rights for a moment. */
    const bool root = geteuid() == 0;
    if (root && seteuid(65534) != 0) {
        print_message("root cannot become another user here\n");
        skip();
    }
    const lm_status read_only = write_table("kept"), closed = write_table("closed/a");
    assert_false((root && seteuid(0)) || chmod("closed", 0755));
    assert_int_equal(read_only, LM_ERR_FILE);
    assert_fails(closed, LM_ERR_FILE, "replacement in its folder: Permission denied");
    assert_file_is("kept", BYTES("old"));
    assert_file_is("closed/a", BYTES("old"));
}

static void redirected_output_keeps_its_order(void **state)
{
    (void)state;
    fflush(stdout);
    const int saved = dup(STDOUT_FILENO), log = open("log", O_WRONLY | O_CREAT, 0600);
    dup2(log, STDOUT_FILENO);
    printf("before ");
    const lm_status status = write_table("/dev/stdout");
    printf("after");
    fflush(stdout);
    dup2(saved, STDOUT_FILENO);
    close(saved);
    close(log);
    assert_ok(status);
    assert_file_is("log", BYTES("before " TABLE "after"));
}

static void a_named_pipe_is_written_in_place(void **state)
{
    (void)state;
    assert_int_equal(mkfifo("pipe", 0600), 0);
    assert_ok(lm_check_writable("pipe"));
    const int reader = open("pipe", O_RDONLY | O_NONBLOCK);
    assert_ok(write_table("pipe"));
    char text[16] = {0};
    assert_int_equal(read(reader, text, sizeof text - 1), strlen(TABLE));
    assert_string_equal(text, TABLE);
    assert_true(S_ISFIFO(mode_of("pipe")));

    char path[32];
    snprintf(path, sizeof path, "/dev/fd/%d", reader);
    assert_fails(lm_check_writable(path), LM_ERR_FILE, "Bad file descriptor");
    close(reader);
}

static void a_failing_stream_is_reported(void **state)
{
    (void)state;
    const lm_mat m = noise(2);
    FILE *stream = fopen(put_file("a", BYTES("")), "r");
    assert_fails(lm_print_csv(stream, m, NULL), LM_ERR_FILE, "cannot write");
    fclose(stream);
    assert_ok(lm_free(m));
}

static void paths_can_be_checked_beforehand(void **state)
{
    (void)state;
    static char name[2 * PATH_MAX];
    memset(name, 'n', sizeof name - 1);
    const char *longest = name + strlen(name) - NAME_MAX;
    put_file("old", BYTES("whole"));
    const char *const cases[][2] = {{"missing/a", "missing/a: cannot write: No such file"},
                                    {"missing/", "No such file"},
                                    {"old/a", "Not a directory"},
                                    {".", "Is a directory"},
                                    {longest - 1, "too long"},
                                    {name, "too long"}};
    for (size_t c = 0; c < COUNT(cases); c++) {
        assert_fails(lm_check_writable(cases[c][0]), LM_ERR_FILE, cases[c][1]);
        assert_fails(write_table(cases[c][0]), LM_ERR_FILE, cases[c][1]);
    }
    assert_fails(write_table(NULL), LM_ERR_ARGUMENT, "NULL");
    assert_ok(lm_check_writable("old"));
    assert_ok(lm_check_writable("new"));
    assert_file_is("old", BYTES("whole"));
    assert_int_equal(count_files("."), 1);
    assert_ok(write_table(longest));
    assert_file_is(longest, BYTES(TABLE));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FILE_TEST(a_full_disk_leaves_the_old_file),
        FILE_TEST(a_model_is_replaced_only_if_its_last_byte_fits),
        FILE_TEST(a_late_failure_leaves_the_old_file),
        FILE_TEST(a_late_kill_leaves_the_old_model_or_the_new),
        FILE_TEST(a_kill_leaves_the_old_file),
        FILE_TEST(links_are_followed_and_kept),
        FILE_TEST(permissions_follow_the_umask_or_the_old_file),
        FILE_TEST(a_read_only_file_is_left_alone),
        FILE_TEST(redirected_output_keeps_its_order),
        FILE_TEST(a_named_pipe_is_written_in_place),
        FILE_TEST(a_failing_stream_is_reported),
        FILE_TEST(paths_can_be_checked_beforehand),
    };
    return HARNESS_RUN_ONCE(tests);
}
