check_PROGRAMS += tests/mex/test_call
TESTS += tests/mex/test_call tests/mex/octave.sh
EXTRA_DIST += tests/mex/octave.sh tests/mex/test_gp.m
AM_TESTS_ENVIRONMENT += export OCTAVE='$(OCTAVE)';

tests_mex_test_call_CPPFLAGS = $(TEST_CPPFLAGS)
tests_mex_test_call_CFLAGS = $(TEST_CFLAGS)
tests_mex_test_call_LDADD = gp/mex/libcall.la $(GP_TEST_LIBS)
