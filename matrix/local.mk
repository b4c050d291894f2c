pkginclude_HEADERS += include/lazymat/arrays.h

# libcore holds the objects, so that tests can reach inside; liblazymat is what users link.
noinst_LTLIBRARIES += matrix/libcore.la
matrix_libcore_la_SOURCES = \
    memmgr/buffer.c memmgr/buffer.h memmgr/bus.c memmgr/bus.h memmgr/host.c memmgr/host.h \
    memmgr/pool.c memmgr/pool.h \
    matrix/base/device.c matrix/base/device.h matrix/base/error.c matrix/base/error.h \
    matrix/base/handle.c matrix/base/handle.h matrix/base/host_copy.c matrix/base/host_copy.h \
    matrix/base/list.h matrix/base/lock.c matrix/base/lock.h matrix/base/recording.c \
    matrix/base/recording.h matrix/base/runtime.c matrix/base/runtime.h matrix/base/signals.h \
    matrix/base/sync.c matrix/base/sync.h matrix/base/thread.c matrix/base/thread.h \
    matrix/base/types.h \
    matrix/data/access.c matrix/data/access.h matrix/data/overlap.c matrix/data/print.c \
    matrix/data/rng.c matrix/data/rng.h matrix/data/storage.c matrix/data/storage.h \
    matrix/data/view.c matrix/data/window.c matrix/data/window.h \
    matrix/expr/graph.c matrix/expr/graph.h matrix/expr/node.c matrix/expr/node.h matrix/expr/op.h \
    matrix/ops/arrange.c matrix/ops/assign.c matrix/ops/backward.h matrix/ops/build.c \
    matrix/ops/build.h matrix/ops/elementwise.c matrix/ops/gather.c matrix/ops/gradient.c \
    matrix/ops/long_sums.c \
    matrix/ops/join.c matrix/ops/order.c matrix/ops/own_rules.c matrix/ops/parts.c \
    matrix/ops/reductions.c matrix/ops/scans.c matrix/ops/scatter.c matrix/ops/slopes.c \
    matrix/ops/sources.c matrix/ops/tiles.c matrix/ops/windows.c \
    matrix/ops/algebra/call_rules.c matrix/ops/algebra/calls.c matrix/ops/algebra/calls.h \
    matrix/ops/algebra/chain.c matrix/ops/algebra/exponential.c matrix/ops/algebra/factorise.c \
    matrix/ops/algebra/least_squares.c matrix/ops/algebra/linear.c matrix/ops/algebra/products.c \
    matrix/ops/algebra/sparse.c matrix/ops/algebra/spectra.c \
    matrix/ops/attention/attention.c matrix/ops/attention/bands.c matrix/ops/attention/pattern.c \
    matrix/ops/attention/pattern.h \
    matrix/ops/images/convolution.c matrix/ops/images/image_rules.c matrix/ops/images/images.c \
    matrix/ops/images/sliding.c matrix/ops/images/sliding.h \
    matrix/plan/formula.c matrix/plan/order.c matrix/plan/pairings.c \
    matrix/plan/plan.c matrix/plan/plan.h \
    matrix/plan/repeats.c matrix/plan/repeats.h \
    matrix/plan/plan_cache.c matrix/plan/plan_cache.h matrix/plan/planner.c matrix/plan/planner.h \
    matrix/plan/steps.c matrix/plan/sums.c matrix/plan/typing.c \
    matrix/run/bind.c matrix/run/bind.h matrix/run/fuse.c matrix/run/fuse.h matrix/run/gpu_graph.c \
    matrix/run/gpu_graph.h matrix/run/homes.c matrix/run/homes.h matrix/run/info.c \
    matrix/run/merge.c matrix/run/merge.h matrix/run/orient.c matrix/run/orient.h \
    matrix/run/outcome.c matrix/run/outcome.h matrix/run/program.c matrix/run/program.h \
    matrix/run/run.c matrix/run/run.h matrix/run/statement.c matrix/run/statement.h \
    matrix/run/forms.c matrix/run/forms.h matrix/run/lanes.c matrix/run/lanes.h \
    matrix/run/patterns.c matrix/run/patterns.h matrix/run/queue.c matrix/run/queue.h \
    matrix/ops/cluster.c matrix/run/exchanges.c matrix/run/exchanges.h matrix/run/membership.c \
    matrix/run/host_queue.c matrix/run/host_queue.h \
    matrix/backend/thin.h matrix/run/thin.c matrix/run/thin.h \
    matrix/run/undo.c matrix/run/undo.h matrix/run/versions.c matrix/run/versions.h \
    matrix/run/bands.c matrix/run/bands.h \
    matrix/run/cascade.c matrix/run/cascade.h matrix/run/relation.c matrix/run/relation.h \
    matrix/backend/cascade.h \
    matrix/backend/formula.h matrix/backend/gpu.h matrix/backend/own_kernels.h \
    matrix/backend/systems.h matrix/backend/task.h matrix/backend/triangles.h \
    $(SHARED_WITH_KERNELS)
matrix_libcore_la_CPPFLAGS = $(CORE_CPPFLAGS)
matrix_libcore_la_CFLAGS = $(AM_CFLAGS) -fno-semantic-interposition
matrix_libcore_la_LIBADD = matrix/backend/cpu/libcpu.la

SHARED_WITH_KERNELS = \
    matrix/backend/shared/attention.h \
    matrix/backend/shared/accumulator.h matrix/backend/shared/call.h \
    matrix/backend/shared/border.h \
    matrix/backend/shared/cholesky.h matrix/backend/shared/convolution.h \
    matrix/backend/shared/general.h matrix/backend/shared/input.h \
    matrix/backend/shared/layer_calls.h matrix/backend/shared/layer_rotations.h \
    matrix/backend/shared/layer_sizes.h matrix/backend/shared/layer_systems.h \
    matrix/backend/shared/layer_team.h matrix/backend/shared/layering.h \
    matrix/backend/shared/ordering.h matrix/backend/shared/patches.h \
    matrix/backend/shared/philox.h matrix/backend/shared/pixels.h matrix/backend/shared/portable.h \
    matrix/backend/shared/scalar_ops.h matrix/backend/shared/system.h \
    matrix/backend/shared/types.h

lib_LTLIBRARIES += liblazymat.la
liblazymat_la_SOURCES =
liblazymat_la_LIBADD = matrix/libcore.la
# Threads run our destructors when they end, and libgomp crashes if it is unloaded.
liblazymat_la_LDFLAGS = $(PUBLIC_LINK) $(OPENMP_CFLAGS) -Wl,-z,nodelete

include matrix/backend/cluster/local.mk
include matrix/backend/cuda/local.mk
