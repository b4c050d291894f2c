check_PROGRAMS += tests/core/pool
TESTS += tests/core/pool
tests_core_pool_CPPFLAGS = $(TEST_CPPFLAGS)
tests_core_pool_CFLAGS = $(TEST_CFLAGS)
tests_core_pool_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/core/container
TESTS += tests/core/container
tests_core_container_CPPFLAGS = $(TEST_CPPFLAGS)
tests_core_container_CFLAGS = $(TEST_CFLAGS)
tests_core_container_LDADD = $(TEST_LIBS)

# This one links the library as a user's program does, since the order of loading matters.
check_PROGRAMS += tests/core/hosts
tests_core_hosts_CFLAGS = $(TEST_CFLAGS)
tests_core_hosts_LDADD = liblazymat.la -lm
tests_core_hosts_LDFLAGS = -no-install
TESTS += tests/core/hosts.sh tests/core/types.sh

EXTRA_DIST += tests/core/hosts.sh tests/core/old_driver.sh tests/core/types.sh

if HAVE_CUDA
TESTS += tests/core/old_driver.sh

check_PROGRAMS += tests/core/nvrtc
TESTS += tests/core/nvrtc
tests_core_nvrtc_CPPFLAGS = $(TEST_CPPFLAGS)
tests_core_nvrtc_CFLAGS = $(TEST_CFLAGS)
tests_core_nvrtc_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/core/backlog
TESTS += tests/core/backlog
tests_core_backlog_CPPFLAGS = $(TEST_CPPFLAGS)
tests_core_backlog_CFLAGS = $(TEST_CFLAGS)
tests_core_backlog_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/core/compile_jobs
TESTS += tests/core/compile_jobs
tests_core_compile_jobs_CPPFLAGS = $(TEST_CPPFLAGS) $(CUDA_CPPFLAGS)
tests_core_compile_jobs_CFLAGS = $(TEST_CFLAGS)
tests_core_compile_jobs_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/core/walkthrough
TESTS += tests/core/walkthrough
tests_core_walkthrough_CPPFLAGS = $(TEST_CPPFLAGS)
tests_core_walkthrough_CFLAGS = $(TEST_CFLAGS)
tests_core_walkthrough_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/core/small_products
TESTS += tests/core/small_products
tests_core_small_products_CPPFLAGS = $(TEST_CPPFLAGS) $(CUDA_CPPFLAGS)
tests_core_small_products_CFLAGS = $(TEST_CFLAGS)
tests_core_small_products_LDADD = $(CONFORMANCE_LIBS)
endif
