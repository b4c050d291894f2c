# LM_BENCH_PEERS: the optional peers that `make bench-peers` builds. Call it after LM_CUDA.
AC_DEFUN([LM_BENCH_PEERS], [
PKG_CHECK_MODULES([EIGEN], [eigen3 >= 3.4], [have_eigen=yes], [have_eigen=no])
AM_CONDITIONAL([HAVE_EIGEN], [test "$have_eigen" = yes])
PKG_CHECK_MODULES([SCALAPACK], [scalapack-openmpi ompi-c], [have_scalapack=yes], [have_scalapack=no])
AM_CONDITIONAL([HAVE_SCALAPACK], [test "$have_scalapack" = yes])
])
