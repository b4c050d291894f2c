/* Folders of images or descriptors as data sets. */
#include <sys/stat.h>

#include "dataset.h"
#include "images/image.h"

enum { MAX_NEW_SIDE = 1 << 15 };

/* Gives a data set that is all zero its files and classes. */
static lm_status list_files(lm_dataset *data, const char *path, lmio_file_kind kind)
{
    const lmio_listing *listing = &data->listing;
    LMC_TRY(lmio_list(&data->listing, path, kind));
    for (int64_t k = 0; k < listing->count; k++)
        listing->files[k].start = k;
    if (listing->folder_count > 0)
        LMC_NEED(data->classes =
                     lm_classes_new((const char *const *)listing->folders, listing->folder_count));
    return LM_OK;
}

/* ---- Images --------------------------------------------------------------------------------- */

LMC_DEFINE_DEFAULTS(lm_image_options_init, lm_image_options, defaults, .type = LM_UNTYPED);

static lm_status check_options(const lm_image_options *o)
{
    if (o->channels != 0 && o->channels != 1 && o->channels != 3)
        return LMIO_FAIL(LM_ERR_ARGUMENT, "images", "the channels must be 1, 3, or 0 for either");
    if ((o->height || o->width) &&
        (o->height < 1 || o->width < 1 || o->height > MAX_NEW_SIDE || o->width > MAX_NEW_SIDE))
        return LMIO_FAIL(LM_ERR_ARGUMENT, "images",
                         "the height and the width must both be from 1 to %d, or both be 0",
                         MAX_NEW_SIDE);
    return lmio_check_real_type(o->type, "images", "pixels from 0 to 1");
}

/* The first file decides the layout. */
static lm_status fit_image(lm_dataset *data, const lmio_image *image)
{
    const lm_image_options *o = &data->images;
    lm_image_layout *layout = &data->layout;
    if (!layout->channels)
        *layout = (lm_image_layout){o->height ? o->height : image->height,
                                    o->width ? o->width : image->width, 1, o->planar};
    if (!o->height && (image->height != layout->height || image->width != layout->width))
        return LMIO_FAIL(LM_ERR_SHAPE, image->path,
                         "it is %" PRId64 " high and %" PRId64 " wide, but %.80s is %" PRId64
                         " by %" PRId64 "; give a size to resize them to",
                         image->height, image->width, data->listing.files[0].name, layout->height,
                         layout->width);
    if (layout->channels == 1 && (o->channels ? o->channels == 3 : lmio_image_has_colour(image)))
        layout->channels = 3;
    const int64_t count = data->listing.count, height = layout->height, width = layout->width;
    data->array = layout->channels == 1 ? (lmio_array){.rank = 3, .shape = {count, height, width}}
                  : layout->planar ? (lmio_array){.rank = 4, .shape = {count, 3, height, width}}
                                   : (lmio_array){.rank = 4, .shape = {count, height, width, 3}};
    return LM_OK;
}

/* It starts again if an image turns out to have colour, after grey ones. */
lm_mat lmio_read_images(lm_dataset *data, int64_t first, int64_t count)
{
    const lm_type type = data->images.type == LM_UNTYPED ? LM_F32 : data->images.type;
    lmio_window out = {0};
    lm_status status = LM_OK;
    bool fits = true;
    for (int64_t k = 0; k < count && !status && fits; k++) {
        lmio_image image = {.path = data->listing.files[first + k].path};
        if (!(status = lmio_image_read(&image)) && !(status = fit_image(data, &image)) && k == 0)
            status = lmio_window_new(&out, type, lmio_array_cols(&data->array), count, "images");
        if (!status && (fits = out.rows == lmio_array_cols(&data->array)))
            status = lmio_image_draw(&image, data->layout, &out, k);
        free(image.pixels);
    }
    const lm_mat samples = lmio_window_finish(&out, status);
    if (fits)
        return samples;
    lm_free(samples);
    return lmio_read_images(data, first, count);
}

lm_dataset *lmio_dataset_of_images(const char *path, const lm_image_options *options,
                                   bool on_demand)
{
    lm_dataset data = {.scaled = true, .images = defaults};
    if (lmc_take_options(&data.images, options, "lm_image_defaults") || check_options(&data.images))
        return NULL;
    if (list_files(&data, path, LMIO_IMAGES) == LM_OK) {
        data.array.shape[0] = data.listing.count;
        data.on_demand = on_demand;
        data.samples = on_demand ? LM_NONE : lmio_read_images(&data, 0, data.listing.count);
    }
    return lmio_dataset_keep(data, path);
}

lm_dataset *lm_dataset_read_images(const char *path, const lm_image_options *options)
{
    return lmio_dataset_of_images(path, options, false);
}

/* ---- Descriptors ---------------------------------------------------------------------------- */

/* Descriptors' columns go by place, so a header must not say otherwise. */
static lm_status check_order(const lm_table *table, const lm_table *first)
{
    for (int64_t j = 0; first && j < lm_table_cols(table); j++) {
        const int64_t place = lmio_table_find(first, lm_table_name(table, j));
        if (place >= 0 && place != j)
            return LMIO_BAD(table->cells->path,
                            "'%.40s' is column %" PRId64 " here, but column %" PRId64 " in %.120s",
                            lm_table_name(table, j), j + 1, place + 1, first->cells->path);
    }
    return LM_OK;
}

/* An image in which nothing was found may have an empty file. *headed keeps the first table that
 * has a header. */
static lm_mat read_descriptors(const char *path, lm_type type, lm_table **headed)
{
    struct stat facts;
    if (stat(path, &facts) == 0 && S_ISREG(facts.st_mode) && facts.st_size == 0)
        return lm_new(type, 0, 0);
    if (lm_data_kind_of(path) != LM_DATA_TABLE)
        return lm_read_matrix(path, type);
    lm_table *table = lm_table_read(path, NULL);
    const lm_mat m =
        table && !check_order(table, *headed) ? lmio_table_matrix(table, type) : lm_invalid();
    if (table && !*headed && lm_table_has_header(table))
        *headed = table;
    else
        lm_table_free(table);
    return m;
}

/* Reads each file into `parts`, and works out the data set's shape. */
static lm_status read_parts(lm_dataset *data, lm_type type, lm_mat *parts)
{
    LMIO_AUTO_TABLE lm_table *headed = NULL;
    int64_t *shape = data->array.shape;
    const char *first = NULL;
    for (int64_t k = 0; k < data->listing.count; k++) {
        lmio_listed *file = &data->listing.files[k];
        file->start = shape[0];
        parts[k] = read_descriptors(file->path, type, &headed);
        if (!lm_valid(parts[k]))
            return LM_ERR_FORMAT;
        if (lm_rows(parts[k]) == 0 || lm_cols(parts[k]) == 0)
            continue;
        if (first && lm_cols(parts[k]) != shape[1])
            return LMIO_FAIL(LM_ERR_SHAPE, file->path,
                             "its rows have %" PRId64 " values, but those of %.80s have %" PRId64,
                             lm_cols(parts[k]), first, shape[1]);
        first = first ? first : file->name;
        shape[0] += lm_rows(parts[k]);
        shape[1] = lm_cols(parts[k]);
    }
    return LM_OK;
}

static lm_status copy_part(const lmio_window *to, lm_mat part, const lmio_listed *file)
{
    const int64_t size = (int64_t)lm_type_size(to->type);
    LMIO_MAPPED lmio_window from;
    LMC_TRY(lmio_window_map(&from, part, file->path));
    for (int64_t i = 0; i < from.rows && from.cols > 0; i++) {
        for (int64_t j = 0; j < from.cols; j++) {
            memcpy((char *)to->memory.data + size * lmio_window_place(to, j, file->start + i),
                   (char *)from.memory.data + size * lmio_window_place(&from, i, j), (size_t)size);
            if (!isfinite(lmio_window_at(&from, i, j)))
                return LMIO_BAD(file->path,
                                "row %" PRId64 ", column %" PRId64 " is not a finite number", i + 1,
                                j + 1);
        }
    }
    return LM_OK;
}

static lm_mat join_descriptors(lm_dataset *data, const char *path, lm_type type)
{
    const int64_t count = data->listing.count, *shape = data->array.shape;
    LMC_AUTO lm_mat *parts = lmio_allocate(count, sizeof *parts, path);
    if (!parts)
        return lm_invalid();
    lmio_window out = {0};
    lm_status status = read_parts(data, type, parts);
    if (!status)
        status = shape[0] ? lmio_window_new(&out, type, shape[1], shape[0], path)
                          : LMIO_BAD(path, "it holds no descriptors");
    for (int64_t k = 0; k < count; k++) {
        if (!status)
            status = copy_part(&out, parts[k], &data->listing.files[k]);
        lm_free(parts[k]);
    }
    return lmio_window_finish(&out, status);
}

lm_dataset *lm_dataset_read_descriptors(const char *path, lm_type type)
{
    lm_dataset data = {.array.rank = 2};
    if (list_files(&data, path, LMIO_DESCRIPTORS) == LM_OK)
        data.samples = join_descriptors(&data, path, type == LM_UNTYPED ? LM_F32 : type);
    return lmio_dataset_keep(data, path);
}

/* ---- Files and their classes ---------------------------------------------------------------- */

int64_t lm_dataset_file_count(const lm_dataset *data) { return LMIO_ASK(data, listing.count); }

const char *lm_dataset_file_name(const lm_dataset *data, int64_t file)
{
    if (!lmio_is_given(data, __func__) ||
        lmio_check_index(file, data->listing.count, "file", __func__))
        return NULL;
    return data->listing.files[file].name;
}

int64_t lm_dataset_file_start(const lm_dataset *data, int64_t file)
{
    if (!lmio_is_given(data, __func__) ||
        lmio_check_index(file, data->listing.count + 1, "start", __func__))
        return -1;
    return file < data->listing.count ? data->listing.files[file].start : data->array.shape[0];
}

const lm_classes *lm_dataset_classes(const lm_dataset *data) { return LMIO_ASK(data, classes); }

/* ---- Which reader --------------------------------------------------------------------------- */

lm_data_kind lm_data_kind_of(const char *path)
{
    struct stat facts;
    if (!path || stat(path, &facts) != 0)
        return LM_DATA_UNKNOWN;
    if (S_ISDIR(facts.st_mode))
        return lmio_kind_of_folder(path);
    /* Not lmio_source_open, which reports its failures. */
    gzFile stream = S_ISREG(facts.st_mode) ? gzopen(path, "rbe") : NULL;
    if (!stream)
        return LM_DATA_UNKNOWN;
    lmio_source start = {0};
    start.header_size = gzread(stream, start.magic, LMIO_MAGIC_SIZE);
    gzclose_r(stream);
    if (start.header_size <= 0)
        return LM_DATA_UNKNOWN;
    if (lmio_is_npy(start.magic) || lmio_is_idx(start.magic))
        return LM_DATA_ARRAY;
    if (lmio_is_image(start.magic))
        return LM_DATA_IMAGES;
    return lmio_is_text(&start) ? LM_DATA_TABLE : LM_DATA_UNKNOWN;
}
