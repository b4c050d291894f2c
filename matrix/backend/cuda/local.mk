# What NVRTC compiles at run time, which the library carries as text.
KERNEL_FILES = \
    $(SHARED_WITH_KERNELS) \
    matrix/backend/cuda/kernels/bordered.cu \
    matrix/backend/cuda/kernels/attention.cuh matrix/backend/cuda/kernels/attention.h \
    matrix/backend/cuda/kernels/attention_few.cu matrix/backend/cuda/kernels/attention_plain.cu \
    matrix/backend/cuda/kernels/attention_parts.cu \
    matrix/backend/cuda/kernels/attention_tiles.cu matrix/backend/cuda/kernels/warp_products.cuh \
    matrix/backend/cuda/kernels/cascade.cu matrix/backend/cuda/kernels/totals.cuh \
    matrix/backend/cuda/kernels/clear.cu matrix/backend/cuda/kernels/correlate_few.cu \
    matrix/backend/cuda/kernels/correlate_tiles.cu matrix/backend/cuda/kernels/correlation.h \
    matrix/backend/cuda/kernels/epilogue.cuh matrix/backend/cuda/kernels/factor_checks.cu \
    matrix/backend/cuda/kernels/formula.cuh \
    matrix/backend/cuda/kernels/general.cuh matrix/backend/cuda/kernels/hopper.cuh \
    matrix/backend/cuda/kernels/images.cuh matrix/backend/cuda/kernels/keys.cuh \
    matrix/backend/cuda/kernels/launch.h matrix/backend/cuda/kernels/layer_call.cu \
    matrix/backend/cuda/kernels/map.cu matrix/backend/cuda/kernels/maths.cuh \
    matrix/backend/cuda/kernels/passes.cuh matrix/backend/cuda/kernels/passes.h \
    matrix/backend/cuda/kernels/running_totals.cuh matrix/backend/cuda/kernels/scan_runs.cu \
    matrix/backend/cuda/kernels/scan.cu matrix/backend/cuda/kernels/scatter.cu \
    matrix/backend/cuda/kernels/searchsorted.cu matrix/backend/cuda/kernels/segments.cu \
    matrix/backend/cuda/kernels/select.cu matrix/backend/cuda/kernels/set_draws.cu \
    matrix/backend/cuda/kernels/small_product.cu matrix/backend/cuda/kernels/small_product.h \
    matrix/backend/cuda/kernels/sort.cu matrix/backend/cuda/kernels/sort_short.cu \
    matrix/backend/cuda/kernels/sums.cuh matrix/backend/cuda/kernels/system.cu \
    matrix/backend/cuda/kernels/tensor_parts.cu matrix/backend/cuda/kernels/tensor_product.cu \
    matrix/backend/cuda/kernels/tensor_product.h matrix/backend/cuda/kernels/tensor_tiles.cuh
KERNEL_FILES += \
    matrix/backend/cuda/kernels/pair_points.cuh matrix/backend/cuda/kernels/pair_tiles.cuh \
    matrix/backend/cuda/kernels/pairs.cu matrix/backend/cuda/kernels/pairs.h \
    matrix/backend/cuda/kernels/polar.h matrix/backend/cuda/kernels/narrow_product.h \
    matrix/backend/cuda/kernels/deep_product.cu matrix/backend/cuda/kernels/short_product.cu \
    matrix/backend/cuda/kernels/pieces.cuh matrix/backend/cuda/kernels/thin_product.cu \
    matrix/backend/cuda/kernels/thin_product.h matrix/backend/cuda/kernels/passing_dots.cuh
EXTRA_DIST += $(KERNEL_FILES) build-aux/embed

if HAVE_CUDA
noinst_LTLIBRARIES += matrix/backend/cuda/libbackend.la
matrix_libcore_la_LIBADD += matrix/backend/cuda/libbackend.la
matrix_backend_cuda_libbackend_la_SOURCES = \
    matrix/backend/cuda/attention.c \
    matrix/backend/cuda/cascades.c matrix/backend/cuda/stages.c matrix/backend/cuda/stages.h \
    matrix/backend/cuda/backend.c matrix/backend/cuda/blas.c matrix/backend/cuda/capture.c \
    matrix/backend/cuda/borders.c matrix/backend/cuda/links.c \
    matrix/backend/cuda/backlog.c matrix/backend/cuda/backlog.h \
    matrix/backend/cuda/compiler.c matrix/backend/cuda/compiler.h \
    matrix/backend/cuda/convolution.c matrix/backend/cuda/disk_cache.c \
    matrix/backend/cuda/driver.c matrix/backend/cuda/driver.h matrix/backend/cuda/families.c \
    matrix/backend/cuda/formula_kernels.c matrix/backend/cuda/launch.c \
    matrix/backend/cuda/jobs.c matrix/backend/cuda/jobs.h \
    matrix/backend/cuda/launcher.h matrix/backend/cuda/layer_calls.c matrix/backend/cuda/library.c \
    matrix/backend/cuda/library.h matrix/backend/cuda/memory.c matrix/backend/cuda/modules.c \
    matrix/backend/cuda/modules.h matrix/backend/cuda/own_kernels.c \
    matrix/backend/cuda/own_kernels.h matrix/backend/cuda/scan.c matrix/backend/cuda/scatter.c \
    matrix/backend/cuda/small_products.c matrix/backend/cuda/solver.c matrix/backend/cuda/sort.c \
    matrix/backend/cuda/source.c matrix/backend/cuda/source.h matrix/backend/cuda/systems.c \
    matrix/backend/cuda/tensor_products.c matrix/backend/cuda/tiling.c \
    matrix/backend/cuda/tiling.h matrix/backend/cuda/variant.c matrix/backend/cuda/variant.h
matrix_backend_cuda_libbackend_la_SOURCES += \
    matrix/backend/cuda/narrow_products.c matrix/backend/cuda/pairs.c \
    matrix/backend/cuda/thin_products.c
nodist_matrix_backend_cuda_libbackend_la_SOURCES = matrix/backend/cuda/kernel_files.c
matrix_backend_cuda_libbackend_la_CPPFLAGS = $(CORE_CPPFLAGS) $(CUDA_CPPFLAGS)

CLEANFILES += matrix/backend/cuda/kernel_files.c
matrix/backend/cuda/kernel_files.c: build-aux/embed $(KERNEL_FILES)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
	    (cd $(srcdir) && $(SHELL) build-aux/embed $(KERNEL_FILES)) >$@.new && mv $@.new $@
endif
