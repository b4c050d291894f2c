/* Model files: safetensors whose metadata names the kind of model and its format's version. */
#include <limits.h>

#include "json.h"
#include "safetensors.h"

#define RESERVED "lazymat."
#define KIND_KEY RESERVED "kind"
#define VERSION_KEY RESERVED "version"

struct lm_model_file {
    json_t *texts;
    json_t *tensors;             /* by name; the values are "" while building */
    lmio_named_matrix *matrices; /* the names are the keys of `tensors`; `m` is set by building */
    size_t count;
    int version;

    bool opened;
    lmio_source source;

    lm_status failure; /* the first in building */
    char cause[256];
};

static const char *subject(const lm_model_file *file)
{
    return file && file->opened ? file->source.path : "model file";
}

const char *lm_model_file_name(const lm_model_file *file) { return subject(file); }

static const char *find_text(const lm_model_file *file, const char *key)
{
    return file && key ? json_string_value(json_object_get(file->texts, key)) : NULL;
}

static lm_status append(lm_model_file *file, lmio_named_matrix named)
{
    LMC_TRY(lmio_grow(&file->matrices, (int64_t)file->count, sizeof named, subject(file)));
    file->matrices[file->count++] = named;
    return LM_OK;
}

void lm_model_file_free(lm_model_file *file)
{
    if (!file)
        return;
    if (file->opened)
        lmio_source_close(&file->source);
    for (size_t k = 0; k < file->count; k++)
        if (file->matrices[k].owned)
            lm_free(file->matrices[k].m);
    json_decref(file->texts);
    json_decref(file->tensors);
    free(file->matrices);
    free(file);
}

/* ---- Building ------------------------------------------------------------------------------- */

static lm_status make_string(const char *text, json_t **string)
{
    const lm_status status = lmio_json_string(text, string);
    if (status == LM_ERR_ARGUMENT)
        return LMIO_FAIL(status, subject(NULL), "'%.80s' is not UTF-8", text);
    return status ? LMIO_NO_MEMORY(subject(NULL)) : LM_OK;
}

static lm_status insert(json_t *object, const char *key, const char *text)
{
    json_auto_t *name = NULL, *value = NULL;
    LMC_TRY(make_string(text, &value));
    LMC_TRY(make_string(key, &name));
    if (json_object_get(object, key))
        return LMIO_FAIL(LM_ERR_ARGUMENT, subject(NULL), "'%.80s' was added twice", key);
    return json_object_set(object, key, value) ? LMIO_NO_MEMORY(subject(NULL)) : LM_OK;
}

static lm_status insert_number(lm_model_file *file, const char *key, double number)
{
    if (!isfinite(number))
        return LMIO_FAIL(LM_ERR_ARGUMENT, subject(file), "'%.80s' is not finite", key);
    return insert(file->texts, key, lmio_spell(number, false).text);
}

lm_model_file *lm_model_file_new(const char *kind, int version)
{
    if (!kind || !*kind || version < 1)
        return LMIO_FAIL_NULL(LM_ERR_ARGUMENT, __func__,
                              "it needs a kind, and a version of at least 1");
    lm_model_file *file = malloc(sizeof *file);
    if (file)
        *file =
            (lm_model_file){.texts = json_object(), .tensors = json_object(), .version = version};
    if (!file || !file->texts || !file->tensors)
        (void)LMIO_NO_MEMORY(__func__);
    else if (!insert(file->texts, KIND_KEY, kind) && !insert_number(file, VERSION_KEY, version))
        return file;
    lm_model_file_free(file);
    return NULL;
}

static lm_status check_building(const lm_model_file *file)
{
    if (!file && lmio_follows_lack_of_memory())
        return LMIO_NO_MEMORY(subject(file));
    if (!file)
        return LMIO_FAIL(LM_ERR_ARGUMENT, subject(file), "it is NULL");
    if (file->opened)
        return LMIO_FAIL(LM_ERR_ARGUMENT, subject(file), "it was opened for reading");
    return LM_OK;
}

static lm_status check_addition(const lm_model_file *file, const char *name)
{
    LMC_TRY(check_building(file));
    if (!name)
        return LMIO_FAIL(LM_ERR_ARGUMENT, subject(file), "a name is NULL");
    if (strncmp(name, RESERVED, strlen(RESERVED)) == 0 || strcmp(name, LMIO_METADATA) == 0)
        return LMIO_FAIL(LM_ERR_ARGUMENT, subject(file), "the name '%.80s' is reserved", name);
    return LM_OK;
}

static lm_status remember(lm_model_file *file, lm_status status)
{
    if (status && file && !file->failure) {
        file->failure = status;
        snprintf(file->cause, sizeof file->cause, "%s", lm_last_error());
    }
    return status;
}

static lm_status check_tensor(const lm_model_file *file, lmio_named_matrix named)
{
    LMC_TRY(check_addition(file, named.name));
    if (!lm_valid(named.m))
        return LMIO_FAIL(lmio_follows_lack_of_memory() ? LM_ERR_MEMORY : LM_ERR_ARGUMENT,
                         subject(file), "'%.80s' is an invalid matrix", named.name);
    if (!named.stacked && lm_count(named.m) != 1)
        return LMIO_FAIL(LM_ERR_SHAPE, subject(file),
                         "'%.80s' is a stack of %" PRId64
                         " layers: use lm_layer or lm_model_file_add_stack",
                         named.name, lm_count(named.m));
    return LM_OK;
}

/* If `named.owned`, the file gets a copy of the matrix. */
static lm_status add_tensor(lm_model_file *file, lmio_named_matrix named)
{
    lm_status status = check_tensor(file, named);
    if (status)
        return remember(file, status);
    if (named.owned) {
        const lm_mat m = named.m;
        named.m = lm_new(lm_type_of(m), lm_rows(m), lm_cols(m));
        status = lm_valid(named.m) ? lm_assign(named.m, m) : lm_last_status();
    }
    if (!status)
        status = insert(file->tensors, named.name, "");
    if (!status) {
        named.name = json_object_iter_key(json_object_iter_at(file->tensors, named.name));
        status = append(file, named);
    }
    if (status && named.owned)
        lm_free(named.m);
    return remember(file, status);
}

lm_status lm_model_file_add_matrix(lm_model_file *file, const char *name, lm_mat m)
{
    return add_tensor(file, (lmio_named_matrix){.name = name, .m = m});
}

lm_status lm_model_file_add_copy(lm_model_file *file, const char *name, lm_mat m)
{
    return add_tensor(file, (lmio_named_matrix){name, m, .owned = true});
}

lm_status lm_model_file_add_stack(lm_model_file *file, const char *name, lm_mat stack)
{
    return add_tensor(file, (lmio_named_matrix){name, stack, .stacked = true});
}

lm_status lm_model_file_add_text(lm_model_file *file, const char *key, const char *text)
{
    lm_status status = check_addition(file, key);
    if (!status && !text)
        status = LMIO_FAIL(LM_ERR_ARGUMENT, subject(file), "the text of '%.80s' is NULL", key);
    return remember(file, status ? status : insert(file->texts, key, text));
}

lm_status lm_model_file_add_number(lm_model_file *file, const char *key, double number)
{
    const lm_status status = check_addition(file, key);
    return remember(file, status ? status : insert_number(file, key, number));
}

lm_status lmio_model_file_add_json(lm_model_file *file, const char *key, const json_t *value)
{
    LMC_AUTO char *text = value ? lmio_json_print(value) : NULL;
    if (!text && (value || lmio_follows_lack_of_memory()))
        return remember(file, LMIO_NO_MEMORY(subject(file)));
    return lm_model_file_add_text(file, key, text);
}

lm_status lm_model_file_write(const lm_model_file *file, const char *path)
{
    LMC_TRY(check_building(file));
    LMC_TRY(lmio_check_path(path));
    if (file->failure)
        return LMIO_FAIL(file->failure, path, "not written, after this error: %s", file->cause);
    return lmio_safetensors_write(path, file->texts, file->matrices, file->count);
}

/* ---- Reading -------------------------------------------------------------------------------- */

static lm_status check_envelope(lm_model_file *file, const char *kind, int newest_version)
{
    const char *found = find_text(file, KIND_KEY);
    if (!found && !kind)
        return LM_OK;
    if (!found)
        return LMIO_BAD(subject(file),
                        "a safetensors file, but not a lazymat model: it names no kind");
    if (kind && strcmp(found, kind) != 0)
        return LMIO_BAD(subject(file), "a model of the kind '%.80s', not '%.80s'", found, kind);
    int64_t version = 0;
    const lm_status status = lm_model_file_integer(file, VERSION_KEY, 1, INT_MAX, &version);
    file->version = (int)version;
    if (!status && kind && version > newest_version)
        return LMIO_BAD(subject(file),
                        "it needs a newer lazymat: its '%.80s' format has version %d, and this "
                        "one reads up to version %d",
                        kind, file->version, newest_version);
    return status;
}

static lm_status read_header(lm_model_file *file, const char *path, const char *kind, int newest)
{
    file->opened = true;
    LMC_TRY(lmio_source_open(&file->source, path));
    LMC_TRY(lmio_safetensors_read_header(&file->source, &file->texts, &file->tensors));
    LMC_TRY(check_envelope(file, kind, newest));
    LMC_TRY(lmio_safetensors_begin_body(&file->source, file->tensors));
    for (void *it = json_object_iter(file->tensors); it;
         it = json_object_iter_next(file->tensors, it))
        LMC_TRY(append(file, (lmio_named_matrix){.name = json_object_iter_key(it)}));
    return LM_OK;
}

lm_model_file *lm_model_file_open(const char *path, const char *kind, int newest_version)
{
    lm_model_file *file = lmio_allocate(0, sizeof *file, path ? path : __func__);
    return file && read_header(file, path, kind, newest_version) ? lm_model_file_free(file),
           NULL                                                  : file;
}

const char *lm_model_file_kind(const lm_model_file *file)
{
    const char *kind = find_text(file, KIND_KEY);
    return kind ? kind : "";
}

int lm_model_file_version(const lm_model_file *file) { return file ? file->version : 0; }

bool lm_model_file_has_matrix(const lm_model_file *file, const char *name)
{
    return file && name && json_object_get(file->tensors, name);
}

bool lm_model_file_has_text(const lm_model_file *file, const char *key)
{
    return find_text(file, key);
}

const char *lm_model_file_matrix_name(const lm_model_file *file, int64_t index)
{
    return file && index >= 0 && (size_t)index < file->count ? file->matrices[index].name : NULL;
}

/* NULL after an error. */
static const json_t *find_tensor(const lm_model_file *file, const char *name, const char *function)
{
    if (!file || !file->opened || !name)
        lmio_report(LM_ERR_ARGUMENT, function, "it needs an opened file and a name");
    else if (!lm_model_file_has_matrix(file, name))
        lmio_report(LM_ERR_FORMAT, subject(file), "it has no matrix '%.80s'", name);
    else
        return json_object_get(file->tensors, name);
    return NULL;
}

lm_type lm_model_file_type(const lm_model_file *file, const char *name)
{
    const json_t *tensor = find_tensor(file, name, __func__);
    return tensor ? lmio_safetensors_type(tensor) : LM_UNTYPED;
}

lm_mat lm_model_file_matrix(const lm_model_file *file, const char *name, lm_type type)
{
    const json_t *tensor = find_tensor(file, name, __func__);
    return tensor ? lmio_safetensors_read(&file->source, name, tensor, type, false) : lm_invalid();
}

lm_mat lm_model_file_stack(const lm_model_file *file, const char *name, lm_type type)
{
    const json_t *tensor = find_tensor(file, name, __func__);
    return tensor ? lmio_safetensors_read(&file->source, name, tensor, type, true) : lm_invalid();
}

const char *lm_model_file_text(const lm_model_file *file, const char *key)
{
    const char *text = find_text(file, key);
    if (!file || !key)
        lmio_report(LM_ERR_ARGUMENT, subject(file), "the file or the key is NULL");
    else if (!text)
        lmio_report(LM_ERR_FORMAT, subject(file), "it has no metadata '%.80s'", key);
    return text;
}
