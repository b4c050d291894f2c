AC_PREREQ([2.69])
AC_INIT([lazymat], [0.2.0])
AC_CONFIG_SRCDIR([include/lazymat.h])
AC_CONFIG_AUX_DIR([build-aux/autotools])
AC_CONFIG_MACRO_DIRS([build-aux/m4])
AC_CONFIG_HEADERS([config.h])
AC_CANONICAL_HOST
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects nostdinc tar-ustar -Wall])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_CXX
AM_PROG_AR
: "${AR_FLAGS=cr}"
AC_SUBST([ARFLAGS], [$AR_FLAGS])
LT_INIT([disable-static])
PKG_PROG_PKG_CONFIG
PKG_INSTALLDIR

AC_CHECK_SIZEOF([void *])
AS_IF([test "$ac_cv_sizeof_void_p" != 8], [AC_MSG_ERROR([lazymat needs a 64-bit target])])

AC_OPENMP
AS_IF([test -z "$OPENMP_CFLAGS"],
      [AC_MSG_ERROR([the compiler has no OpenMP (for clang, install libomp-dev)])])
AC_SEARCH_LIBS([dlopen], [dl])
AC_SEARCH_LIBS([pthread_create], [pthread])

PKG_CHECK_MODULES([BLAS], [openblas lapacke])
# The first versions with png_get_eXIf_1, TIFFOpenExt and json_error_code.
PKG_CHECK_MODULES([IO],
  [zlib libpng >= 1.6.32 libjpeg libtiff-4 >= 4.5 libexif jansson >= 2.11 libutf8proc])
# An older libcsv loses the empty fields of a table with tabs.
AC_MSG_CHECKING([for libcsv >= 3.0.2])
AC_COMPILE_IFELSE([AC_LANG_SOURCE([[#include <csv.h>
    _Static_assert(10000 * CSV_MAJOR + 100 * CSV_MINOR + CSV_RELEASE >= 30002, "too old");]])],
  [AC_MSG_RESULT([yes])
   IO_LIBS="$IO_LIBS -lcsv"],
  [AC_MSG_ERROR([libcsv 3.0.2 or later is missing (on Debian, install libcsv-dev)])])
PKG_CHECK_MODULES([LBFGS], [liblbfgs])
PKG_CHECK_MODULES([CMOCKA], [cmocka >= 1.1.4], [have_cmocka=yes], [have_cmocka=no])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])

LM_STATIC_LIBS([liblbfgs libpng libjpeg libtiff-4 libexif jansson libutf8proc zlib lapacke openblas])
AM_CONDITIONAL([CAN_RUN_PROGRAMS], [test "$cross_compiling" = no])

LM_CPU_KERNELS
LM_CUDA
LM_MPI
LM_BENCH_PEERS
LM_OCTAVE
LM_GDAL

# `make distcheck` builds the tarball with the CUDA that this build has, or without.
AC_SUBST([AM_DISTCHECK_CONFIGURE_FLAGS], [--with-cuda=$lm_cuda_summary])

AC_CONFIG_FILES([Makefile package/lazymat.pc package/lazymat-config.cmake
                 package/lazymat-config-version.cmake])
AC_OUTPUT

AC_MSG_NOTICE([CUDA: $lm_cuda_summary])
AC_MSG_NOTICE([MPI, for several processes: $lm_mpi_summary; NCCL: $lm_nccl_summary])
AC_MSG_NOTICE([GDAL, for scenes: $lm_gdal_summary])
