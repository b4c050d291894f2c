/* Files: matrices, data sets, pictures, tables and models.
 *
 * Errors are reported as in lazymat.h and name the file; a function that fails returns its status,
 * NULL, NaN or an invalid matrix. LM_ERR_FILE means that the system refused, LM_ERR_FORMAT that the
 * contents are at fault.
 *
 * Readers tell the format from the contents, gzipped or not, and also read pipes. Their `type` is
 * that of the result. LM_UNTYPED gives f32 if that holds every value of the file's number type,
 * else f64. Only LM_F32 on an f64 file rounds. An integer that the type cannot hold exactly, or a
 * finite number that would become infinite, gives LM_ERR_TYPE.
 *
 * Writers replace a file atomically: after a failure or a kill the old one is whole. They follow
 * symbolic links and keep permissions, and write straight to /dev/stdout, devices and pipes. */
#ifndef LAZYMAT_IO_H
#define LAZYMAT_IO_H

#include <lazymat.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Matrices ------------------------------------------------------------------------------- */

/* An IDX or .npy file as NumPy shows it, with no scaling. A vector becomes a column; with more than
 * two axes, the first gives the rows and the others are flattened, the last running fastest. */
LM_BUILDER lm_mat lm_read_matrix(const char *path, lm_type type);

/* A two-dimensional .npy file of m's type and shape. To save samples one per row, as data sets are
 * read, pass lm_transpose(samples). */
LM_API lm_status lm_write_npy(const char *path, lm_mat m);

/* Whether a writer could start on `path` now, so that a long job can fail before its work and not
 * after it. It changes nothing. */
LM_API lm_status lm_check_writable(const char *path);

/* ---- Data sets ------------------------------------------------------------------------------ */

/* Samples, and what their file says about them. Files hold a sample in each row (along the first
 * axis); in memory each is a column. */
typedef struct lm_dataset lm_dataset;

/* Start from lm_dataset_defaults() and change what you need. A NULL pointer means the defaults. */
typedef struct {
    size_t size;  /* set by lm_dataset_defaults, so that the struct can grow */
    lm_type type; /* LM_UNTYPED */
    /* true: unsigned bytes are pixels, and are divided by 255, unless a sample is a single value */
    bool scale_bytes;
} lm_dataset_options;

LM_API void lm_dataset_options_init(lm_dataset_options *options, size_t size);

static inline lm_dataset_options lm_dataset_defaults(void)
{
    lm_dataset_options options;
    lm_dataset_options_init(&options, sizeof options);
    return options;
}

/* Reads an IDX or .npy file. One with no samples, or with empty ones, is an error. */
LM_BUILDER lm_dataset *lm_dataset_read(const char *path, const lm_dataset_options *options);
LM_API void lm_dataset_free(lm_dataset *data);

/* A view with a column for each sample: read it, write to it, and do not free it. A sample's values
 * are in C order, so an image runs row by row. */
LM_BUILDER lm_mat lm_dataset_samples(const lm_dataset *data);

/* The shape of one sample: 28 x 28 has rank 2, a table's row rank 1, and a label rank 0. */
LM_API int lm_dataset_rank(const lm_dataset *data);
LM_API int64_t lm_dataset_extent(const lm_dataset *data, int axis);

/* What the file's values were divided by: 255 or 1. */
LM_API double lm_dataset_divisor(const lm_dataset *data);

/* How an image lies in a column: row by row from the top left. */
typedef struct {
    int64_t height, width, channels;
    bool planar; /* true: one whole channel after another; false: a pixel's channels together */
} lm_image_layout;

/* Whether the samples can be drawn, and how: the shapes H x W, H x W x C and C x H x W, with 1 or 3
 * channels, and flat samples whose length is a square, such as 784. False is not an error. */
LM_API bool lm_dataset_image_layout(const lm_dataset *data, lm_image_layout *layout);

/* Labels or targets as a new matrix with a column for each sample (1 x N for a list of N labels).
 * They are never scaled. */
LM_BUILDER lm_mat lm_read_labels(const char *path, lm_type type);

/* ---- Pictures ------------------------------------------------------------------------------- */

/* Which values are black and white. Those beyond are clipped, and NaN is black. */
typedef enum {
    LM_RANGE_FIXED = 0,        /* the options' black and white */
    LM_RANGE_WHOLE = 1,        /* the least and greatest finite values of the whole matrix */
    LM_RANGE_EACH_TILE = 2,    /* those of each tile */
    LM_RANGE_EACH_CENTERED = 3 /* -a and a, for each tile's greatest magnitude a: suits weights */
} lm_picture_range;

/* Start from lm_png_defaults(). A NULL pointer means the defaults. */
typedef struct {
    size_t size;            /* set by lm_png_defaults, so that the struct can grow */
    lm_picture_range range; /* LM_RANGE_FIXED */
    double black, white;    /* 0 and 1 */
    int64_t zoom;           /* 1; each value becomes zoom x zoom pixels */
    int64_t tiles_per_row;  /* 0, which makes the grid about square */
    int64_t gap;            /* 1; grey pixels between tiles */
} lm_png_options;

LM_API void lm_png_options_init(lm_png_options *options, size_t size);

static inline lm_png_options lm_png_defaults(void)
{
    lm_png_options options;
    lm_png_options_init(&options, sizeof options);
    return options;
}

/* m as one 8-bit grey picture, with element (0, 0) at the top left. */
LM_API lm_status lm_write_png(const char *path, lm_mat m, const lm_png_options *options);

/* Each column of `images` as a tile, grey or RGB, filling a grid row by row. To set n originals
 * above their reconstructions, put the two side by side in one matrix, with tiles_per_row = n. */
LM_API lm_status lm_write_png_tiles(const char *path, lm_mat images, lm_image_layout layout,
                                    const lm_png_options *options);

/* ---- Tables --------------------------------------------------------------------------------- */

/* Start from lm_csv_defaults(). A NULL pointer means the defaults. */
typedef struct {
    size_t size;              /* set by lm_csv_defaults, so that the struct can grow */
    const char *const *names; /* NULL, or a name for each column */
    const char *prefix;       /* "x"; without names, the columns are x0, x1, ... */
} lm_csv_options;

LM_API void lm_csv_options_init(lm_csv_options *options, size_t size);

static inline lm_csv_options lm_csv_defaults(void)
{
    lm_csv_options options;
    lm_csv_options_init(&options, sizeof options);
    return options;
}

/* A header, then a line for each row of m: pass lm_transpose(samples) for a line per sample.
 * Numbers read back exactly, and do not depend on the locale. A name that a spreadsheet would take
 * for a formula gets an apostrophe in front. The stream is flushed and left open. */
LM_API lm_status lm_write_csv(const char *path, lm_mat m, const lm_csv_options *options);
LM_API lm_status lm_print_csv(FILE *stream, lm_mat m, const lm_csv_options *options);

/* ---- Model files ---------------------------------------------------------------------------- */

/* A safetensors file: named matrices and named texts, with the kind of model and the version of
 * that kind's format. It is either being built (from lm_model_file_new) or being read (from
 * lm_model_file_open). Names and texts are UTF-8. */
typedef struct lm_model_file lm_model_file;

/* Versions start at 1. The first error in building is kept and returned by lm_model_file_write,
 * which takes NULL too, so that is the only status that needs checking. */
LM_BUILDER lm_model_file *lm_model_file_new(const char *kind, int version);

/* Each name can be added once. Keys that start with "lazymat." are reserved. Text is copied; m is
 * not, and must last until the file is written. */
LM_API lm_status lm_model_file_add_matrix(lm_model_file *file, const char *name, lm_mat m);
LM_API lm_status lm_model_file_add_text(lm_model_file *file, const char *key, const char *text);
LM_API lm_status lm_model_file_add_number(lm_model_file *file, const char *key, double number);
LM_API lm_status lm_model_file_write(const lm_model_file *file, const char *path);

/* Reads and checks the header; matrices are read when asked for. Another kind, or a version above
 * `newest_version`, gives LM_ERR_FORMAT. A NULL kind accepts any safetensors file and version. */
LM_BUILDER lm_model_file *lm_model_file_open(const char *path, const char *kind,
                                             int newest_version);
LM_API void lm_model_file_free(lm_model_file *file);

/* "" and 0 for a safetensors file that is not a lazymat model. Text that these functions return
 * lasts until the file is freed. */
LM_API const char *lm_model_file_kind(const lm_model_file *file);
LM_API int lm_model_file_version(const lm_model_file *file);

LM_API bool lm_model_file_has_matrix(const lm_model_file *file, const char *name);
LM_API bool lm_model_file_has_text(const lm_model_file *file, const char *key);

/* The matrices' names from index 0, and NULL after the last. */
LM_API const char *lm_model_file_matrix_name(const lm_model_file *file, int64_t index);

/* A missing name gives LM_ERR_FORMAT. The matrix is new, and shaped as by lm_read_matrix. */
LM_BUILDER lm_mat lm_model_file_matrix(const lm_model_file *file, const char *name, lm_type type);
LM_API const char *lm_model_file_text(const lm_model_file *file, const char *key);

/* A text that holds a finite number; or a whole one from `least` to `most`, within +-2^53. Any
 * other gives LM_ERR_FORMAT. */
LM_API lm_status lm_model_file_number(const lm_model_file *file, const char *key, double *number);
LM_API lm_status lm_model_file_integer(const lm_model_file *file, const char *key, int64_t least,
                                       int64_t most, int64_t *integer);

#ifdef __cplusplus
}
#endif

#endif
