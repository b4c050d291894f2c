# LM_STATIC_LIBS: what a program links after lazymat's archives. DIRECT_LIBS is enough if those
# libraries are shared; STATIC_LIBS adds what they need in turn, for `cc -static`.
AC_DEFUN([LM_STATIC_LIBS], [
# The program's compiler may not be this one, and -fopenmp would then pick the wrong runtime.
AC_CHECK_DECL([__clang__],
  [lm_openmp=-lomp
   lm_llvm=`$CC -print-resource-dir | sed 's,/clang/@<:@^/@:>@*$,,'`
   AS_IF([test -f "$lm_llvm/libomp.so"], [lm_openmp="-L$lm_llvm -lomp"])],
  [lm_openmp=-lgomp])
AC_SUBST([DIRECT_LIBS], ["$LBFGS_LIBS $IO_LIBS $BLAS_LIBS $lm_openmp $LIBS -lm"])

lm_indirect=`$PKG_CONFIG --static --libs $1`
# The .pc files of libtiff and OpenBLAS leave out the runtimes of their C++ and Fortran parts.
AS_CASE([$lm_indirect], [*-lLerc*], [lm_indirect="$lm_indirect -lstdc++"])
AS_CASE([$lm_indirect], [*-lgfortran*],
  [AC_CHECK_LIB([quadmath], [quadmath_snprintf], [lm_indirect="$lm_indirect -lquadmath"])
   # libgfortran refers to these weakly, and calls them at exit whether or not they were linked.
   for lm_name in mutex_init mutex_destroy cond_init cond_destroy cond_wait cond_broadcast; do
     lm_indirect="$lm_indirect -Wl,-u,pthread_$lm_name"
   done])
AC_SUBST([STATIC_LIBS], ["$DIRECT_LIBS $lm_indirect -lm"])
])
