# Test programs link the libraries' objects directly, so that the harness can plug in its back end.
TEST_CPPFLAGS = $(AM_CPPFLAGS) -I. -I$(srcdir) $(CMOCKA_CFLAGS)
TEST_CFLAGS = $(BASE_CFLAGS) $(OPENMP_CFLAGS)
TEST_LIBS = tests/libharness.la matrix/libcore.la $(CMOCKA_LIBS) -lm

TEST_EXTENSIONS = .sh
SH_LOG_COMPILER = bash
AM_TESTS_ENVIRONMENT = \
    export srcdir='$(abs_srcdir)' builddir='$(abs_builddir)' CC='$(CC)' CXX='$(CXX)' \
        CFLAGS='$(CFLAGS)' LDFLAGS='$(LDFLAGS)' LAZYMAT_CACHE_DIR='$(abs_builddir)/tests/kernels';

clean-local:
	rm -rf tests/kernels

# The lists below are not conditional, so that `make dist` has them in any case.
if !HAVE_CMOCKA
$(tests_libharness_la_OBJECTS): no-cmocka
no-cmocka:
	@echo 'The tests need cmocka (libcmocka-dev): install it and run configure again.' >&2; exit 1
endif

check_LTLIBRARIES += tests/libharness.la
tests_libharness_la_SOURCES = tests/harness.c tests/harness.h tests/fake_gpu.c tests/fake_gpu.h
tests_libharness_la_CPPFLAGS = $(TEST_CPPFLAGS)
tests_libharness_la_CFLAGS = $(TEST_CFLAGS)

include tests/conformance/local.mk
include tests/cluster/local.mk
include tests/core/local.mk
include tests/cpp/local.mk
include tests/cpu/local.mk
include tests/io/local.mk
include tests/nn/local.mk
include tests/scene/local.mk
include tests/gp/local.mk
include tests/faults/local.mk
include tests/fuzz/local.mk
include tests/mex/local.mk
include tests/cli/local.mk
include tests/bench/local.mk
include tests/package/local.mk
