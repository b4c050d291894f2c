pkginclude_HEADERS += include/lazymat/examples.h include/lazymat/io.h include/lazymat/plot.h

# The objects stand apart from the installed library, so that tests can link them with the core's.
noinst_LTLIBRARIES += io/libio.la
io_libio_la_SOURCES = \
    io/common.c io/common.h \
    io/elements.c \
    io/file_writer.c \
    io/json.c io/json.h \
    io/sink.c io/sink.h \
    io/source.c io/source.h \
    io/window.c io/window.h \
    io/arrays/array.c io/arrays/array.h \
    io/arrays/formats.c \
    io/arrays/idx.c \
    io/arrays/matrix_market.c \
    io/arrays/model_file.c \
    io/arrays/model_texts.c \
    io/arrays/npy.c \
    io/arrays/safetensors.c io/arrays/safetensors.h \
    io/tables/coding.c io/tables/coding.h \
    io/tables/coding_apply.c \
    io/tables/coding_learn.c \
    io/tables/columns.c \
    io/tables/csv_write.c \
    io/tables/selection.c \
    io/tables/table.c io/tables/table.h \
    io/tables/table_layout.c \
    io/tables/table_numbers.c \
    io/tables/table_split.c \
    io/tables/text.c \
    io/tables/values.c io/tables/values.h \
    io/tables/words.c io/tables/words.h \
    io/images/image.c io/images/image.h \
    io/images/jpeg_read.c \
    io/images/png_read.c \
    io/images/png_write.c \
    io/images/tiff_read.c \
    io/data/classes.c \
    io/data/dataset.c io/data/dataset.h \
    io/data/examples.c io/data/examples.h \
    io/data/examples_read.c \
    io/data/file_labels.c \
    io/data/folders.c \
    io/data/labels.c \
    io/data/listing.c \
    io/data/preprocessing.c \
    io/data/statistics.c \
    io/plot/plot.c io/plot/plot.h \
    io/plot/plot_axis.c \
    io/plot/plot_svg.c
io_libio_la_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/io $(IO_CFLAGS)
io_libio_la_LIBADD = $(IO_LIBS) -lm

lib_LTLIBRARIES += liblazymat-io.la
liblazymat_io_la_SOURCES =
liblazymat_io_la_LIBADD = io/libio.la liblazymat.la
liblazymat_io_la_LDFLAGS = $(PUBLIC_LINK)
