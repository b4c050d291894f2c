#include "json.h"

/* Jansson's lexer keeps each token in one buffer, which doubles as needed, and does not notice if
 * that fails. So it is given ["   ", TEXT]: the blanks make the buffer large enough for any token,
 * and the parse is ended before their closing quote if any of them was lost. */
enum { OPENING, BLANKS, COMMA, TEXT, CLOSING, PARTS };

typedef struct {
    struct {
        const char *bytes;
        size_t size;
    } parts[PARTS];
    int part;
} feed;

static size_t give(void *buffer, size_t room, void *context)
{
    feed *f = context;
    while (f->part < PARTS && f->parts[f->part].size == 0)
        f->part++;
    if (f->part == PARTS || (f->part <= COMMA && errno == ENOMEM))
        return 0;
    const size_t size = f->parts[f->part].size < room ? f->parts[f->part].size : room;
    f->parts[f->part].size -= size;
    if (f->part == BLANKS) {
        memset(buffer, ' ', size);
    } else {
        memcpy(buffer, f->parts[f->part].bytes, size);
        f->parts[f->part].bytes += size;
    }
    return size;
}

static json_t *parse_after_blanks(const char *text, size_t size, json_error_t *error)
{
    size_t blanks = 16; /* a power of two, which leaves the buffer twice as large */
    while (2 * blanks < size + 4)
        blanks *= 2;
    feed f = {.parts = {{"[\"", 2}, {NULL, blanks}, {"\",", 2}, {text, size}, {"]", 1}}};
    errno = 0;
    return json_load_callback(give, &f, JSON_REJECT_DUPLICATES, error);
}

lm_status lmio_json_parse(const char *text, size_t size, json_t **value, json_error_t *error)
{
    json_t *both = parse_after_blanks(text, size, error);
    /* An allocation that succeeds at its second source also leaves ENOMEM. */
    if (!both && errno == ENOMEM)
        both = parse_after_blanks(text, size, error);
    const lm_status status = !both && errno == ENOMEM ? LM_ERR_MEMORY : LM_ERR_FORMAT;
    *value = json_array_size(both) == 2 ? json_incref(json_array_get(both, 1)) : NULL;
    if (both && !*value)
        snprintf(error->text, sizeof error->text, "more text follows its end");
    json_decref(both);
    return *value ? LM_OK : status;
}

/* Not json_dumps, which goes on after losing part of a key. */
char *lmio_json_print(const json_t *value)
{
    const size_t length = json_dumpb(value, NULL, 0, JSON_COMPACT);
    char *text = length ? calloc(length + 1, 1) : NULL;
    if (!text || json_dumpb(value, text, length, JSON_COMPACT) == length)
        return text;
    free(text);
    return NULL;
}

lm_status lmio_json_string(const char *text, json_t **string)
{
    errno = 0;
    if ((*string = json_string(text)))
        return LM_OK;
    return errno == ENOMEM ? LM_ERR_MEMORY : LM_ERR_ARGUMENT;
}

void lmio_json_append(json_t **list, json_t *value)
{
    if (json_array_append_new(*list, value) != 0) {
        json_decref(*list);
        *list = NULL;
    }
}

const char *lmio_json_other_than_text(json_t *object)
{
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        if (!json_is_string(json_object_iter_value(at)))
            return json_object_iter_key(at);
    return NULL;
}
