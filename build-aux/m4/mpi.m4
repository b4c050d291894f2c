# LM_MPI: --with-mpi lets several processes compute together. MPI is opened at run time, so this
# takes only its headers, and the name and folder of its library. It comes after LM_CUDA.
AC_DEFUN([LM_MPI], [
AC_ARG_WITH([mpi],
    [AS_HELP_STRING([--with-mpi@<:@=MODULE@:>@],
        [run on several processes, with the MPI that pkg-config knows as MODULE (default: if found)])],
    [], [with_mpi=check])
lm_mpi_summary=no
AS_CASE([$with_mpi],
    [no], [lm_mpi_modules=],
    [yes | check], [lm_mpi_modules="mpi-c ompi-c mpich"],
    [lm_mpi_modules=$with_mpi])
for lm_module in $lm_mpi_modules; do
    $PKG_CONFIG --exists "$lm_module" || continue
    lm_mpi_file=`$PKG_CONFIG --libs-only-l "$lm_module" | sed 's/.*-l\(mpi\(ch\)\?\)\( .*\|$\)/lib\1.so/'`
    lm_mpi_folder=`$PKG_CONFIG --variable=libdir "$lm_module"`
    lm_mpi_library=`$CC -B"$lm_mpi_folder" -print-file-name="$lm_mpi_file"`
    lm_mpi_name=`$OBJDUMP -p "$lm_mpi_library" | sed -n 's/^ *SONAME *//p'`
    test -n "$lm_mpi_name" || continue
    lm_mpi_summary=$lm_module
    break
done
AS_IF([test "$lm_mpi_summary" != no], [
    MPI_CPPFLAGS=`$PKG_CONFIG --cflags-only-I "$lm_mpi_summary" | sed 's/\(^\| \)-I/\1-isystem /g'`
    MPI_LIBS=`$PKG_CONFIG --libs "$lm_mpi_summary"`
    AC_DEFINE([HAVE_MPI], [1], [Whether processes can join a cluster.])
    AC_DEFINE_UNQUOTED([LMI_MPI_NAME], ["$lm_mpi_name"], [The soname of MPI's library.])
    AC_DEFINE_UNQUOTED([LMI_MPI_FOLDER], ["${lm_mpi_library%/*}"], [The folder that it was in.])],
    [test "$with_mpi" != no && test "$with_mpi" != check],
    [AC_MSG_ERROR([--with-mpi found no MPI through pkg-config (on Debian, install libopenmpi-dev)])])
lm_nccl_summary=no
AS_IF([test "$lm_mpi_summary" != no && test "$lm_cuda_summary" != no], [
    lm_saved_cppflags=$CPPFLAGS
    CPPFLAGS="$CPPFLAGS $CUDA_CPPFLAGS"
    AC_CHECK_HEADERS([nccl.h], [lm_nccl_summary=yes])
    CPPFLAGS=$lm_saved_cppflags])
AC_SUBST([MPI_CPPFLAGS])
AC_SUBST([MPI_LIBS])
AM_CONDITIONAL([HAVE_MPI], [test "$lm_mpi_summary" != no])
])
