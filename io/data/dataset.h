/* Data sets, which come from one file (dataset.c) or from a folder (folders.c), and their classes.
 */
#ifndef IO_DATASET_H
#define IO_DATASET_H

#include <private/range.h>

#include "arrays/array.h"
#include "tables/table.h"

/* ---- The files of one kind in a folder, or in its folders, in a fixed order ------------------ */

typedef enum { LMIO_IMAGES, LMIO_DESCRIPTORS } lmio_file_kind;

typedef struct {
    char *path;
    const char *name; /* the end of `path`, after the folder that was listed */
    int64_t class;    /* its folder's index in `folders`, or -1 */
    int64_t start;    /* its first sample; for the reader to set */
} lmio_listed;

typedef struct {
    lmio_listed *files;
    char **folders; /* the names of those that hold any of the files */
    int64_t count, folder_count;
} lmio_listing;

/* A path that is not a folder lists itself. Finding nothing is an error. A listing must be freed in
 * any case. */
lm_status lmio_list(lmio_listing *listing, const char *path, lmio_file_kind kind);
void lmio_listing_free(lmio_listing *listing);

/* As lm_data_kind_of. It fails only for memory, which errno then says, and reports nothing. */
lm_data_kind lmio_kind_of_folder(const char *path);

/* ---- Data sets ------------------------------------------------------------------------------ */

struct lm_dataset {
    lm_mat samples;
    lmio_array array; /* axis 0 counts the samples */
    bool scaled;
    lmio_listing listing;
    lm_classes *classes;
    lm_image_options images; /* as they were asked for */
    lm_image_layout layout;  /* as they have turned out so far */

    /* If it is read on demand, `samples` has no columns. */
    bool on_demand;
    lmio_source *source; /* of an array */
    lm_type type;        /* that was asked of that */
    lmc_range range;
};

/* A table, or else an array, from a file that is opened only once, since it may be a pipe. Both
 * start out as all zero. A transposed conversion reads samples, and `scaled` is only a wish. */
lm_status lmio_read_either(const char *path, lmio_conversion how, lm_table **table,
                           lm_dataset *data);

/* A copy of its own, which takes over all that `data` has; NULL if the samples are invalid. Data
 * that is to be read on demand is first checked. */
lm_dataset *lmio_dataset_keep(lm_dataset data, const char *path);

/* A new matrix of the chosen samples, for data that is read on demand. */
lm_mat lmio_dataset_fetch(lm_dataset data, const int64_t *chosen, int64_t count, lm_type type);

/* lm_dataset_read_images; and a new matrix of some of them, which brings the layout up to date. */
lm_dataset *lmio_dataset_of_images(const char *path, const lm_image_options *options,
                                   bool on_demand);
lm_mat lmio_read_images(lm_dataset *data, int64_t first, int64_t count);

/* ---- Classes -------------------------------------------------------------------------------- */

/* As lm_classes_of_column, for a list of labels. */
lm_classes *lmio_classes_of_names(const char *const *names, int64_t count, const char *map_path);

#endif
