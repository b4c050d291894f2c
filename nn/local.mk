pkginclude_HEADERS += include/lazymat/nn.h include/lazymat/rbm.h include/lazymat/codebook.h \
    include/lazymat/cnn.h include/lazymat/model.h include/lazymat/objective.h

# The code of include/private, which each library of models and the command take in.
noinst_LTLIBRARIES += nn/libkinds.la
nn_libkinds_la_SOURCES = nn/kinds/fields.c nn/kinds/kinds.c nn/kinds/options.c

noinst_LTLIBRARIES += nn/libnn.la
nn_libnn_la_SOURCES = \
    nn/support.c nn/support.h \
    nn/layers/activation.c \
    nn/layers/convolution.c \
    nn/layers/dense.c \
    nn/layers/description.c \
    nn/layers/layer.c nn/layers/layer.h \
    nn/layers/net.c nn/layers/net.h \
    nn/layers/net_file.c \
    nn/layers/noise.c \
    nn/layers/pooling.c \
    nn/models/autoencoder.c \
    nn/models/classes.c \
    nn/models/cnn.c \
    nn/models/components.c \
    nn/models/linear_start.c \
    nn/models/logistic.c nn/models/logistic.h \
    nn/models/model.c \
    nn/models/scaling.c \
    nn/models/validation.c \
    nn/rbm/bags.c nn/rbm/bags.h \
    nn/rbm/cd.c \
    nn/rbm/codebook.c \
    nn/rbm/dbn.c nn/rbm/dbn.h \
    nn/rbm/dbn_train.c \
    nn/rbm/rbm.c nn/rbm/rbm.h \
    nn/rbm/rbm_train.c \
    nn/train/checkpoint.c \
    nn/train/descent.c \
    nn/train/epochs.c \
    nn/train/learner.c nn/train/learner.h \
    nn/train/members.c \
    nn/train/objective.c \
    nn/train/optimizer.c \
    nn/train/run.c nn/train/run.h \
    nn/train/train.c
nn_libnn_la_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/nn
nn_libnn_la_LIBADD = nn/libkinds.la -lm

lib_LTLIBRARIES += liblazymat-nn.la
liblazymat_nn_la_SOURCES =
liblazymat_nn_la_LIBADD = nn/libnn.la liblazymat-io.la liblazymat.la
liblazymat_nn_la_LDFLAGS = $(PUBLIC_LINK)
