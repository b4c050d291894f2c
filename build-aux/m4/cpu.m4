# LM_IF_CFLAGS(FLAGS, IF-ACCEPTED)
AC_DEFUN([LM_IF_CFLAGS], [
AC_MSG_CHECKING([whether $CC accepts $1])
lm_saved_cflags=$CFLAGS
CFLAGS="$CFLAGS -Werror $1"
AC_COMPILE_IFELSE([AC_LANG_SOURCE([extern int unused;])], [lm_accepted=yes], [lm_accepted=no])
CFLAGS=$lm_saved_cflags
AC_MSG_RESULT([$lm_accepted])
AS_IF([test "$lm_accepted" = yes], [$2])
])

# LM_CPU_KERNELS: the instruction sets that the CPU kernels are built for, and their flags.
AC_DEFUN([LM_CPU_KERNELS], [
# These let loops with square roots and choices vectorise. None of them changes a result.
KERNEL_CFLAGS="-fopenmp-simd -ffp-contract=off -fno-math-errno -fno-trapping-math"
# GCC must leave choices as they are written, and interleave independent vectors. Clang must not
# warn of the loops that an instruction set cannot vectorise.
for lm_flag in -fno-thread-jumps -fno-tree-sink -falign-loops=64 -Wno-pass-failed \
    "-fschedule-insns -fsched-pressure --param=sched-pressure-algorithm=2"; do
    LM_IF_CFLAGS([$lm_flag], [KERNEL_CFLAGS="$KERNEL_CFLAGS $lm_flag"])
done

# Clang would unroll a loop over one vector's lanes before it could vectorise it.
AC_CHECK_DECL([__clang__], [KERNEL_CFLAGS="$KERNEL_CFLAGS -fno-unroll-loops"])

AVX2_CFLAGS="-mavx2 -mfma"
AVX512_CFLAGS="$AVX2_CFLAGS -mavx512f -mavx512dq -mavx512bw -mavx512vl -mprefer-vector-width=512"
lm_x86_kernels=no
AS_IF([test "$host_cpu" = x86_64], [LM_IF_CFLAGS([$AVX512_CFLAGS], [lm_x86_kernels=yes])])
AS_IF([test "$lm_x86_kernels" = yes],
      [AC_DEFINE([HAVE_X86_KERNELS], [1], [Define if the AVX2 and AVX-512 kernels are built.])])
AM_CONDITIONAL([HAVE_X86_KERNELS], [test "$lm_x86_kernels" = yes])

AC_SUBST([KERNEL_CFLAGS])
AC_SUBST([AVX2_CFLAGS])
AC_SUBST([AVX512_CFLAGS])
])
