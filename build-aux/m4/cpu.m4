# LM_CPU_KERNELS: the instruction sets that the CPU kernels are built for.
AC_DEFUN([LM_CPU_KERNELS], [:])
