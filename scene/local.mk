SCENE_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/scene

# The statements of subbands and textures, which both libraries below take in.
noinst_LTLIBRARIES += scene/libtextures.la
scene_libtextures_la_SOURCES = scene/wavelet/field.h \
    scene/wavelet/subbands.c scene/wavelet/subbands.h \
    scene/wavelet/textures.c scene/wavelet/textures.h
scene_libtextures_la_CPPFLAGS = $(SCENE_CPPFLAGS)

pkginclude_HEADERS += include/lazymat/wavelet.h
noinst_LTLIBRARIES += scene/libwavelet.la
scene_libwavelet_la_SOURCES = scene/wavelet/decimated.c scene/wavelet/images.c
scene_libwavelet_la_CPPFLAGS = $(SCENE_CPPFLAGS)
scene_libwavelet_la_LIBADD = scene/libtextures.la

lib_LTLIBRARIES += liblazymat-wavelet.la
liblazymat_wavelet_la_SOURCES =
liblazymat_wavelet_la_LIBADD = scene/libwavelet.la liblazymat.la
liblazymat_wavelet_la_LDFLAGS = $(PUBLIC_LINK)

# All but the files is built in any case, and tested on rasters in memory.
noinst_LTLIBRARIES += scene/libmodel.la
scene_libmodel_la_SOURCES = \
    scene/bands.c \
    scene/census.c \
    scene/choose.c \
    scene/class_map.c \
    scene/labels.c \
    scene/map.c \
    scene/model.c scene/model.h scene/model_file.c \
    scene/options.c \
    scene/raster.c scene/raster.h \
    scene/tiles.c scene/tiles.h \
    scene/train.c scene/train.h
scene_libmodel_la_CPPFLAGS = $(SCENE_CPPFLAGS)
scene_libmodel_la_LIBADD = nn/libkinds.la scene/libtextures.la -lm

if HAVE_GDAL
pkginclude_HEADERS += include/lazymat/raster.h include/lazymat/scene.h
noinst_LTLIBRARIES += scene/libscene.la
scene_libscene_la_SOURCES = scene/gdal/labels.c \
    scene/gdal/library.c scene/gdal/library.h scene/gdal/open.c scene/gdal/read.c scene/gdal/write.c
scene_libscene_la_CPPFLAGS = $(SCENE_CPPFLAGS) $(GDAL_CPPFLAGS)
scene_libscene_la_LIBADD = scene/libmodel.la

lib_LTLIBRARIES += liblazymat-scene.la
liblazymat_scene_la_SOURCES =
liblazymat_scene_la_LIBADD = scene/libscene.la liblazymat-nn.la liblazymat-io.la liblazymat.la
# Its thread outlives a dlclose.
liblazymat_scene_la_LDFLAGS = $(PUBLIC_LINK) -Wl,-z,nodelete
endif
