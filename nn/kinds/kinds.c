#include <private/kinds.h>

#include <stdarg.h>

/* ---- Parts ---------------------------------------------------------------------------------- */

lmc_part lmc_within(lmc_part part, const char *format, ...)
{
    const size_t used = strlen(part.prefix);
    va_list values;
    va_start(values, format);
    vsnprintf(part.prefix + used, sizeof part.prefix - used, format, values);
    va_end(values);
    return part;
}

bool lmc_has(lmc_part part, const char *name, bool present)
{
    return part.out ? present
                    : lm_model_file_has_text(part.in, LMC_KEY(part, name)) ||
                          lm_model_file_has_matrix(part.in, LMC_KEY(part, name));
}

lm_status lmc_demand(lmc_part part, bool condition, const char *cause)
{
    if (part.out || condition)
        return LM_OK;
    return LMC_FAIL(LM_ERR_FORMAT, "%s: %s", lm_model_file_name(part.in), cause);
}

/* ---- Numbers and choices -------------------------------------------------------------------- */

static lm_status write_field(lm_model_file *file, const char *key, const lmc_field *f, double value)
{
    if (!f->choices)
        return lm_model_file_add_number(file, key, value);
    return lm_model_file_add_text(file, key,
                                  lmc_choice_at(f->choices, (int)(value - f->least)).text);
}

static lm_status read_field(const lm_model_file *file, const char *key, const lmc_field *f,
                            void *member)
{
    if (f->storage == LMC_REAL)
        return lm_model_file_number(file, key, member);
    int64_t value;
    if (f->choices) {
        const char *text = lm_model_file_text(file, key);
        LMC_NEED(text);
        if (lmc_place_of(f->choices, text) < 0)
            return LMC_FAIL(LM_ERR_FORMAT, "%s: %s is '%.40s', which this release does not know",
                            lm_model_file_name(file), key, text);
        value = (int64_t)f->least + lmc_place_of(f->choices, text);
    } else {
        LMC_TRY(lm_model_file_integer(file, key, (int64_t)f->least, (int64_t)fmin(f->most, 0x1p53),
                                      &value));
    }
    lmc_set(f, member, (double)value);
    return LM_OK;
}

lm_status lmc_keep_fields(lmc_part part, const lmc_field *fields, void *base, bool sparse)
{
    for (const lmc_field *f = fields; f->name; f++) {
        void *member = (char *)base + f->offset;
        const double value = part.out ? lmc_get(f, member) : 0;
        if (!sparse || lmc_has(part, f->name, value != 0))
            LMC_TRY(part.out ? write_field(part.out, LMC_KEY(part, f->name), f, value)
                             : read_field(part.in, LMC_KEY(part, f->name), f, member));
    }
    return LM_OK;
}

/* ---- Matrices ------------------------------------------------------------------------------- */

/* An error unless every element is finite and above `least`. This looks on the host, where a file's
 * matrices must come anyway, since a GPU would compile a kernel for each shape. */
static lm_status check_values(lmc_part part, const char *name, lm_mat m, double least,
                              const char *fault)
{
    const bool is_f32 = lm_type_of(m) == LM_F32, is_plain = is_f32 || lm_type_of(m) == LM_F64;
    LM_AUTO const lm_mat widened = is_plain ? LM_NONE : lm_eval(lm_cast(m, LM_F64));
    LMC_TRY(is_plain ? LM_OK : lmc_made(widened));
    const int64_t count = lm_rows(m) * lm_cols(m) * lm_count(m);
    LMC_AUTO void *values = lmc_allocate(count, is_f32 ? sizeof(float) : sizeof(double));
    LMC_NEED(values);
    LMC_TRY(lm_to_col_major(is_plain ? m : widened, values));
    for (int64_t k = 0; k < count; k++) {
        const double value = is_f32 ? ((float *)values)[k] : ((double *)values)[k];
        if (!isfinite(value) || value <= least)
            return lm_raise(part.out ? LM_ERR_DIVERGED : LM_ERR_FORMAT, "%s: %s%s %s",
                            lm_model_file_name(part.in), part.prefix, name, fault);
    }
    return LM_OK;
}

static lm_status read_matrix(const lm_model_file *file, const char *key, lm_mat *m, lm_type type,
                             int64_t rows, int64_t cols)
{
    if (!lm_valid(*m = lm_model_file_matrix(file, key, LM_UNTYPED)))
        return lm_last_status();
    if (type != LM_UNTYPED && lm_type_of(*m) != type)
        return LMC_FAIL(LM_ERR_FORMAT, "%s: %s has another type than the layers before it",
                        lm_model_file_name(file), key);
    if (lm_rows(*m) == 0 || lm_cols(*m) == 0 || (rows && lm_rows(*m) != rows) ||
        (cols && lm_cols(*m) != cols))
        return LMC_FAIL(LM_ERR_FORMAT,
                        "%s: %s is %" PRId64 " x %" PRId64 ", which does not fit the model",
                        lm_model_file_name(file), key, lm_rows(*m), lm_cols(*m));
    return LM_OK;
}

lm_status lmc_keep_matrix(lmc_part part, const char *name, lm_mat *m, lm_type type, int64_t rows,
                          int64_t cols)
{
    if (!part.out)
        LMC_TRY(read_matrix(part.in, LMC_KEY(part, name), m, type, rows, cols));
    LMC_TRY(check_values(part, name, *m, -INFINITY, "holds NaN or infinity"));
    return part.out ? lm_model_file_add_matrix(part.out, LMC_KEY(part, name), *m) : LM_OK;
}

lm_status lmc_keep_positive(lmc_part part, const char *name, lm_mat *m, lm_type type, int64_t rows)
{
    LMC_TRY(lmc_keep_matrix(part, name, m, type, rows, 1));
    return part.out ? LM_OK : check_values(part, name, *m, 0, "is not above 0");
}

/* ---- Models --------------------------------------------------------------------------------- */

void *lmc_allocate(int64_t count, size_t size)
{
    void *memory = calloc((size_t)count + 1, size);
    return memory ? memory
                  : LMC_FAIL_NULL(LM_ERR_MEMORY, "out of memory for a model's %.0f bytes",
                                  (double)(count + 1) * (double)size);
}

void *lmc_blank(const lmc_kind *kind) { return lmc_allocate(0, kind->size); }

void *lmc_finish(const lmc_kind *kind, void *model, lm_status status)
{
    if (status != LM_OK)
        kind->free(model);
    return status == LM_OK ? model : NULL;
}

lm_status lmc_keep_model(lmc_part part, const lmc_kind *kind, void *slot)
{
    void *model;
    if (part.out) {
        memcpy(&model, slot, sizeof model);
    } else {
        model = lmc_blank(kind);
        memcpy(slot, &model, sizeof model);
    }
    return model ? kind->keep(part, model) : LM_ERR_MEMORY;
}

lm_status lmc_add(const lmc_kind *kind, lm_model_file *file, const char *prefix, const void *model)
{
    LMC_TRY(lmc_check_part(kind->name, file, prefix));
    if (!model)
        return LMC_FAIL(LM_ERR_ARGUMENT, "%s: the model to save is NULL", kind->name);
    return kind->keep(lmc_within((lmc_part){.out = file}, "%s", prefix), (void *)model);
}

void *lmc_take(const lmc_kind *kind, const lm_model_file *file, const char *prefix)
{
    void *model = lmc_check_part(kind->name, file, prefix) ? NULL : lmc_blank(kind);
    if (!model)
        return NULL;
    const lmc_part part = lmc_within((lmc_part){.in = file}, "%s", prefix);
    return lmc_finish(kind, model, kind->keep(part, model));
}

lm_status lmc_save(const lmc_kind *kind, const void *model, const char *path)
{
    if (!path)
        return LMC_FAIL(LM_ERR_ARGUMENT, "lm_%s_save: the path is NULL", kind->name);
    lm_model_file *file = lm_model_file_new(kind->name, kind->version);
    lm_status status = lmc_add(kind, file, "", model);
    if (status == LM_OK)
        status = lm_model_file_write(file, path);
    lm_model_file_free(file);
    return status;
}

void *lmc_load(const lmc_kind *kind, const char *path)
{
    lm_model_file *file = lm_model_file_open(path, kind->name, kind->version);
    void *model = lmc_take(kind, file, "");
    lm_model_file_free(file);
    return model;
}
