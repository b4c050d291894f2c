pkginclude_HEADERS += include/lazymat/gp.h

noinst_LTLIBRARIES += gp/libgp.la
gp_libgp_la_SOURCES = \
    gp/covariances.c gp/covariances.h \
    gp/dealt.c gp/dealt.h \
    gp/factor.c \
    gp/fit.c \
    gp/formula.c gp/formula.h \
    gp/guess.c \
    gp/hyp.c \
    gp/inducing.c \
    gp/kernel.c gp/kernel.h \
    gp/likelihood.c \
    gp/mean.c gp/mean.h \
    gp/members.c gp/members.h \
    gp/model.c gp/model.h \
    gp/model_file.c \
    gp/panels.c gp/panels.h \
    gp/predict.c \
    gp/sparse.c \
    gp/support.c gp/support.h
gp_libgp_la_CPPFLAGS = $(AM_CPPFLAGS) $(LBFGS_CFLAGS)
gp_libgp_la_LIBADD = nn/libkinds.la $(LBFGS_LIBS) -lm

lib_LTLIBRARIES += liblazymat-gp.la
liblazymat_gp_la_SOURCES =
liblazymat_gp_la_LIBADD = gp/libgp.la liblazymat-io.la liblazymat.la
liblazymat_gp_la_LDFLAGS = $(PUBLIC_LINK)
