GP_TESTS = tests/gp/test_gpml tests/gp/test_numerics tests/gp/test_posterior tests/gp/test_fit \
    tests/gp/test_model tests/gp/test_dense tests/gp/test_sparse
check_PROGRAMS += $(GP_TESTS) tests/gp/test_members
TESTS += $(GP_TESTS) tests/gp/members.sh
EXTRA_DIST += tests/gp/members.sh tests/gp/gpml_cases.json tests/gp/models/gp-1.safetensors \
    tests/gp/models/gp-2.safetensors tests/gp/models/gp-3.safetensors

check_LTLIBRARIES += tests/gp/libcommon.la
tests_gp_libcommon_la_SOURCES = tests/gp/common.c tests/gp/common.h
tests_gp_libcommon_la_CPPFLAGS = $(TEST_CPPFLAGS)
tests_gp_libcommon_la_CFLAGS = $(TEST_CFLAGS)
GP_TEST_LIBS = tests/gp/libcommon.la gp/libgp.la io/libio.la $(TEST_LIBS)

tests_gp_test_gpml_CPPFLAGS = $(TEST_CPPFLAGS) $(IO_CFLAGS)
tests_gp_test_gpml_CFLAGS = $(TEST_CFLAGS)
tests_gp_test_gpml_LDADD = $(GP_TEST_LIBS)

tests_gp_test_numerics_CPPFLAGS = $(TEST_CPPFLAGS)
tests_gp_test_numerics_CFLAGS = $(TEST_CFLAGS)
tests_gp_test_numerics_LDADD = $(GP_TEST_LIBS)

tests_gp_test_posterior_CPPFLAGS = $(TEST_CPPFLAGS)
tests_gp_test_posterior_CFLAGS = $(TEST_CFLAGS)
tests_gp_test_posterior_LDADD = $(GP_TEST_LIBS)

tests_gp_test_fit_CPPFLAGS = $(TEST_CPPFLAGS)
tests_gp_test_fit_CFLAGS = $(TEST_CFLAGS)
tests_gp_test_fit_LDADD = $(GP_TEST_LIBS)

tests_gp_test_model_CPPFLAGS = $(TEST_CPPFLAGS)
tests_gp_test_model_CFLAGS = $(TEST_CFLAGS)
tests_gp_test_model_LDADD = $(GP_TEST_LIBS)

tests_gp_test_dense_CPPFLAGS = $(TEST_CPPFLAGS)
tests_gp_test_dense_CFLAGS = $(TEST_CFLAGS)
tests_gp_test_dense_LDADD = $(GP_TEST_LIBS)

tests_gp_test_sparse_CPPFLAGS = $(TEST_CPPFLAGS)
tests_gp_test_sparse_CFLAGS = $(TEST_CFLAGS)
tests_gp_test_sparse_LDADD = $(GP_TEST_LIBS)

tests_gp_test_members_CPPFLAGS = $(TEST_CPPFLAGS)
tests_gp_test_members_CFLAGS = $(TEST_CFLAGS)
tests_gp_test_members_LDADD = $(GP_TEST_LIBS)
