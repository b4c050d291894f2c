/* Array files and tables as matrices, data sets and labels. */
#include "dataset.h"

static lm_status check_samples(const lmio_array *array, const char *path)
{
    if (array->rank == 0)
        return LMIO_BAD(path, "it holds a single number, not a row per sample");
    if (lmio_array_rows(array) == 0)
        return LMIO_BAD(path, "it holds no samples");
    if (lmio_array_cols(array) == 0)
        return LMIO_BAD(path, "its samples hold no values");
    return LM_OK;
}

static lm_status read_array(lmio_source *source, lmio_conversion how, lm_dataset *data)
{
    lmio_array *array = &data->array;
    LMC_TRY(lmio_source_check_magic(source));
    if (!lmio_is_npy(source->magic) && !lmio_is_idx(source->magic))
        return lmio_fail_other_format(source, "an IDX, .npy or CSV file");
    LMC_TRY(
        (lmio_is_npy(source->magic) ? lmio_npy_read_header : lmio_idx_read_header)(source, array));
    if (how.transposed)
        LMC_TRY(check_samples(array, source->path));
    how.scaled &=
        array->number == LMIO_U8 && !lmc_is_integer(how.type) && lmio_array_cols(array) > 1;
    LMC_TRY(lmio_source_begin_body(source, lmio_array_bytes(array),
                                   how.on_demand ? 0 : lmio_array_result_bytes(array, how)));
    data->scaled = how.scaled;
    data->on_demand = how.on_demand;
    data->type = how.type;
    return how.on_demand ? LM_OK
                         : lmc_made(data->samples = lmio_array_read(array, source, NULL, how));
}

static lm_status read_source(lmio_source *source, const char *path, lmio_conversion how,
                             lm_table **table, lm_dataset *data)
{
    LMC_TRY(lmio_source_open(source, path));
    if (!lmio_is_text(source))
        return read_array(source, how, data);
    if (how.stacked)
        return lmio_fail_other_format(source, "an IDX or .npy file, as a stack needs");
    *table = lmio_table_read(source, how.table);
    return *table ? LM_OK : lm_last_status();
}

static void free_source(lmio_source *source)
{
    if (source)
        lmio_source_close(source);
    free(source);
}

lm_status lmio_read_either(const char *path, lmio_conversion how, lm_table **table,
                           lm_dataset *data)
{
    lmio_source *source = lmio_allocate(0, sizeof *source, path);
    LMC_NEED(source);
    const lm_status status = read_source(source, path, how, table, data);
    if (data->on_demand)
        data->source = source;
    else
        free_source(source);
    return status;
}

static lm_dataset read_file(const char *path, lmio_conversion how)
{
    LMIO_AUTO_TABLE lm_table *table = NULL;
    lm_dataset data = {0};
    if (lmio_read_either(path, how, &table, &data)) {
        data.samples = lm_invalid();
    } else if (table) {
        data.array = (lmio_array){.rank = 2, .shape = {table->count, lm_table_cols(table)}};
        data.samples = how.transposed ? lm_table_samples(table, NULL, 0, how.type)
                                      : lmio_table_matrix(table, how.type);
    }
    return data;
}

lm_mat lm_read_matrix(const char *path, lm_type type)
{
    return read_file(path, (lmio_conversion){.type = type}).samples;
}

lm_mat lm_read_stack(const char *path, lm_type type)
{
    return read_file(path, (lmio_conversion){.type = type, .stacked = true}).samples;
}

lm_mat lm_read_labels(const char *path, lm_type type)
{
    return read_file(path, (lmio_conversion){.type = type, .transposed = true}).samples;
}

LMC_DEFINE_DEFAULTS(lm_dataset_options_init, lm_dataset_options, defaults, .type = LM_UNTYPED,
                    .scale_bytes = true);

static void release(lm_dataset *data)
{
    lm_free(data->samples);
    lmio_listing_free(&data->listing);
    lm_classes_free(data->classes);
    free_source(data->source);
}

/* ---- On demand ------------------------------------------------------------------------------ */

static lm_mat read_block(lm_dataset *data, int64_t first, int64_t count)
{
    if (!data->source)
        return lmio_read_images(data, first, count);
    lmio_array rows = data->array;
    rows.all_rows = rows.shape[0];
    rows.first_row = first;
    rows.shape[0] = count;
    const lmio_conversion how = {data->type, .transposed = true, .scaled = data->scaled};
    return lmio_array_read(&rows, data->source, NULL, how);
}

/* The first sample is read by itself, and shows how many make a million values. */
static int64_t block_size(const lm_dataset *data)
{
    return lm_valid(data->samples) ? (1 << 20) / lm_rows(data->samples) + 1 : 1;
}

static lm_status survey(lm_dataset *data, const char *path)
{
    data->range = (lmc_range){INFINITY, -INFINITY};
    for (int64_t first = 0, count; first < data->array.shape[0]; first += count) {
        lmc_range r;
        count = lmc_least(block_size(data), data->array.shape[0] - first);
        LMC_LET(block, read_block(data, first, count));
        LMC_TRY(lmc_finite_range(block, path, first, &r));
        data->range = (lmc_range){fmin(data->range.low, r.low), fmax(data->range.high, r.high)};
        lm_free(data->samples);
        LMC_TRY(lmc_made(data->samples = lm_new(lm_type_of(block), lm_rows(block), 0)));
    }
    return LM_OK;
}

static lm_status fetch(lm_dataset *data, const int64_t *chosen, lm_mat to)
{
    const int64_t size = block_size(data), count = lm_cols(to);
    for (int64_t k = 0, end = 1; k < count; k = end++) {
        while (end < count && chosen[end] > chosen[end - 1] && chosen[end] - chosen[k] < size)
            end++;
        LMC_LET(block, read_block(data, chosen[k], chosen[end - 1] - chosen[k] + 1));
        LMC_LET(places, lm_from_col_major(LM_I64, 1, end - k, chosen + k));
        LMC_TRY(lm_assign(lmc_col_range(to, k, end - k),
                          lm_cast(lm_take_cols(block, lm_sub(places, chosen[k])), lm_type_of(to))));
    }
    return LM_OK;
}

lm_mat lmio_dataset_fetch(lm_dataset data, const int64_t *chosen, int64_t count, lm_type type)
{
    const int64_t rows = lm_rows(data.samples);
    if (lmio_check_memory((double)rows * (double)count * (double)lm_type_size(type), "samples"))
        return lm_invalid();
    const lm_mat to = lm_new(type, rows, count);
    return lm_valid(to) ? lmc_result(to, fetch(&data, chosen, to)) : to;
}

/* ---- Data sets ------------------------------------------------------------------------------ */

lm_dataset *lmio_dataset_keep(lm_dataset data, const char *path)
{
    const bool is_read = data.on_demand ? survey(&data, path) == LM_OK : lm_valid(data.samples);
    lm_dataset *kept = is_read ? lmio_allocate(0, sizeof *kept, path) : NULL;
    if (kept)
        *kept = data;
    else
        release(&data);
    return kept;
}

lm_dataset *lm_dataset_read(const char *path, const lm_dataset_options *given)
{
    lm_dataset_options options = defaults;
    if (lmc_take_options(&options, given, "lm_dataset_defaults"))
        return NULL;
    const lmio_conversion how = {options.type, .transposed = true, .scaled = options.scale_bytes,
                                 .table = options.table};
    return lmio_dataset_keep(read_file(path, how), path);
}

void lm_dataset_free(lm_dataset *data)
{
    if (data)
        release(data);
    free(data);
}

lm_mat lm_dataset_samples(const lm_dataset *data)
{
    if (!lmio_is_given(data, __func__))
        return lm_invalid();
    return lm_block(data->samples, 0, 0, lm_rows(data->samples), lm_cols(data->samples));
}

int lm_dataset_rank(const lm_dataset *data)
{
    return lmio_is_given(data, __func__) ? data->array.rank - 1 : 0;
}

int64_t lm_dataset_extent(const lm_dataset *data, int axis)
{
    if (!lmio_is_given(data, __func__))
        return 0;
    if (axis >= 0 && axis < lm_dataset_rank(data))
        return data->array.shape[axis + 1];
    lmio_report(LM_ERR_INDEX, __func__, "no axis %d in samples of rank %d", axis,
                lm_dataset_rank(data));
    return 0;
}

double lm_dataset_divisor(const lm_dataset *data)
{
    if (!lmio_is_given(data, __func__))
        return NAN;
    return data->scaled ? 255 : 1;
}

static bool is_grey_or_rgb(int64_t channels) { return channels == 1 || channels == 3; }

bool lm_dataset_image_layout(const lm_dataset *data, lm_image_layout *layout)
{
    if (!lmio_is_given(data, __func__) || !lmio_is_given(layout, __func__))
        return false;
    const int rank = lm_dataset_rank(data);
    const int64_t *shape = data->array.shape + 1;
    const int64_t side = llround(sqrt((double)shape[0]));
    if (rank == 1 && side > 1 && side * side == shape[0])
        *layout = (lm_image_layout){side, side, 1, false};
    else if (rank == 2)
        *layout = (lm_image_layout){shape[0], shape[1], 1, false};
    else if (rank == 3 && is_grey_or_rgb(shape[2]))
        *layout = (lm_image_layout){shape[0], shape[1], shape[2], false};
    else if (rank == 3 && is_grey_or_rgb(shape[0]))
        *layout = (lm_image_layout){shape[1], shape[2], shape[0], true};
    else
        return false;
    return true;
}
