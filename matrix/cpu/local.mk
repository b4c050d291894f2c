noinst_LTLIBRARIES += matrix/cpu/libcpu.la
matrix_cpu_libcpu_la_SOURCES = matrix/cpu/cpu.h
matrix_cpu_libcpu_la_CPPFLAGS = $(CORE_CPPFLAGS) $(BLAS_CFLAGS)
matrix_cpu_libcpu_la_CFLAGS = $(AM_CFLAGS) $(OPENMP_CFLAGS)
matrix_cpu_libcpu_la_LIBADD = $(BLAS_LIBS) -lm
