# LM_BENCH_PEERS: the optional peers of the benchmarks.
AC_DEFUN([LM_BENCH_PEERS], [:])
