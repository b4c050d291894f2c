pkginclude_HEADERS += include/lazymat/cluster.h

noinst_LTLIBRARIES += matrix/backend/cluster/libcluster.la
matrix_libcore_la_LIBADD += matrix/backend/cluster/libcluster.la
matrix_backend_cluster_libcluster_la_SOURCES = \
    matrix/backend/cluster/engine.h matrix/backend/cluster/errands.c \
    matrix/backend/cluster/errands.h matrix/backend/cluster/exchange.c \
    matrix/backend/cluster/exchange.h matrix/backend/cluster/mpi.c
matrix_backend_cluster_libcluster_la_CPPFLAGS = $(CORE_CPPFLAGS) $(MPI_CPPFLAGS)
