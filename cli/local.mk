bin_PROGRAMS += cli/lazymat
cli_lazymat_SOURCES = \
    cli/arguments.c cli/arguments.h \
    cli/autoencoder.c \
    cli/files.c cli/files.h \
    cli/gp.c cli/gp_data.c cli/gp_data.h cli/gp_plot.c cli/gp_plot.h \
    cli/info.c \
    cli/main.c cli/cli.h \
    cli/net.c \
    cli/pictures.c cli/pictures.h \
    cli/predict.c \
    cli/progress.c cli/progress.h \
    cli/study.h \
    cli/train.c cli/train.h
cli_lazymat_LDADD = liblazymat-nn.la liblazymat-gp.la liblazymat-io.la liblazymat.la -lm
