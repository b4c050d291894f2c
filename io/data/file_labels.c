/* A table of files and labels: which row is about which file of a folder. */

#include "examples.h"

enum { NONE = -1, LONGEST = 1024 };

/* A file goes by its path, and by each end of that which starts after a slash, with or without its
 * ending. An end that several files share finds none of them. */
static bool index_file(json_t *index, const char *path, int64_t file)
{
    lmio_key_room room;
    for (const char *start = lmio_key(path, 0, &room); start;
         start = strchr(start, '/') ? strchr(start, '/') + 1 : NULL) {
        const char *dot = strrchr(start, '.');
        for (int bare = 0; bare <= (dot && !strchr(dot, '/')); bare++) {
            char name[LONGEST];
            snprintf(name, sizeof name, "%.*s", bare ? (int)(dot - start) : LONGEST, start);
            if (!lmio_note_place(index, name, file))
                return false;
        }
    }
    return true;
}

/* The file that the longest end of a cell names, and how many bytes that end has. */
static int64_t find_file(const json_t *index, const char *cell, size_t *matched)
{
    lmio_key_room room;
    char name[LONGEST];
    snprintf(name, sizeof name, "%s", lmio_key(cell, 0, &room));
    for (char *slash = name; (slash = strchr(slash, '\\'));)
        *slash = '/';
    for (const char *start = name; start;
         start = strchr(start, '/') ? strchr(start, '/') + 1 : NULL) {
        const json_t *found = *start ? json_object_get(index, start) : NULL;
        *matched = strlen(start);
        if (found)
            return json_integer_value(found);
    }
    return NONE;
}

/* The column that names the most different files; labels such as 1 may name a few by chance. */
static int64_t find_files_column(const json_t *index, const lm_table *list, int64_t *marks,
                                 int64_t files)
{
    int64_t best = NONE, most = 0;
    for (int64_t j = 0; j < lm_table_cols(list); j++) {
        int64_t count = 0;
        size_t matched;
        memset(marks, 0, (size_t)files * sizeof *marks);
        for (int64_t i = 0; i < list->count; i++) {
            const int64_t file = find_file(index, lmio_cell(list, i, j), &matched);
            count += file >= 0 && marks[file]++ == 0;
        }
        /* Row numbers may name all files too, but then a column of whole names says more. */
        count = 2 * count + (count > 0 && !lmio_is_numeral(lmio_cell(list, list->count - 1, j)));
        best = count > most ? j : best;
        most = count > most ? count : most;
    }
    return best;
}

static lm_status find_labels_column(const lm_table *list, int64_t of_files, const char *wanted,
                                    int64_t *column)
{
    const int64_t cols = lm_table_cols(list);
    *column = !wanted && cols == 2                ? 1 - of_files
              : wanted && lmio_is_numeral(wanted) ? strtoll(wanted, NULL, 10) - 1
                                                  : NONE;
    for (int64_t j = 0; j < cols && *column == NONE; j++) {
        const char *name = lmio_cell(list, 0, j);
        if (wanted ? strcasecmp(name, wanted) == 0
                   : strcasecmp(name, "label") == 0 || strcasecmp(name, "class") == 0)
            *column = j;
    }
    if (*column >= 0 && *column < cols && *column != of_files)
        return LM_OK;
    return LMIO_BAD(list->cells->path,
                    "of its %" PRId64 " columns, none beside the files is '%.60s'", cols,
                    wanted ? wanted : "label");
}

/* One table may serve train/1.png and test/1.png, so the row with the longer match wins. */
static lm_status match_rows(const lmio_corpus *c, const json_t *index, const lm_table *list,
                            int64_t of_files, int64_t of_labels, int64_t *row_of)
{
    int64_t unused = 0, first = 0;
    for (int64_t i = 0; i < list->count; i++) {
        size_t matched, earlier = 0;
        const char *name = lmio_cell(list, i, of_files);
        const int64_t file = find_file(index, name, &matched);
        if (file == LMIO_SEVERAL)
            return LMIO_BAD_CELL(
                list, i, of_files,
                "'%.80s' could be more than one file; give its whole name and its folder", name);
        if (file == NONE) {
            first = unused == 0 ? i : first;
            unused += i > 0 && *name; /* the first may be a header */
            continue;
        }
        if (row_of[file] >= 0)
            find_file(index, lmio_cell(list, row_of[file], of_files), &earlier);
        if (matched == earlier &&
            strcmp(lmio_cell(list, i, of_labels), lmio_cell(list, row_of[file], of_labels)) != 0)
            return LMIO_BAD_CELL(list, i, of_labels, "line %" PRIu32 " gives '%.80s' another label",
                                 list->rows[row_of[file]].line, name);
        row_of[file] = matched > earlier ? i : row_of[file];
    }
    if (unused > 0)
        lm_warn(list->cells->path,
                "%" PRId64 " of its rows, such as '%.80s', name no file that was read from %.100s",
                unused, lmio_cell(list, first, of_files), c->path);
    return LM_OK;
}

lm_status lmio_match_files(const lmio_corpus *c, const lm_table *list, const char *label_column,
                           int64_t *row_of, int64_t *column)
{
    json_auto_t *index = json_object();
    for (int64_t k = 0; k < c->count; k++)
        if (!index_file(index, c->dataset->listing.files[k].path, k))
            return LMIO_NO_MEMORY(c->path);
    const int64_t of_files = find_files_column(index, list, row_of, c->count);
    if (of_files == NONE)
        return LMIO_BAD(list->cells->path,
                        "none of its columns names files of %.100s, such as '%.80s'", c->path,
                        c->dataset->listing.files[0].name);
    LMC_TRY(find_labels_column(list, of_files, label_column, column));
    for (int64_t k = 0; k < c->count; k++)
        row_of[k] = NONE;
    return match_rows(c, index, list, of_files, *column, row_of);
}
