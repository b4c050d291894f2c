/* Listing a folder's files. */
#include "dataset.h"

#include <dirent.h>
#include <sys/stat.h>

static const struct {
    const char *description, *endings[7];
} kinds[] = {
    [LMIO_IMAGES] = {"PNG, JPEG or TIFF", {".png", ".jpg", ".jpeg", ".jfif", ".tif", ".tiff"}},
    [LMIO_DESCRIPTORS] = {".npy, .csv or .tsv",
                          {".npy", ".csv", ".tsv", ".npy.gz", ".csv.gz", ".tsv.gz"}},
};

/* ---- Walking -------------------------------------------------------------------------------- */

enum { OTHER_ENDING, TOO_DEEP, HIDDEN, REASONS };

typedef struct {
    lmio_file_kind kind;
    lmio_listing *listing; /* NULL to stop at the first file, and to report nothing */
    size_t root_length;
    bool found;
    struct {
        int64_t count;
        char first[80];
    } skipped[REASONS];
} walk;

static bool is_wanted(const char *name, lmio_file_kind kind)
{
    for (const char *const *ending = kinds[kind].endings; *ending; ending++)
        if (lmio_has_ending(name, *ending))
            return true;
    return false;
}

static int is_inside(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static lm_status add_file(lmio_listing *listing, const char *path, size_t name_at, int64_t class)
{
    LMC_TRY(lmio_grow(&listing->files, listing->count, sizeof *listing->files, path));
    char *copy = strdup(path);
    listing->files[listing->count++] = (lmio_listed){copy, copy ? copy + name_at : NULL, class, 0};
    return copy ? LM_OK : LMIO_NO_MEMORY(path);
}

static lm_status add_folder(lmio_listing *listing, const char *name)
{
    LMC_TRY(lmio_grow(&listing->folders, listing->folder_count, sizeof(char *), name));
    return (listing->folders[listing->folder_count++] = strdup(name)) ? LM_OK
                                                                      : LMIO_NO_MEMORY(name);
}

static lm_status visit_folder(walk *w, const char *path, bool is_root);

static lm_status skip(walk *w, int reason, const char *path)
{
    if (w->skipped[reason].count++ == 0)
        snprintf(w->skipped[reason].first, sizeof w->skipped[reason].first, "%s",
                 path + w->root_length);
    return LM_OK;
}

static void warn_of_skipped(const walk *w, const char *path)
{
    for (int reason = 0; reason < REASONS; reason++) {
        const int64_t count = w->skipped[reason].count;
        if (count > 0)
            lm_warn(path, "skipped %" PRId64 " %s%s, %s%s: %s%s", count,
                    reason == TOO_DEEP ? "folder" : "file", count > 1 ? "s" : "",
                    count > 1 ? "such as " : "", w->skipped[reason].first,
                    reason == HIDDEN     ? "hidden"
                    : reason == TOO_DEEP ? "only one level of folders is read"
                                         : "not ",
                    reason == OTHER_ENDING ? kinds[w->kind].description : "");
    }
}

static lm_status visit(walk *w, const char *path, const char *name, bool in_root)
{
    lmio_listing *listing = w->listing;
    struct stat facts;
    if (*name == '.')
        return skip(w, HIDDEN, path);
    /* A link that leads nowhere is kept, so that its reader will name it. */
    const mode_t mode = stat(path, &facts) == 0 ? facts.st_mode : S_IFREG;
    if (S_ISDIR(mode) && in_root) {
        const int64_t before = listing ? listing->count : 0;
        const lm_status status = visit_folder(w, path, false);
        return !status && listing && listing->count > before ? add_folder(listing, name) : status;
    }
    if (!S_ISREG(mode) || !is_wanted(name, w->kind))
        return skip(w, S_ISDIR(mode) ? TOO_DEEP : OTHER_ENDING, path);
    w->found = true;
    return listing ? add_file(listing, path, w->root_length, in_root ? -1 : listing->folder_count)
                   : LM_OK;
}

static lm_status visit_folder(walk *w, const char *path, bool is_root)
{
    struct dirent **entries;
    const int count = scandir(path, &entries, is_inside, versionsort);
    if (count < 0 && !w->listing)
        return errno == ENOMEM ? LM_ERR_MEMORY : LM_OK;
    if (count < 0)
        return lmio_fail_errno(errno, path, "cannot list");
    const char *slash = lmio_has_ending(path, "/") ? "" : "/";
    if (is_root)
        w->root_length = strlen(path) + strlen(slash);
    lm_status status = LM_OK;
    for (int k = 0; k < count; free(entries[k++])) {
        char inner[PATH_MAX + NAME_MAX + 2]; /* a longer `path` could not have been listed */
        snprintf(inner, sizeof inner, "%s%s%s", path, slash, entries[k]->d_name);
        if (!status && (w->listing || !w->found))
            status = visit(w, inner, entries[k]->d_name, is_root);
    }
    free(entries);
    return status;
}

/* ---- Listings ------------------------------------------------------------------------------- */

lm_data_kind lmio_kind_of_folder(const char *path)
{
    walk images = {.kind = LMIO_IMAGES}, descriptors = {.kind = LMIO_DESCRIPTORS};
    if (!visit_folder(&images, path, true) &&
        (images.found || !visit_folder(&descriptors, path, true)))
        return descriptors.found ? LM_DATA_DESCRIPTORS : LM_DATA_IMAGES;
    errno = ENOMEM;
    return LM_DATA_UNKNOWN;
}

lm_status lmio_list(lmio_listing *listing, const char *path, lmio_file_kind kind)
{
    *listing = (lmio_listing){0};
    LMC_TRY(lmio_check_path(path));
    struct stat facts;
    if (stat(path, &facts) != 0 || !S_ISDIR(facts.st_mode))
        return add_file(listing, path, strlen(path) - strlen(basename(path)), -1);

    walk w = {.kind = kind, .listing = listing};
    const lm_status status = visit_folder(&w, path, true);
    warn_of_skipped(&w, path);
    LMC_TRY(status);
    if (listing->count == 0)
        return LMIO_BAD(path, "no %s files are in it, or in the folders right in it",
                        kinds[kind].description);
    for (int64_t k = 0; k < listing->count && listing->folder_count > 0; k++)
        if (listing->files[k].class < 0)
            return LMIO_BAD(listing->files[k].path,
                            "it has no class, but lies beside class folders such as '%.80s'",
                            listing->folders[0]);
    return LM_OK;
}

void lmio_listing_free(lmio_listing *listing)
{
    for (int64_t k = 0; k < listing->count; k++)
        free(listing->files[k].path);
    for (int64_t k = 0; k < listing->folder_count; k++)
        free(listing->folders[k]);
    free(listing->files);
    free(listing->folders);
}
