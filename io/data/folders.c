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

typedef struct {
    lm_image_options options;
    lm_image_layout layout;
    lmio_window out;
    bool needs_colour; /* an image turned out to have it, after grey ones */
} image_reading;

static lm_status add_image(image_reading *r, const lmio_listing *listing, int64_t k,
                           const lmio_image *image)
{
    const lm_image_options *o = &r->options;
    lm_image_layout *layout = &r->layout;
    const bool colour = o->channels ? o->channels == 3 : lmio_image_has_colour(image);
    if (k == 0) {
        *layout = (lm_image_layout){o->height ? o->height : image->height,
                                    o->width ? o->width : image->width, colour ? 3 : 1, o->planar};
        LMC_TRY(lmio_window_new(&r->out, o->type == LM_UNTYPED ? LM_F32 : o->type,
                                layout->height * layout->width * layout->channels, listing->count,
                                "images"));
    }
    if (!o->height && (image->height != layout->height || image->width != layout->width))
        return LMIO_FAIL(LM_ERR_SHAPE, image->path,
                         "it is %" PRId64 " high and %" PRId64 " wide, but %.80s is %" PRId64
                         " by %" PRId64 "; give a size to resize them to",
                         image->height, image->width, listing->files[0].name, layout->height,
                         layout->width);
    r->needs_colour = colour && layout->channels == 1;
    return lmio_image_draw(image, *layout, &r->out, k);
}

static lm_mat read_images(image_reading *r, lmio_listing *listing)
{
    lm_status status = LM_OK;
    for (int64_t k = 0; k < listing->count && !status && !r->needs_colour; k++) {
        lmio_image image = {.path = listing->files[k].path};
        listing->files[k].start = k;
        status = lmio_image_read(&image);
        if (!status)
            status = add_image(r, listing, k, &image);
        free(image.pixels);
    }
    const lm_mat samples = lmio_window_finish(&r->out, status);
    if (status || !r->needs_colour)
        return samples;
    lm_free(samples);
    *r = (image_reading){.options = r->options};
    r->options.channels = 3;
    return read_images(r, listing);
}

lm_dataset *lm_dataset_read_images(const char *path, const lm_image_options *options)
{
    image_reading r = {.options = defaults};
    if (lmc_take_options(&r.options, options, "lm_image_defaults") || check_options(&r.options))
        return NULL;
    lm_dataset data = {.scaled = true};
    if (list_files(&data, path, LMIO_IMAGES) == LM_OK)
        data.samples = read_images(&r, &data.listing);
    const int64_t count = data.listing.count, height = r.layout.height, width = r.layout.width;
    data.array = r.layout.channels == 1 ? (lmio_array){.rank = 3, .shape = {count, height, width}}
                 : r.layout.planar ? (lmio_array){.rank = 4, .shape = {count, 3, height, width}}
                                   : (lmio_array){.rank = 4, .shape = {count, height, width, 3}};
    return lmio_dataset_keep(data, path);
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
    return file < data->listing.count ? data->listing.files[file].start : lm_cols(data->samples);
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
