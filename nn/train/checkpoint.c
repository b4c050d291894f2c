/* In a file, a checkpoint is the text "settings", the numbers "stage", "epoch", "step", "stream"
 * and "states", and a matrix "state.K.value" for each of those, in the order of their making. */
#include "run.h"

#include <stdarg.h>

/* ---- Identities ----------------------------------------------------------------------------- */

void lmn_note_text(lmn_identity *identity, const char *format, ...)
{
    char *end = strchr(identity->settings, '\0');
    va_list values;
    va_start(values, format);
    vsnprintf(end, sizeof identity->settings - strlen(identity->settings) - 1, format, values);
    va_end(values);
    memcpy(strchr(end, '\0'), "\n", 2);
}

void lmn_note(lmn_identity *identity, const char *name, double value)
{
    char text[32];
    snprintf(text, sizeof text, "%.15g", value);
    if (strtod(text, NULL) != value)
        snprintf(text, sizeof text, "%.17g", value);
    char *comma = strchr(text, ','); /* the same text in every locale */
    if (comma)
        *comma = '.';
    lmn_note_text(identity, "%s=%s", name, text);
}

/* A hash of the values' bits, which is the same on every device. */
static lm_status add_to_hash(uint64_t *hash, lm_mat m)
{
    const size_t bytes_per_col = (size_t)lm_rows(m) * lm_type_size(lm_type_of(m));
    for (int64_t j = 0; j < lm_cols(m); j += LMN_CHUNK) {
        const lm_mat chunk = lmn_chunk(m, j);
        const size_t count =
            (bytes_per_col * (size_t)lm_cols(chunk) + 3) / 4; /* halves may be odd */
        LMC_AUTO uint32_t *words = lmc_allocate((int64_t)count, sizeof *words);
        LMC_NEED(words);
        LMC_TRY(lm_to_col_major(chunk, (void *)words));
        for (size_t k = 0; k < count; k++) {
            *hash = (*hash ^ words[k]) * UINT64_C(0x9E3779B97F4A7C15);
            *hash ^= *hash >> 32;
        }
    }
    return LM_OK;
}

/* Each member hands the hash on to the next. */
static lm_status note_fingerprint(lmn_identity *identity, const char *name, lm_mat m,
                                  const lmn_run *run)
{
    uint64_t hash = 1;
    if (!run)
        LMC_TRY(add_to_hash(&hash, m));
    for (int from = 0; run && from < run->members; from++) {
        if (from == run->rank)
            LMC_TRY(add_to_hash(&hash, m));
        LMC_LET(bits, lm_from_col_major(LM_I64, 1, 1, (void *)&hash));
        LMC_TRY(lm_cluster_share(bits, from));
        LMC_TRY(lm_to_col_major(bits, (void *)&hash));
    }
    lmn_note_text(identity, "%s=%016" PRIx64, name, hash);
    return LM_OK;
}

lm_status lmn_seal(lmn_identity *identity, const lmn_run *run)
{
    if (!lmc_given(identity->data))
        return LM_OK;
    const int64_t samples = lm_cols(identity->data) + (run ? run->elsewhere : 0);
    lmn_note(identity, "the number of samples", (double)samples);
    LMC_TRY(note_fingerprint(identity, "the fingerprint of the data", identity->data, run));
    LMC_TRY(note_fingerprint(identity, "the fingerprint of the targets", identity->labels, run));
    identity->data = identity->labels = LM_NONE;
    return LM_OK;
}

static int line_length(const char *text) { return (int)strcspn(text, "\n"); }

/* What follows the `length` bytes of "name=" in the settings, or NULL. */
static const char *value_of(const char *settings, const char *name, size_t length)
{
    for (const char *line = settings; *line; line += line_length(line), line += *line != '\0')
        if (strncmp(line, name, length) == 0)
            return line + length;
    return NULL;
}

bool lmn_checkpoint_is_of(const lmn_checkpoint *c, const char *caller)
{
    char line[128];
    snprintf(line, sizeof line, "the function=%s\n", caller);
    return lmn_has_checkpoint(c) && value_of(c->identity.settings, line, strlen(line));
}

lm_status lmn_checkpoint_match(const char *caller, const lmn_checkpoint *c,
                               const lmn_identity *identity)
{
    if (!lmn_has_checkpoint(c))
        return lm_raise(LM_ERR_ARGUMENT, "%s: cannot resume: the model has no unfinished run",
                        caller);
    lmn_identity now = *identity;
    LMC_TRY(lmn_seal(&now, NULL));
    for (const char *line = now.settings; *line; line += line_length(line) + 1) {
        const size_t name = strcspn(line, "=");
        const char *is = line + name + 1, *was = value_of(c->identity.settings, line, name + 1);
        /* An option that the checkpoint lacks is newer than it. */
        if (was && strncmp(was, is, (size_t)line_length(is) + 1) != 0)
            return lm_raise(
                LM_ERR_ARGUMENT,
                "%s: cannot resume: %.*s was %.*s in the unfinished run, and is now %.*s", caller,
                (int)name, line, line_length(was), was, line_length(is), is);
    }
    return LM_OK;
}

/* ---- State ---------------------------------------------------------------------------------- */

void lmn_checkpoint_clear(lmn_checkpoint *c)
{
    if (!c->borrowed)
        lmc_store_free(&c->state);
    *c = (lmn_checkpoint){0};
}

lm_status lmn_checkpoint_keep(lmn_checkpoint *c)
{
    const lmc_store live = c->state;
    c->state = (lmc_store){0};
    c->borrowed = false;
    lm_status status = lmn_seal(&c->identity, NULL);
    for (size_t k = 0; k < live.count && status == LM_OK; k++)
        status = lmc_made(lmc_store_adopt(&c->state, lm_eval(live.matrices[k])));
    if (status != LM_OK)
        lmn_checkpoint_clear(c);
    return status;
}

lm_status lmn_checkpoint_restore(const lmn_checkpoint *c, const lmc_store *state)
{
    bool fits = c->state.count == state->count;
    for (size_t k = 0; k < state->count && fits; k++) {
        const lm_mat to = state->matrices[k], from = c->state.matrices[k];
        fits = lm_type_of(to) == lm_type_of(from) && lm_rows(to) == lm_rows(from) &&
               lm_cols(to) == lm_cols(from);
    }
    if (!fits)
        return lm_raise(LM_ERR_ARGUMENT, "cannot resume: the checkpoint does not fit the model");
    return lmc_copy_all(state->matrices, c->state.matrices, state->count);
}

/* ---- Files ---------------------------------------------------------------------------------- */

static lm_status keep_settings(lmc_part part, lmn_checkpoint *c)
{
    if (part.out) {
        lmn_identity identity = c->identity;
        LMC_TRY(lmn_seal(&identity, NULL));
        return lm_model_file_add_text(part.out, LMC_KEY(part, "settings"), identity.settings);
    }
    const char *text = lm_model_file_text(part.in, LMC_KEY(part, "settings"));
    LMC_NEED(text);
    const int length = snprintf(c->identity.settings, sizeof c->identity.settings, "%s", text);
    return lmc_demand(part, (size_t)length < sizeof c->identity.settings,
                      "the checkpoint's settings are too long");
}

lm_status lmn_keep_checkpoint(lmc_part part, lmn_checkpoint *c)
{
    part = lmc_within(part, "checkpoint.");
    if (!lmc_has(part, "settings", lmn_has_checkpoint(c)))
        return LM_OK;
    int states = (int)c->state.count;
    LMC_TRY(keep_settings(part, c));
    LMC_TRY(LMC_KEEP(part, "stage", c->stage, LMC_AT_LEAST(1)));
    LMC_TRY(LMC_KEEP(part, "epoch", c->epoch, LMC_AT_LEAST(1)));
    LMC_TRY(LMC_KEEP(part, "step", c->step, LMC_AT_LEAST(1)));
    LMC_TRY(LMC_KEEP(part, "stream", c->stream, LMC_AT_LEAST(0)));
    LMC_TRY(LMC_KEEP(part, "states", states, LMC_FROM(0, INT32_MAX)));
    for (int k = 0; k < states; k++) {
        lm_mat m = part.out ? c->state.matrices[k] : LM_NONE;
        const lm_status status =
            lmc_keep_matrix(lmc_within(part, "state.%d.", k), "value", &m, LM_UNTYPED, 0, 0);
        LMC_TRY(part.out ? status : lmc_made(lmc_store_adopt(&c->state, lmc_result(m, status))));
    }
    return LM_OK;
}
