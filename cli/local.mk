bin_PROGRAMS += cli/lazymat
cli_lazymat_SOURCES = \
    cli/cli.h \
    cli/files.c \
    cli/flags.c cli/flags.h \
    cli/main.c \
    cli/memory.c \
    cli/predict.c \
    cli/progress.c cli/progress.h \
    cli/watch.c \
    cli/kinds/autoencoder.c \
    cli/kinds/cnn.c \
    cli/kinds/codebook.c \
    cli/kinds/dbn.c \
    cli/kinds/gp.c \
    cli/kinds/gp_formula.c \
    cli/kinds/gp_model.c cli/kinds/gp_model.h \
    cli/kinds/gp_plot.c \
    cli/kinds/rbm.c \
    cli/study/checkpoint.c \
    cli/study/data.c \
    cli/study/job.c cli/study/job.h \
    cli/study/pictures.c \
    cli/study/predict_network.c \
    cli/study/prediction.c \
    cli/study/scores.c \
    cli/study/study.c cli/study/study.h
cli_lazymat_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/cli
cli_lazymat_LDADD = nn/libkinds.la liblazymat-nn.la liblazymat-gp.la liblazymat-io.la liblazymat.la -lm

if HAVE_GDAL
cli_lazymat_SOURCES += cli/kinds/scene.c scene/options.c
cli_lazymat_LDADD += liblazymat-scene.la
else
cli_lazymat_SOURCES += cli/kinds/scene_absent.c
endif
