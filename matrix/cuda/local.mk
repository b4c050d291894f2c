if HAVE_CUDA
matrix_libcore_la_SOURCES += matrix/cuda/backend.c
endif
