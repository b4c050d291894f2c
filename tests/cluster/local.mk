check_PROGRAMS += tests/cluster/statements
TESTS += tests/cluster/statements
tests_cluster_statements_CPPFLAGS = $(TEST_CPPFLAGS)
tests_cluster_statements_CFLAGS = $(TEST_CFLAGS)
tests_cluster_statements_LDADD = $(CONFORMANCE_LIBS)

if HAVE_MPI
check_PROGRAMS += tests/cluster/training
tests_cluster_training_CPPFLAGS = $(TEST_CPPFLAGS)
tests_cluster_training_CFLAGS = $(TEST_CFLAGS)
tests_cluster_training_LDADD = nn/libnn.la io/libio.la $(CONFORMANCE_LIBS)

check_PROGRAMS += tests/cluster/faults tests/cluster/own_mpi
tests_cluster_faults_SOURCES = tests/cluster/faults.c tests/cpp/choose_fake_gpu.c
tests_cluster_faults_CPPFLAGS = $(TEST_CPPFLAGS)
tests_cluster_faults_CFLAGS = $(TEST_CFLAGS)
tests_cluster_faults_LDADD = $(TEST_LIBS)
tests_cluster_own_mpi_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CPPFLAGS)
tests_cluster_own_mpi_CFLAGS = $(TEST_CFLAGS)
tests_cluster_own_mpi_LDADD = liblazymat.la $(MPI_LIBS)
endif

TESTS += tests/cluster/exchanges.sh tests/cluster/faults.sh
EXTRA_DIST += tests/cluster/exchanges.sh tests/cluster/faults.sh tests/cluster/launch.bash
TESTS += tests/cluster/training.sh tests/cluster/command.sh
EXTRA_DIST += tests/cluster/training.sh tests/cluster/command.sh
