/* Changes one thing in a model file and keeps it a valid safetensors file, so that the change
 * reaches the model's loader. arrays.c tries the container itself. */
#include <float.h>
#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tests/fuzz/input.h"

enum { LENGTH_BYTES = 8, TEXT_ROOM = 4096, MOST_ELEMENTS = 256 };

static const double reals[] = {0, -1, 0.5, 0.999999, 1e-30, 1e-320, 1e6, 1e30, -1e30, DBL_MAX};

static const char *draw_key(json_t *object, unsigned *seed)
{
    void *at = json_object_iter(object);
    for (size_t k = at ? draw(seed, json_object_size(object)) : 0; k > 0; k--)
        at = json_object_iter_next(object, at);
    return at ? json_object_iter_key(at) : "";
}

static json_t *changed_bytes(const char *old)
{
    char text[TEXT_ROOM];
    snprintf(text, sizeof text, "%s", old);
    text[LLVMFuzzerMutate((uint8_t *)text, strlen(text), sizeof text - 1)] = '\0';
    return json_string(text);
}

/* A new value, or NULL. */
static json_t *changed_json(json_t *old, unsigned *seed)
{
    const size_t count = json_array_size(old), k = count ? draw(seed, count) : 0;
    const char *key = draw_key(old, seed);
    if (draw(seed, 16) == 0)
        return json_loads((const char *[]){"[]", "{}", "\"\"", "1", "null"}[draw(seed, 5)],
                          JSON_DECODE_ANY, NULL);
    if (json_is_integer(old))
        return json_integer(awkward_integer(seed, json_integer_value(old)));
    if (json_is_real(old))
        return json_real(reals[draw(seed, COUNT(reals))]);
    if (json_is_boolean(old))
        return json_boolean(json_is_false(old));
    if (json_is_string(old))
        return changed_bytes(json_string_value(old));
    if (draw(seed, 8) == 0)
        (void)(count ? json_array_remove(old, k) : json_object_del(old, key));
    else if (count && draw(seed, 8) == 0)
        json_array_append_new(old, json_deep_copy(json_array_get(old, k)));
    else if (count)
        json_array_set_new(old, k, changed_json(json_array_get(old, k), seed));
    else if (*key)
        json_object_set_new(old, key, changed_json(json_object_get(old, key), seed));
    return json_incref(old);
}

static json_t *changed_text(const char *old, unsigned *seed)
{
    static const char *const words[] = {
        "dense",       "convolution", "filters",    "max_pooling", "average_pooling",
        "subsampling", "dropout",     "distortion", "identity",    "softmax",
        "relu",        "binary",      "gaussian",   "finetune",    "regenerate",
        "logistic",    "none",        "kl",         "textures",    "patches",
        "f32",         "f64",         "periodic",   "linear"};
    json_t *value = json_loads(old, JSON_DECODE_ANY, NULL), *text;
    if (json_is_object(value)) {
        json_t *changed = changed_json(value, seed);
        char *dump = json_dumps(changed, JSON_COMPACT | JSON_ENCODE_ANY);
        text = json_string(dump);
        free(dump);
        json_decref(changed);
    } else if (json_is_number(value) && draw(seed, json_is_real(value) ? 2 : 8)) {
        text = json_sprintf("%lld", (long long)awkward_integer(seed, json_integer_value(value)));
    } else if (json_is_number(value)) {
        text = json_sprintf("%.17g", reals[draw(seed, COUNT(reals))]);
    } else {
        text = draw(seed, 2) ? json_string(words[draw(seed, COUNT(words))]) : changed_bytes(old);
    }
    json_decref(value);
    return text;
}

/* A layer's settings are left out of its file where they are 0. */
static void add_setting(json_t *texts, const char *sibling, unsigned *seed)
{
    static const char *const names[] = {"window.height",
                                        "window.width",
                                        "window.stride_y",
                                        "window.stride_x",
                                        "window.dilation_y",
                                        "window.dilation_x",
                                        "window.pad_top",
                                        "window.pad_bottom",
                                        "window.pad_left",
                                        "window.pad_right",
                                        "window.mirrored",
                                        "window.groups",
                                        "units",
                                        "probability",
                                        "shift",
                                        "elastic",
                                        "smoothness"};
    const char *dot = strrchr(sibling, '.');
    char key[256];
    snprintf(key, sizeof key, "%.*s.%s", dot ? (int)(dot - sibling) : 0, sibling,
             names[draw(seed, COUNT(names))]);
    json_object_set_new(texts, key, changed_text("1", seed));
}

/* A checkpoint with no settings resumes with any data and options. */
static void clear_settings(json_t *texts)
{
    for (void *at = json_object_iter(texts); at; at = json_object_iter_next(texts, at))
        if (strstr(json_object_iter_key(at), "checkpoint.settings"))
            json_object_iter_set_new(texts, at, json_string(""));
}

static void change_texts(json_t *texts, unsigned *seed)
{
    const char *key = draw_key(texts, seed), *old = json_string_value(json_object_get(texts, key));
    const size_t way = draw(seed, 16);
    if (way == 0 || !old)
        json_object_del(texts, key);
    else if (way == 1)
        clear_settings(texts);
    else if (way < 5 && strstr(key, "layer."))
        add_setting(texts, key, seed);
    else
        json_object_set_new(texts, key, changed_text(old, seed));
}

/* The body is laid out again, with one tensor of another shape or type, or with an odd value. */
static size_t change_tensor(json_t *header, const uint8_t *old, size_t old_size, uint8_t *body,
                            size_t room, unsigned *seed)
{
    json_t *chosen = json_object_get(header, draw_key(header, seed));
    size_t size = 0;
    for (void *at = json_object_iter(header); at; at = json_object_iter_next(header, at)) {
        json_t *tensor = json_object_iter_value(at);
        json_int_t begin, end, shape[2];
        const char *type;
        if (json_unpack(tensor, "{sss[II]s[II]}", "dtype", &type, "shape", &shape[0], &shape[1],
                        "data_offsets", &begin, &end) != 0)
            continue;
        const size_t bytes = (size_t)end - (size_t)begin, start = size;
        if (begin < 0 || end < begin || (size_t)end > old_size ||
            size + bytes + MOST_ELEMENTS * sizeof(double) > room)
            return 0;
        memcpy(body + size, old + begin, bytes);
        bool wide = strcmp(type, "F64") == 0;
        const double value = reals[draw(seed, COUNT(reals))];
        size_t first = 0, count = 0; /* of the elements that get the value */
        if (tensor != chosen) {
            size += bytes;
        } else if (bytes >= sizeof(double) && draw(seed, 2)) {
            first = draw(seed, bytes / sizeof(double));
            count = 1;
            size += bytes;
        } else {
            wide ^= draw(seed, 4) == 0;
            shape[draw(seed, 2)] = (json_int_t)draw(seed, 9);
            count = (size_t)shape[0] * (size_t)shape[1] % MOST_ELEMENTS;
            size += count * (wide ? sizeof(double) : sizeof(float));
            json_object_set_new(tensor, "dtype", json_string(wide ? "F64" : "F32"));
            json_object_set_new(tensor, "shape", json_pack("[II]", shape[0], shape[1]));
        }
        for (size_t k = first; k < first + count; k++) {
            if (wide)
                memcpy(body + start + k * sizeof value, &value, sizeof value);
            else
                memcpy(body + start + k * sizeof(float), &(float){(float)value}, sizeof(float));
        }
        json_object_set_new(tensor, "data_offsets",
                            json_pack("[II]", (json_int_t)start, (json_int_t)size));
    }
    return size;
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed)
{
    uint64_t length = UINT64_MAX;
    if (size >= LENGTH_BYTES)
        memcpy(&length, bytes, sizeof length);
    json_t *header = length <= size - LENGTH_BYTES && size >= LENGTH_BYTES
                         ? json_loadb((const char *)bytes + LENGTH_BYTES, length, 0, NULL)
                         : NULL;
    uint8_t *body = header ? malloc(room) : NULL;
    if (!body)
        return LLVMFuzzerMutate(bytes, size, room);
    const uint8_t *old = bytes + LENGTH_BYTES + length;
    size_t body_size = size - LENGTH_BYTES - length;
    if (draw(&seed, 4)) {
        change_texts(json_object_get(header, "__metadata__"), &seed);
        memcpy(body, old, body_size);
    } else {
        body_size = change_tensor(header, old, body_size, body, room, &seed);
    }
    char *text = json_dumps(header, JSON_COMPACT);
    length = text ? strlen(text) : 0;
    if (text && LENGTH_BYTES + length + body_size <= room) {
        memcpy(bytes, &length, LENGTH_BYTES);
        memcpy(bytes + LENGTH_BYTES, text, length);
        memcpy(bytes + LENGTH_BYTES + length, body, body_size);
        size = LENGTH_BYTES + length + body_size;
    }
    free(text);
    free(body);
    json_decref(header);
    return size;
}
