# Eight threads under ThreadSanitizer: make -C FOLDER -f "$PWD/.ci/threads.mk"
# It takes clang, whose OpenMP runtime the sanitizer can follow. Without configure, libtool and the
# x86 kernels, the build takes half the time.
top := $(abspath $(dir $(lastword $(MAKEFILE_LIST)))..)
packages = openblas lapacke zlib libpng libjpeg libtiff-4 libexif jansson libutf8proc cmocka
objects_in = $(patsubst $(top)/%.c,%.o,$(wildcard $(1:%=$(top)/%/*.c)))
core := $(call objects_in,memmgr $(addprefix matrix/,base data expr ops ops/* plan run) \
    matrix/backend/cluster matrix/backend/cpu matrix/backend/cpu/kernels)
rest := $(call objects_in,io io/* nn nn/*) tests/harness.o tests/fake_gpu.o tests/faults/eight_threads.o \
    tests/conformance/support/suite.o tests/conformance/support/elements.o \
    tests/conformance/support/philox.o
CLANG = clang -std=c11 -O0 -g1 -fopenmp -fsanitize=thread
flags := -D_GNU_SOURCE -I. -I$(top) -I$(top)/include $(shell pkg-config --cflags $(packages))

.PHONY: all cpu fake
all: cpu fake
cpu fake: eight_threads
	OMP_NUM_THREADS=2 LAZYMAT_TEST_BACKEND=$@ ./eight_threads

eight_threads: $(core) $(rest)
	$(CLANG) $^ $(shell pkg-config --libs $(packages)) -lcsv -lm -o $@

$(core): flags += -DLM_NO_OPERAND_MACROS -DLMI_INSTRUCTION_SET=portable
io/%.o: flags += -I$(top)/io
nn/%.o: flags += -I$(top)/nn
$(core) $(rest): %.o: $(top)/%.c config.h
	mkdir -p $(@D)
	$(CLANG) $(flags) -c $< -o $@

config.h:
	echo '#define PACKAGE_VERSION "0"' >$@
