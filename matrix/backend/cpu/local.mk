noinst_LTLIBRARIES += matrix/backend/cpu/libcpu.la
matrix_backend_cpu_libcpu_la_SOURCES = \
    matrix/backend/cpu/bands.c matrix/backend/cpu/bands.h \
    matrix/backend/cpu/attention.c matrix/backend/cpu/attention.h \
    matrix/backend/cpu/attention_block.c \
    matrix/backend/cpu/blas.c matrix/backend/cpu/blas.h matrix/backend/cpu/calls.c \
    matrix/backend/cpu/chains.c \
    matrix/backend/cpu/container.c matrix/backend/cpu/container.h matrix/backend/cpu/convolution.c \
    matrix/backend/cpu/convolution.h matrix/backend/cpu/cpu.c matrix/backend/cpu/cpu.h \
    matrix/backend/cpu/interpreter.c matrix/backend/cpu/interpreter.h matrix/backend/cpu/joins.c \
    matrix/backend/cpu/kernels.h matrix/backend/cpu/lapack.c matrix/backend/cpu/lapack.h \
    matrix/backend/cpu/map.c matrix/backend/cpu/product.c matrix/backend/cpu/rank_update.c \
    matrix/backend/cpu/reduce.c matrix/backend/cpu/routine.c matrix/backend/cpu/routine.h \
    matrix/backend/cpu/scan.c matrix/backend/cpu/scatter.c matrix/backend/cpu/search.c \
    matrix/backend/cpu/sort.c matrix/backend/cpu/sort.h matrix/backend/cpu/sparse.c \
    matrix/backend/cpu/systems.c matrix/backend/cpu/tasks.h matrix/backend/cpu/team.c \
    matrix/backend/cpu/team.h matrix/backend/cpu/threads.c matrix/backend/cpu/threads.h \
    matrix/backend/cpu/tiled_product.c matrix/backend/cpu/top.c
matrix_backend_cpu_libcpu_la_CPPFLAGS = $(CORE_CPPFLAGS) $(BLAS_CFLAGS)
matrix_backend_cpu_libcpu_la_CFLAGS = $(AM_CFLAGS) $(OPENMP_CFLAGS)
matrix_backend_cpu_libcpu_la_LIBADD = matrix/backend/cpu/libportable.la $(BLAS_LIBS) -lm

# The same sources, once for each instruction set.
cpu_kernel_sources = \
    matrix/backend/cpu/kernels/accumulators.c matrix/backend/cpu/kernels/angles.h \
    matrix/backend/cpu/kernels/avx512_maths.h matrix/backend/cpu/kernels/casts.c \
    matrix/backend/cpu/kernels/chains.h \
    matrix/backend/cpu/kernels/convolution.h matrix/backend/cpu/kernels/elementwise.h \
    matrix/backend/cpu/kernels/f32.c matrix/backend/cpu/kernels/f64.c \
    matrix/backend/cpu/kernels/folds.h matrix/backend/cpu/kernels/gathers.h \
    matrix/backend/cpu/kernels/halves.c matrix/backend/cpu/kernels/i32.c \
    matrix/backend/cpu/kernels/i64.c matrix/backend/cpu/kernels/indices.c \
    matrix/backend/cpu/kernels/indices.h matrix/backend/cpu/kernels/inner.h \
    matrix/backend/cpu/kernels/integers.h matrix/backend/cpu/kernels/keys.h \
    matrix/backend/cpu/kernels/layers.h matrix/backend/cpu/kernels/listed_sums.h \
    matrix/backend/cpu/kernels/maths.h matrix/backend/cpu/kernels/moves.h \
    matrix/backend/cpu/kernels/network.h matrix/backend/cpu/kernels/packing.h \
    matrix/backend/cpu/kernels/packs.h matrix/backend/cpu/kernels/patches.h \
    matrix/backend/cpu/kernels/pixels.h matrix/backend/cpu/kernels/power.h \
    matrix/backend/cpu/kernels/precision.h matrix/backend/cpu/kernels/product.h \
    matrix/backend/cpu/kernels/random.h matrix/backend/cpu/kernels/sources.h \
    matrix/backend/cpu/kernels/special.h matrix/backend/cpu/kernels/sqdist.h \
    matrix/backend/cpu/kernels/system.h matrix/backend/cpu/kernels/typed.h \
    matrix/backend/cpu/kernels/vectors.h

noinst_LTLIBRARIES += matrix/backend/cpu/libportable.la
matrix_backend_cpu_libportable_la_SOURCES = $(cpu_kernel_sources)
matrix_backend_cpu_libportable_la_CPPFLAGS = $(CORE_CPPFLAGS) -DLMI_INSTRUCTION_SET=portable
matrix_backend_cpu_libportable_la_CFLAGS = $(AM_CFLAGS) $(KERNEL_CFLAGS)

if HAVE_X86_KERNELS
noinst_LTLIBRARIES += matrix/backend/cpu/libavx2.la matrix/backend/cpu/libavx512.la
matrix_backend_cpu_libcpu_la_LIBADD += matrix/backend/cpu/libavx2.la matrix/backend/cpu/libavx512.la

matrix_backend_cpu_libavx2_la_SOURCES = $(cpu_kernel_sources)
matrix_backend_cpu_libavx2_la_CPPFLAGS = $(CORE_CPPFLAGS) -DLMI_INSTRUCTION_SET=avx2
matrix_backend_cpu_libavx2_la_CFLAGS = $(AM_CFLAGS) $(KERNEL_CFLAGS) $(AVX2_CFLAGS)

matrix_backend_cpu_libavx512_la_SOURCES = $(cpu_kernel_sources)
matrix_backend_cpu_libavx512_la_CPPFLAGS = $(CORE_CPPFLAGS) -DLMI_INSTRUCTION_SET=avx512
matrix_backend_cpu_libavx512_la_CFLAGS = $(AM_CFLAGS) $(KERNEL_CFLAGS) $(AVX512_CFLAGS)
endif
