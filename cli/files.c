#include "files.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

static bool same_file(const char *a, const char *b)
{
    struct stat first, second;
    return b && stat(a, &first) == 0 && stat(b, &second) == 0 && S_ISREG(first.st_mode) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

const char *cli_input(const char *path) { return strcmp(path, "-") == 0 ? "/dev/stdin" : path; }

static bool is_named(const char *path)
{
    return strcmp(path, "-") != 0 ||
           CLI_FAIL(LM_ERR_ARGUMENT,
                    "'-' would be standard output, where the results go: give a name");
}

bool cli_check_output(const char *path, const char *input, const char *other_input)
{
    if (!path)
        return true;
    if (!is_named(path))
        return false;
    if (!same_file(path, input) && !same_file(path, other_input))
        return lm_check_writable(path) == LM_OK;
    lm_raise(LM_ERR_FILE, "%s: the output would replace an input", path);
    return false;
}

/* The file's own name; *folder is filled for the folder that it lies in. */
static const char *locate(const char *path, struct stat *folder)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    char above[PATH_MAX];
    snprintf(above, sizeof above, "%.*s.", (int)(name - path), path);
    return stat(above, folder) == 0 ? name : NULL;
}

bool cli_same_place(const char *a, const char *b)
{
    struct stat first, second;
    if (stat(a, &first) == 0)
        return same_file(a, b);
    const char *name = locate(a, &first), *other_name = locate(b, &second);
    return name && other_name && strcmp(name, other_name) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static bool refuse_folder(const char *path, int error)
{
    lm_raise(LM_ERR_FILE, "%s: cannot make the folder: %s", path, strerror(error));
    return false;
}

bool cli_make_folder(const char *path)
{
    if (!is_named(path))
        return false;
    const size_t length = strlen(path);
    if (length == 0 || length >= PATH_MAX)
        return refuse_folder(path, length ? ENAMETOOLONG : ENOENT);
    for (size_t end = 1; end <= length; end++) {
        if (path[end] != '/' && path[end] != '\0')
            continue;
        char folder[PATH_MAX];
        snprintf(folder, sizeof folder, "%.*s", (int)end, path);
        if (mkdir(folder, 0777) != 0 && errno != EEXIST)
            return refuse_folder(folder, errno);
    }
    return true;
}
