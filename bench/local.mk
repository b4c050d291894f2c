bin_PROGRAMS += bench/lazymat-bench
bench_lazymat_bench_SOURCES = \
    bench/catalog.c bench/catalog.h \
    bench/chart.c bench/chart.h \
    bench/known.c bench/known.h \
    bench/main.c \
    bench/measure.c bench/measure.h \
    bench/outside/everyday.c \
    bench/outside/factors.c \
    bench/outside/kernel.c bench/outside/kernel.h \
    bench/outside/linear.c \
    bench/outside/loops.c \
    bench/outside/stencils.c \
    bench/report.c bench/report.h \
    bench/shapes/images.c \
    bench/shapes/maps.c \
    bench/shapes/operation.c bench/shapes/operation.h \
    bench/shapes/products.c \
    bench/shapes/reductions.c \
    bench/shapes/sweep.c bench/shapes/sweep.h \
    bench/workload.c bench/workload.h \
    bench/workloads/arrays.c \
    bench/workloads/autoencoder.c \
    bench/workloads/cnn.c \
    bench/workloads/dense.c \
    bench/workloads/gp.c \
    bench/workloads/indexed.c \
    bench/workloads/ordering.c \
    bench/workloads/pool.c \
    bench/workloads/products.c \
    bench/workloads/rbm.c \
    bench/workloads/sequences.c \
    bench/workloads/decoding.c \
    bench/workloads/stacks.c \
    bench/workloads/temporaries.c
bench_lazymat_bench_LDADD = bench/libcommon.a liblazymat-gp.la liblazymat-nn.la liblazymat-io.la \
    liblazymat.la -lm
bench_lazymat_bench_CFLAGS = $(AM_CFLAGS) $(OPENMP_CFLAGS)
bench_lazymat_bench_LDFLAGS = $(OPENMP_CFLAGS)

# The clock and the checks, which use no lazymat and so can serve the peers too.
noinst_LIBRARIES = bench/libcommon.a
bench_libcommon_a_SOURCES = \
    bench/common/common.c bench/common/common.h \
    bench/common/reference.c bench/common/reference.h \
    bench/common/reference_autoencoder.c \
    bench/common/reference_cnn.c bench/common/reference_cnn.h \
    bench/common/reference_ordering.c bench/common/reference_ordering.h \
    bench/common/reference_rbm.c \
    bench/common/reference_sequences.c bench/common/reference_sequences.h \
    bench/peers/peer.c bench/peers/peer.h
bench_libcommon_a_CFLAGS = $(AM_CFLAGS) $(OPENMP_CFLAGS)

EXTRA_DIST += bench/cpu_sweep.py bench/compare.py bench/goals.py bench/headline.py bench/manual.py \
    bench/results.py bench/scene.py bench/sides.py bench/tables.py \
    bench/peers/eigen.cpp bench/peers/gp_peers.py bench/peers/gpu_peers.py \
    bench/peers/cnn_peers.py bench/peers/rbm_peers.py bench/peers/dbn_race.py bench/peers/dbn_torch.py \
    bench/peers/ordering_peers.py bench/peers/timing.py bench/first_run.py \
    bench/peers/gpt_race.py bench/peers/sequence_peers.py bench/peers/torch_gpt.py \
    bench/peers/arrays.py bench/peers/everyday_kernels.py bench/peers/npbench_kernels.py \
    bench/peers/outside_peers.py bench/peers/sparse_gp_race.py

# No peer is installed. Plain loops need no library, and so are always built.
noinst_PROGRAMS += bench/peer-loops
bench_peer_loops_SOURCES = bench/peers/loops.c
bench_peer_loops_LDADD = bench/libcommon.a -lm

# The others are built only by `make bench-peers`.
BENCH_PEERS =
CLEANFILES += bench/peer-eigen$(EXEEXT) bench/peer-cublas$(EXEEXT) \
    bench/first-step$(EXEEXT) bench/peer-first-call$(EXEEXT) bench/peer-scalapack$(EXEEXT)

if HAVE_EIGEN
BENCH_PEERS += bench/peer-eigen$(EXEEXT)
endif
# A rule of its own, since Automake would let the -O2 of CXXFLAGS come last and slow the peer.
bench/peer-eigen$(EXEEXT): bench/peers/eigen.cpp bench/libcommon.a
	$(AM_V_GEN)$(CXX) -std=c++17 $(EIGEN_CFLAGS) $(CPPFLAGS) $(CXXFLAGS) -O3 -g0 -march=native \
	    -fopenmp -DNDEBUG $(LDFLAGS) -o $@ $(srcdir)/bench/peers/eigen.cpp bench/libcommon.a

if HAVE_CUDA
BENCH_PEERS += bench/peer-cublas$(EXEEXT) bench/first-step$(EXEEXT) bench/peer-first-call$(EXEEXT)
endif
EXTRA_PROGRAMS = bench/peer-cublas bench/first-step bench/peer-first-call bench/peer-scalapack
bench_peer_cublas_SOURCES = bench/peers/cublas.c
bench_peer_cublas_CPPFLAGS = $(AM_CPPFLAGS) $(CUDA_CPPFLAGS)
bench_peer_cublas_LDFLAGS = -L$(CUDA_LIBDIR) -R$(CUDA_LIBDIR)
bench_peer_cublas_LDADD = bench/libcommon.a -lcublas -lcudart -lm
bench_peer_first_call_SOURCES = bench/peers/first_call.c
bench_peer_first_call_CPPFLAGS = $(bench_peer_cublas_CPPFLAGS)
bench_peer_first_call_LDFLAGS = $(bench_peer_cublas_LDFLAGS)
bench_peer_first_call_LDADD = -lcublas -lcudart
bench_first_step_SOURCES = bench/first_step.c
bench_first_step_LDFLAGS = -no-install
bench_first_step_LDADD = liblazymat-nn.la liblazymat.la

if HAVE_SCALAPACK
BENCH_PEERS += bench/peer-scalapack$(EXEEXT)
endif
bench_peer_scalapack_SOURCES = bench/peers/scalapack.c
bench_peer_scalapack_CPPFLAGS = $(AM_CPPFLAGS) $(SCALAPACK_CFLAGS)
bench_peer_scalapack_LDADD = bench/libcommon.a $(SCALAPACK_LIBS) -lm

.PHONY: bench-peers
bench-peers: $(BENCH_PEERS)
	@test -n '$(BENCH_PEERS)' || { echo 'configure found none of Eigen 3.4, CUDA and ScaLAPACK.' >&2; exit 1; }
