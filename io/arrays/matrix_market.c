/* Matrix Market files: a banner, a line of sizes, and a line for each entry. Nothing is allocated
 * on the word of the sizes, so memory grows only with the entries that have arrived.
 *
 * "coordinate" entries count from 1 and come in any order. An "array" lists every value, column by
 * column, and its zeros are not stored. Reals count as f64, and may be nan or inf. Integers count
 * as i64, so the type must hold each exactly. A symmetric coordinate file may list either triangle,
 * but not entries of both. The banner may be in any letter case, lines may end in CRLF, and blank
 * lines and comments are skipped. LM_F16 and LM_BF16 give f32 values rounded to that type. */

#include "array.h"
#include "tables/values.h"
#include "window.h"

enum { MAX_LINE = 1 << 20, MAX_WORDS = 5 };
enum { BLOCK = 1 << 16 }; /* bytes that are read at a time, and so parsed from the cache */

/* The vectors that a caller multiplies are as long as the sides, so a file must earn those too. */
enum { FREE_SIDE = 1 << 24, SIDE_PER_ENTRY = 1024 };

typedef enum { REAL, INTEGER, PATTERN } field_kind;
typedef enum { GENERAL, SYMMETRIC, SKEW } symmetry_kind;

typedef struct {
    int32_t row, col;
    int64_t value; /* room for one of any type */
} entry;

typedef struct {
    lmio_source *source;
    char *buffer, *next, *end; /* from `next` to `end` is unread */
    int64_t line;              /* the latest one's number, from 1 */
    int word_count;            /* in it; -1 at the end of the file */
    const char *words[MAX_WORDS];

    bool dense; /* the form "array": all values, column by column, without indices */
    field_kind field;
    symmetry_kind symmetry;
    int64_t rows, cols, promised, sizes_line;
    int triangle; /* of a symmetric file's entries so far: 1 below the diagonal, -1 above, or 0 */

    lm_type type;
    int64_t count;
    entry *entries;
} market_file;

#define FAIL(status, file, format, ...)                                                \
    LMIO_FAIL(status, (file)->source->path, "line %" PRId64 ": " format, (file)->line, \
              ##__VA_ARGS__)
#define DAMAGED(...) FAIL(LM_ERR_FORMAT, __VA_ARGS__)

/* ---- Lines ---------------------------------------------------------------------------------- */

/* Reads until the next line is whole. Its end is NULL if there is none. */
static lm_status find_end(market_file *file, char **end)
{
    file->line++;
    while (!(*end = memchr(file->next, '\n', (size_t)(file->end - file->next)))) {
        const int64_t kept = file->end - file->next;
        if (kept > MAX_LINE)
            return DAMAGED(file, "it is longer than %d bytes", MAX_LINE);
        file->next = memmove(file->buffer, file->next, (size_t)kept);
        const int64_t got = lmio_source_read_on(file->source, file->buffer + kept, BLOCK);
        file->end = file->buffer + kept + got;
        if (file->source->failure || kept + got == 0)
            return file->line--, file->source->failure;
        if (got == 0)
            *file->end++ = '\n';
    }
    return LM_OK;
}

/* Moves to the next line that has words, and does not start with `comment`, which may be 0. */
static lm_status next_line(market_file *file, char comment)
{
    for (file->word_count = 0; file->word_count == 0;) {
        char *end;
        LMC_TRY(find_end(file, &end));
        if (!end)
            return file->word_count = -1, LM_OK;
        for (char *at = file->next; at <= end && (file->word_count || !comment || *at != comment);
             *at++ = '\0') {
            const char *word = at;
            while ((unsigned char)*at > ' ')
                at++;
            if (at > word && file->word_count++ < MAX_WORDS)
                file->words[file->word_count - 1] = word;
            if (*at != ' ' && (*at < '\t' || *at > '\r'))
                return DAMAGED(file, "the byte %d is not text", *at);
        }
        file->next = end + 1;
    }
    return LM_OK;
}

/* ---- The header ----------------------------------------------------------------------------- */

static bool is_word(const char *word, const char *wanted)
{
    return strcasecmp_l(word, wanted, lmio_c_locale()) == 0;
}

/* Which of the choices, which end with NULL, a word of the banner is. */
static lm_status choose(const market_file *file, int word, const char *const *choices,
                        const char *wanted, int *choice)
{
    for (*choice = 0; choices[*choice]; ++*choice)
        if (is_word(file->words[word], choices[*choice]))
            return LM_OK;
    return DAMAGED(file, "the banner has '%.40s' in the place of %s", file->words[word], wanted);
}

static lm_status read_banner(market_file *file)
{
    static const char *const objects[] = {"matrix", NULL};
    static const char *const forms[] = {"coordinate", "array", NULL};
    static const char *const fields[] = {"real",   "integer",          "pattern",
                                         "double", "unsigned-integer", NULL};
    static const field_kind field_kinds[] = {REAL, INTEGER, PATTERN, REAL, INTEGER};
    static const char *const symmetries[] = {"general", "symmetric", "skew-symmetric", NULL};

    const char *const *words = file->words;
    LMC_TRY(next_line(file, 0));
    if (file->word_count < 1 || !is_word(words[0], "%%MatrixMarket"))
        return DAMAGED(file, "not a Matrix Market file, which starts with %%%%MatrixMarket");
    if (file->word_count != 5)
        return DAMAGED(file, "the banner needs four more words, such as 'matrix coordinate real "
                             "general'");
    if (is_word(words[3], "complex") || is_word(words[4], "hermitian"))
        return DAMAGED(file, "the matrix is %s %s, and lazymat has no complex numbers", words[3],
                       words[4]);

    int object, form, field, symmetry;
    if (choose(file, 1, objects, "matrix", &object) ||
        choose(file, 2, forms, "coordinate or array", &form) ||
        choose(file, 3, fields, "real, integer or pattern", &field) ||
        choose(file, 4, symmetries, "general, symmetric or skew-symmetric", &symmetry))
        return LM_ERR_FORMAT;
    file->dense = form == 1;
    file->field = field_kinds[field];
    file->symmetry = (symmetry_kind)symmetry;
    if (file->field == PATTERN && (file->dense || file->symmetry == SKEW))
        return DAMAGED(file, "a pattern has no values, so it cannot be %s",
                       file->dense ? "an array" : "skew-symmetric");
    return LM_OK;
}

/* The value of a word of digits alone, or else -1. From 2^31 on, it is only known to be so large.
 */
static int64_t count_in(const char *word)
{
    int64_t count = 0;
    for (; *word >= '0' && *word <= '9'; word++)
        count = count > INT32_MAX ? count : 10 * count + (*word - '0');
    return *word ? -1 : count;
}

static lm_status read_sizes(market_file *file)
{
    static const char *const names[] = {"rows", "columns", "entries"};
    LMC_TRY(next_line(file, '%'));
    if (file->word_count < 0)
        return DAMAGED(file, "truncated: the file ends before its line of sizes");
    if (file->word_count != (file->dense ? 2 : 3))
        return DAMAGED(file, "the line of sizes should give the numbers of %s",
                       file->dense ? "rows and columns" : "rows, columns and entries");
    int64_t sizes[3] = {0};
    for (int k = 0; k < file->word_count; k++) {
        sizes[k] = count_in(file->words[k]);
        if (sizes[k] < 0 || sizes[k] > INT32_MAX)
            return DAMAGED(file, "the number of %s is '%.40s', but must be from 0 to %d", names[k],
                           file->words[k], INT32_MAX);
    }
    const int64_t rows = file->rows = sizes[0], cols = file->cols = sizes[1];
    file->sizes_line = file->line;
    file->promised = !file->dense                  ? sizes[2]
                     : file->symmetry == SYMMETRIC ? rows * (rows + 1) / 2
                     : file->symmetry == SKEW      ? rows * (rows - 1) / 2
                                                   : rows * cols;
    if (file->symmetry != GENERAL && rows != cols)
        return DAMAGED(file,
                       "a matrix of %" PRId64 " x %" PRId64 " is not square, so it has no symmetry",
                       rows, cols);
    const int64_t side = rows > cols ? rows : cols;
    if (side > FREE_SIDE && side / SIDE_PER_ENTRY > file->promised)
        return DAMAGED(file,
                       "%" PRId64 " x %" PRId64 " is too large for %" PRId64
                       " entries: a side above %d needs an entry for every %d rows or columns",
                       rows, cols, file->promised, FREE_SIDE, SIDE_PER_ENTRY);
    return LM_OK;
}

/* ---- Entries -------------------------------------------------------------------------------- */

/* An entry's value: `whole` if the result has an integer type, else `real`. */
typedef struct {
    double real;
    int64_t whole;
} entry_value;

static lm_status fail_to_hold(const market_file *file, const char *what, const char *word)
{
    return FAIL(LM_ERR_TYPE, file, "%s cannot hold %s%.40s", lm_type_name(file->type), what, word);
}

static lm_status parse_whole(const market_file *file, const char *word, entry_value *value)
{
    if (!lmio_numeral_integer(word, 0, &value->whole))
        return file->field == INTEGER ? DAMAGED(file, "'%.40s' is not an integer of 64 bits", word)
                                      : fail_to_hold(file, "", word);
    const bool negative = value->whole < 0;
    const uint64_t magnitude = negative ? -(uint64_t)value->whole : (uint64_t)value->whole;
    if (!lmio_holds_integer(file->type, negative, magnitude))
        return fail_to_hold(file, "the integer ", word);
    if (file->symmetry == SKEW && !lmio_holds_integer(file->type, !negative, magnitude))
        return fail_to_hold(file, "the mirror image of ", word);
    value->real = (double)value->whole;
    return LM_OK;
}

static lm_status parse_not_finite(const market_file *file, const char *word, entry_value *value)
{
    const char *name = word + (*word == '-' || *word == '+');
    if (file->field == REAL && is_word(name, "nan"))
        value->real = NAN;
    else if (file->field == REAL && (is_word(name, "inf") || is_word(name, "infinity")))
        value->real = *word == '-' ? -INFINITY : INFINITY;
    else
        return DAMAGED(file, "'%.40s' is not %s", word,
                       file->field == REAL ? "a number" : "an integer");
    return lmc_is_integer(file->type) ? fail_to_hold(file, "", word) : LM_OK;
}

static lm_status parse_value(const market_file *file, const char *word, entry_value *value)
{
    lmio_numeral numeral;
    if (!lmio_numeral_scan(word, &numeral) || numeral.mark == ',')
        return parse_not_finite(file, word, value);
    if (file->field == INTEGER || lmc_is_integer(file->type))
        return parse_whole(file, word, value);
    value->real = lmio_numeral_value(word, &numeral);
    return isfinite(value->real) && lmc_holds(file->type, value->real)
               ? LM_OK
               : fail_to_hold(file, "", word);
}

static lm_status parse_index(const market_file *file, int word, int64_t *index)
{
    const int64_t count = word == 0 ? file->rows : file->cols;
    *index = count_in(file->words[word]) - 1;
    if (*index >= 0 && *index < count)
        return LM_OK;
    return DAMAGED(file, "the %s is '%.40s', but must be from 1 to %" PRId64,
                   word == 0 ? "row" : "column", file->words[word], count);
}

static lm_status append(market_file *file, int64_t row, int64_t col, entry_value value)
{
    if (file->count == INT32_MAX)
        return DAMAGED(file, "too large: a sparse matrix has at most %d entries", INT32_MAX);
    if (file->count % (1 << 20) == 0)
        LMC_TRY(lmio_check_memory((double)file->count * 2 * sizeof(entry), file->source->path));
    LMC_TRY(lmio_grow(&file->entries, file->count + 1, sizeof(entry), file->source->path));
    entry *e = &file->entries[file->count++];
    *e = (entry){(int32_t)row, (int32_t)col, 0};
    if (lmc_is_integer(file->type))
        lmio_store_integer(&e->value, file->type, 0, value.whole);
    else
        lmio_store(&e->value, file->type, 0, value.real);
    return LM_OK;
}

/* The format asks for the lower triangle. The upper is as clear, but both would count twice. */
static lm_status append_mirror(market_file *file, int64_t row, int64_t col, entry_value value)
{
    if (row == col)
        return file->symmetry == SKEW && value.real != 0
                   ? DAMAGED(file, "a skew-symmetric matrix has only zeros on its diagonal")
                   : LM_OK;
    const int triangle = row > col ? 1 : -1;
    if (triangle == -file->triangle)
        return DAMAGED(file, "a file with a symmetry lists one triangle, but this has entries "
                             "both above and below the diagonal");
    file->triangle = triangle;
    if (file->symmetry == SKEW)
        value = (entry_value){-value.real, lmc_is_integer(file->type) ? -value.whole : 0};
    return append(file, col, row, value);
}

/* The place is that of an array's value. Any other entry gives its own. */
static lm_status parse_entry(market_file *file, int64_t row, int64_t col)
{
    const int words = (file->dense ? 0 : 2) + (file->field != PATTERN);
    if (file->word_count != words)
        return DAMAGED(file, "an entry should be %s, but this has %d word%s",
                       file->dense  ? "one value"
                       : words == 2 ? "a row and a column"
                                    : "a row, a column and a value",
                       file->word_count, file->word_count == 1 ? "" : "s");
    if (!file->dense && (parse_index(file, 0, &row) || parse_index(file, 1, &col)))
        return LM_ERR_FORMAT;
    entry_value value = {1, 1};
    if (file->field != PATTERN)
        LMC_TRY(parse_value(file, file->words[words - 1], &value));
    if (file->dense && value.real == 0)
        return LM_OK;
    LMC_TRY(append(file, row, col, value));
    return file->symmetry == GENERAL ? LM_OK : append_mirror(file, row, col, value);
}

static int64_t first_listed_row(const market_file *file, int64_t col)
{
    return file->symmetry == GENERAL ? 0 : col + (file->symmetry == SKEW);
}

static lm_status read_entries(market_file *file)
{
    lm_status status = lmio_grow(&file->entries, 0, sizeof(entry), file->source->path);
    int64_t col = 0, row = first_listed_row(file, col), found = 0;
    while (!status && !(status = next_line(file, '%')) && file->word_count > 0) {
        if (found++ == file->promised)
            return DAMAGED(file,
                           "more follows the %" PRId64 " entries that line %" PRId64 " promises",
                           file->promised, file->sizes_line);
        status = parse_entry(file, row, col);
        if (++row == file->rows)
            row = first_listed_row(file, ++col);
    }
    if (!status && found < file->promised)
        return DAMAGED(file,
                       "truncated: the file ends after %" PRId64 " of the %" PRId64
                       " entries that line %" PRId64 " promises",
                       found, file->promised, file->sizes_line);
    return status;
}

/* ---- The matrix ----------------------------------------------------------------------------- */

/* The entries are the columns of a matrix of indices, and of one of values. */
static lm_sparse *assemble(const market_file *file)
{
    const int64_t height = (int64_t)(sizeof(entry) / lm_type_size(file->type));
    LM_AUTO const lm_mat indices = lm_wrap(LM_I32, 4, file->count, file->entries, 4, LM_CPU);
    LM_AUTO const lm_mat values =
        lm_wrap(file->type, height, file->count, file->entries, height, LM_CPU);
    return lm_sparse_new(file->rows, file->cols, lm_row(indices, 0), lm_row(indices, 1),
                         lm_row(values, height / 2));
}

/* The SuiteSparse collection comes in tar archives, whose mark lies far past the first bytes. */
static lm_status refuse(lmio_source *source)
{
    enum { MARK_AT = 257 - LMIO_MAGIC_SIZE };
    char header[MARK_AT + 5] = "";
    lmio_source_read_on(source, header, sizeof header);
    LMC_TRY(source->failure);
    if (memcmp(header + MARK_AT, "ustar", 5) == 0)
        return LMIO_BAD(source->path,
                        "this is a tar archive: unpack it, and read the .mtx file inside");
    return lmio_fail_other_format(source, "a Matrix Market file, which starts with %%MatrixMarket");
}

static lm_status parse(market_file *file, lmio_source *source)
{
    const unsigned char first = source->magic[0];
    const bool may_have_banner = first == '%' || first <= ' ' || first == 0xef; /* UTF-8's mark */
    if (!lmio_is_matrix_market(source->magic) && !(may_have_banner && lmio_is_text(source)))
        return refuse(source);
    LMC_NEED(file->buffer = lmio_allocate(MAX_LINE + BLOCK, 1, source->path));
    memcpy(file->buffer, source->magic, LMIO_MAGIC_SIZE);
    file->next = file->buffer + (memcmp(source->magic, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
    file->end = file->buffer + source->header_size;
    LMC_TRY(read_banner(file));
    LMC_TRY(read_sizes(file));
    if (file->type == LM_UNTYPED)
        file->type = file->field == PATTERN ? LM_F32 : LM_F64;
    return read_entries(file);
}

lm_sparse *lm_sparse_read(const char *path, lm_type type)
{
    if (type != LM_UNTYPED && !lmio_digits(type))
        return LMIO_FAIL_NULL(LM_ERR_ARGUMENT, __func__, "%d is not a type", (int)type);
    LMIO_OPENED lmio_source source;
    market_file file = {&source, .type = type};
    lm_sparse *matrix =
        lmio_source_open(&source, path) || parse(&file, &source) ? NULL : assemble(&file);
    free(file.entries);
    free(file.buffer);
    return matrix;
}
