# LM_CUDA: --with-cuda[=DIR] and --without-cuda. The library needs only the toolkit's headers, since
# it opens the driver and the libraries at run time. Sets CUDA_CPPFLAGS, CUDA_LIBDIR and HAVE_CUDA.
AC_DEFUN([LM_CUDA], [
AC_ARG_WITH([cuda],
  [AS_HELP_STRING([--with-cuda@<:@=DIR@:>@],
    [build the GPU back end with the CUDA toolkit in DIR (default: if one is found)])],
  [], [with_cuda=check])
AS_CASE([$with_cuda],
  [no], [lm_cuda_roots=],
  [yes|check], [lm_cuda_roots="$CUDA_HOME $CUDA_PATH /usr/local/cuda /opt/cuda /usr"],
  [lm_cuda_roots=$with_cuda])

AC_MSG_CHECKING([for the CUDA toolkit])
lm_cuda_summary=no
lm_cuda_why="no CUDA 12.0 or later with cuBLAS, cuSOLVER and NVRTC in: $lm_cuda_roots"
lm_cuda_is_old=no
for lm_root in $lm_cuda_roots; do
  test -f "$lm_root/include/cuda.h" && test -f "$lm_root/include/nvrtc.h" &&
    test -f "$lm_root/include/cublas_v2.h" && test -f "$lm_root/include/cusolverDn.h" || continue
  lm_version=`sed -n 's/^@%:@define CUDA_VERSION  *\(@<:@0-9@:>@*\).*/\1/p' "$lm_root/include/cuda.h"`
  if test "${lm_version:=0}" -lt 12000; then
    lm_cuda_is_old=yes
    lm_cuda_why="$lm_root has CUDA $((lm_version / 1000)).$((lm_version % 1000 / 10)), and lazymat needs 12.0 or later"
    continue
  fi
  for lm_dir in lib64 lib "lib/$host_cpu-linux-gnu"; do
    test -f "$lm_root/$lm_dir/libnvrtc.so" || continue
    lm_cuda_summary=$lm_root
    CUDA_LIBDIR=$lm_root/$lm_dir
    test "$lm_root" = /usr || CUDA_CPPFLAGS="-isystem $lm_root/include"
    break 2
  done
done
AC_MSG_RESULT([$lm_cuda_summary])

AS_IF([test "$lm_cuda_summary" != no],
  [AC_DEFINE([HAVE_CUDA], [1], [Define to build the CUDA back end.])
   AC_DEFINE_UNQUOTED([CUDA_LIBDIR], ["$CUDA_LIBDIR"], [Where the toolkit keeps its libraries.])],
  [test "$with_cuda" != no && test "$with_cuda" != check],
  [AC_MSG_ERROR([$lm_cuda_why])],
  [test "$lm_cuda_is_old" = yes],
  [AC_MSG_WARN([building without the GPU back end: $lm_cuda_why])])
AC_SUBST([CUDA_CPPFLAGS])
AC_SUBST([CUDA_LIBDIR])
AM_CONDITIONAL([HAVE_CUDA], [test "$lm_cuda_summary" != no])
])
