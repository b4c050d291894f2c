# One program per topic, so that `make -j check` shares them out; the slowest on a GPU come first.
check_LTLIBRARIES += tests/conformance/libsupport.la
tests_conformance_libsupport_la_SOURCES = \
    tests/conformance/support/algebra.c \
    tests/conformance/support/algebra.h \
    tests/conformance/support/elements.c tests/conformance/support/elements.h \
    tests/conformance/support/forest.c tests/conformance/support/forest.h \
    tests/conformance/support/mirror.c \
    tests/conformance/support/mirror.h \
    tests/conformance/support/convolutions.c tests/conformance/support/convolutions.h \
    tests/conformance/support/images.c tests/conformance/support/images.h \
    tests/conformance/support/operations.c \
    tests/conformance/support/operations.h \
    tests/conformance/support/philox.c \
    tests/conformance/support/philox.h \
    tests/conformance/support/predict.c \
    tests/conformance/support/statement.c \
    tests/conformance/support/statement.h \
    tests/conformance/support/suite.c \
    tests/conformance/support/suite.h \
    tests/conformance/support/variety.h
tests_conformance_libsupport_la_CPPFLAGS = $(TEST_CPPFLAGS)
tests_conformance_libsupport_la_CFLAGS = $(TEST_CFLAGS)

CONFORMANCE_LIBS = tests/conformance/libsupport.la $(TEST_LIBS)
CONFORMANCE_TESTS = \
    tests/conformance/trees \
    tests/conformance/fusion \
    tests/conformance/queue \
    tests/conformance/cascades \
    tests/conformance/gradient_rules \
    tests/conformance/gradients \
    tests/conformance/gradient_trees \
    tests/conformance/ordering \
    tests/conformance/attention \
    tests/conformance/indexing \
    tests/conformance/sparse \
    tests/conformance/parts \
    tests/conformance/stacks \
    tests/conformance/stacked_algebra \
    tests/conformance/integers \
    tests/conformance/halves \
    tests/conformance/plans \
    tests/conformance/temporaries \
    tests/conformance/reductions \
    tests/conformance/elementwise \
    tests/conformance/functions \
    tests/conformance/matrix_functions \
    tests/conformance/variances \
    tests/conformance/chains \
    tests/conformance/products \
    tests/conformance/pairings \
    tests/conformance/large_products \
    tests/conformance/factorisations \
    tests/conformance/singular \
    tests/conformance/brackets \
    tests/conformance/range \
    tests/conformance/triangles \
    tests/conformance/aliasing \
    tests/conformance/arranging \
    tests/conformance/patches \
    tests/conformance/convolution \
    tests/conformance/convolution_layers \
    tests/conformance/pooling \
    tests/conformance/generators \
    tests/conformance/repeats \
    tests/conformance/views \
    tests/conformance/kernels \
    tests/conformance/replay \
    tests/conformance/host \
    tests/conformance/memory \
    tests/conformance/spilling \
    tests/conformance/driver \
    tests/conformance/threads \
    tests/conformance/errors \
    tests/conformance/making \
    tests/conformance/startup \
    tests/conformance/huge
check_PROGRAMS += $(CONFORMANCE_TESTS)
TESTS += $(CONFORMANCE_TESTS)

tests_conformance_aliasing_CPPFLAGS = $(TEST_CPPFLAGS)
tests_conformance_aliasing_CFLAGS = $(TEST_CFLAGS)
tests_conformance_aliasing_LDADD = $(CONFORMANCE_LIBS)

tests_conformance_arranging_CPPFLAGS = $(TEST_CPPFLAGS)
tests_conformance_arranging_CFLAGS = $(TEST_CFLAGS)
tests_conformance_arranging_LDADD = $(CONFORMANCE_LIBS)

tests_conformance_driver_CPPFLAGS = $(TEST_CPPFLAGS)
tests_conformance_driver_CFLAGS = $(TEST_CFLAGS)
tests_conformance_driver_LDADD = $(CONFORMANCE_LIBS)

tests_conformance_elementwise_CPPFLAGS = $(TEST_CPPFLAGS)
tests_conformance_elementwise_CFLAGS = $(TEST_CFLAGS)
tests_conformance_elementwise_LDADD = $(CONFORMANCE_LIBS)

tests_conformance_cascades_CPPFLAGS = $(TEST_CPPFLAGS)
tests_conformance_cascades_CFLAGS = $(TEST_CFLAGS)
tests_conformance_cascades_LDADD = $(CONFORMANCE_LIBS)

tests_conformance_chains_CPPFLAGS = $(TEST_CPPFLAGS)
tests_conformance_chains_CFLAGS = $(TEST_CFLAGS)
tests_conformance_chains_LDADD = $(CONFORMANCE_LIBS)

tests_conformance_matrix_functions_CPPFLAGS = $(TEST_CPPFLAGS)
tests_conformance_matrix_functions_CFLAGS = $(TEST_CFLAGS)
tests_conformance_matrix_functions_LDADD = $(CONFORMANCE_LIBS)

tests_conformance_variances_CPPFLAGS = $(TEST_CPPFLAGS)
tests_conformance_variances_CFLAGS = $(TEST_CFLAGS)
tests_conformance_variances_LDADD = $(CONFORMANCE_LIBS)

tests_conformance_functions_CPPFLAGS = $(TEST_CPPFLAGS)
tests_conformance_functions_CFLAGS = $(TEST_CFLAGS)
tests_conformance_functions_LDADD = $(CONFORMANCE_LIBS)

tests_conformance_errors_CPPFLAGS = $(TEST_CPPFLAGS)
tests_conformance_errors_CFLAGS = $(TEST_CFLAGS)
tests_conformance_errors_LDADD = $(CONFORMANCE_LIBS)

tests_conformance_factorisations_CPPFLAGS = $(TEST_CPPFLAGS)
tests_conformance_factorisations_CFLAGS = $(TEST_CFLAGS)
tests_conformance_factorisations_LDADD = $(CONFORMANCE_LIBS)

tests_conformance_fusion_CPPFLAGS = $(TEST_CPPFLAGS)
tests_conformance_fusion_CFLAGS = $(TEST_CFLAGS)
tests_conformance_fusion_LDADD = $(CONFORMANCE_LIBS)

tests_conformance_generators_CPPFLAGS = $(TEST_CPPFLAGS)
tests_conformance_generators_CFLAGS = $(TEST_CFLAGS)
tests_conformance_generators_LDADD = $(CONFORMANCE_LIBS)

tests_conformance_host_CPPFLAGS = $(TEST_CPPFLAGS)
tests_conformance_host_CFLAGS = $(TEST_CFLAGS)
tests_conformance_host_LDADD = $(CONFORMANCE_LIBS)

tests_conformance_huge_CPPFLAGS = $(TEST_CPPFLAGS)
tests_conformance_huge_CFLAGS = $(TEST_CFLAGS)
tests_conformance_huge_LDADD = $(CONFORMANCE_LIBS)

tests_conformance_kernels_CPPFLAGS = $(TEST_CPPFLAGS)
tests_conformance_kernels_CFLAGS = $(TEST_CFLAGS)
tests_conformance_kernels_LDADD = $(CONFORMANCE_LIBS)

tests_conformance_large_products_CPPFLAGS = $(TEST_CPPFLAGS)
tests_conformance_large_products_CFLAGS = $(TEST_CFLAGS)
tests_conformance_large_products_LDADD = $(CONFORMANCE_LIBS)

tests_conformance_making_CPPFLAGS = $(TEST_CPPFLAGS)
tests_conformance_making_CFLAGS = $(TEST_CFLAGS)
tests_conformance_making_LDADD = $(CONFORMANCE_LIBS)

tests_conformance_memory_CPPFLAGS = $(TEST_CPPFLAGS)
tests_conformance_memory_CFLAGS = $(TEST_CFLAGS)
tests_conformance_memory_LDADD = $(CONFORMANCE_LIBS)

tests_conformance_convolution_CPPFLAGS = $(TEST_CPPFLAGS)
tests_conformance_convolution_CFLAGS = $(TEST_CFLAGS)
tests_conformance_convolution_LDADD = $(CONFORMANCE_LIBS)

tests_conformance_convolution_layers_CPPFLAGS = $(TEST_CPPFLAGS)
tests_conformance_convolution_layers_CFLAGS = $(TEST_CFLAGS)
tests_conformance_convolution_layers_LDADD = $(CONFORMANCE_LIBS)

tests_conformance_pooling_CPPFLAGS = $(TEST_CPPFLAGS)
tests_conformance_pooling_CFLAGS = $(TEST_CFLAGS)
tests_conformance_pooling_LDADD = $(CONFORMANCE_LIBS)

tests_conformance_patches_CPPFLAGS = $(TEST_CPPFLAGS)
tests_conformance_patches_CFLAGS = $(TEST_CFLAGS)
tests_conformance_patches_LDADD = $(CONFORMANCE_LIBS)

tests_conformance_pairings_CPPFLAGS = $(TEST_CPPFLAGS)
tests_conformance_pairings_CFLAGS = $(TEST_CFLAGS)
tests_conformance_pairings_LDADD = $(CONFORMANCE_LIBS)

tests_conformance_products_CPPFLAGS = $(TEST_CPPFLAGS)
tests_conformance_products_CFLAGS = $(TEST_CFLAGS)
tests_conformance_products_LDADD = $(CONFORMANCE_LIBS)

tests_conformance_reductions_CPPFLAGS = $(TEST_CPPFLAGS)
tests_conformance_reductions_CFLAGS = $(TEST_CFLAGS)
tests_conformance_reductions_LDADD = $(CONFORMANCE_LIBS)

tests_conformance_queue_CPPFLAGS = $(TEST_CPPFLAGS)
tests_conformance_queue_CFLAGS = $(TEST_CFLAGS)
tests_conformance_queue_LDADD = $(CONFORMANCE_LIBS)

tests_conformance_replay_CPPFLAGS = $(TEST_CPPFLAGS)
tests_conformance_replay_CFLAGS = $(TEST_CFLAGS)
tests_conformance_replay_LDADD = $(CONFORMANCE_LIBS)

tests_conformance_spilling_CPPFLAGS = $(TEST_CPPFLAGS)
tests_conformance_spilling_CFLAGS = $(TEST_CFLAGS)
tests_conformance_spilling_LDADD = $(CONFORMANCE_LIBS)

tests_conformance_startup_CPPFLAGS = $(TEST_CPPFLAGS)
tests_conformance_startup_CFLAGS = $(TEST_CFLAGS)
tests_conformance_startup_LDADD = $(TEST_LIBS)

tests_conformance_threads_CPPFLAGS = $(TEST_CPPFLAGS)
tests_conformance_threads_CFLAGS = $(TEST_CFLAGS)
tests_conformance_threads_LDADD = $(CONFORMANCE_LIBS)

tests_conformance_trees_CPPFLAGS = $(TEST_CPPFLAGS)
tests_conformance_trees_CFLAGS = $(TEST_CFLAGS)
tests_conformance_trees_LDADD = $(CONFORMANCE_LIBS)

tests_conformance_triangles_CPPFLAGS = $(TEST_CPPFLAGS)
tests_conformance_triangles_CFLAGS = $(TEST_CFLAGS)
tests_conformance_triangles_LDADD = $(CONFORMANCE_LIBS)

tests_conformance_repeats_CPPFLAGS = $(TEST_CPPFLAGS)
tests_conformance_repeats_CFLAGS = $(TEST_CFLAGS)
tests_conformance_repeats_LDADD = $(CONFORMANCE_LIBS)

tests_conformance_views_CPPFLAGS = $(TEST_CPPFLAGS)
tests_conformance_views_CFLAGS = $(TEST_CFLAGS)
tests_conformance_views_LDADD = $(CONFORMANCE_LIBS)

tests_conformance_brackets_CPPFLAGS = $(TEST_CPPFLAGS)
tests_conformance_brackets_CFLAGS = $(TEST_CFLAGS)
tests_conformance_brackets_LDADD = $(CONFORMANCE_LIBS)

tests_conformance_range_CPPFLAGS = $(TEST_CPPFLAGS)
tests_conformance_range_CFLAGS = $(TEST_CFLAGS)
tests_conformance_range_LDADD = $(CONFORMANCE_LIBS)

tests_conformance_singular_CPPFLAGS = $(TEST_CPPFLAGS)
tests_conformance_singular_CFLAGS = $(TEST_CFLAGS)
tests_conformance_singular_LDADD = $(CONFORMANCE_LIBS)

tests_conformance_stacks_CPPFLAGS = $(TEST_CPPFLAGS)
tests_conformance_stacks_CFLAGS = $(TEST_CFLAGS)
tests_conformance_stacks_LDADD = $(CONFORMANCE_LIBS)

tests_conformance_stacked_algebra_CPPFLAGS = $(TEST_CPPFLAGS)
tests_conformance_stacked_algebra_CFLAGS = $(TEST_CFLAGS)
tests_conformance_stacked_algebra_LDADD = $(CONFORMANCE_LIBS)

tests_conformance_integers_CPPFLAGS = $(TEST_CPPFLAGS)
tests_conformance_integers_CFLAGS = $(TEST_CFLAGS)
tests_conformance_integers_LDADD = $(CONFORMANCE_LIBS)

tests_conformance_halves_CPPFLAGS = $(TEST_CPPFLAGS)
tests_conformance_halves_CFLAGS = $(TEST_CFLAGS)
tests_conformance_halves_LDADD = $(CONFORMANCE_LIBS)

tests_conformance_plans_CPPFLAGS = $(TEST_CPPFLAGS)
tests_conformance_plans_CFLAGS = $(TEST_CFLAGS)
tests_conformance_plans_LDADD = $(CONFORMANCE_LIBS)

tests_conformance_temporaries_CPPFLAGS = $(TEST_CPPFLAGS)
tests_conformance_temporaries_CFLAGS = $(TEST_CFLAGS)
tests_conformance_temporaries_LDADD = $(CONFORMANCE_LIBS)

tests_conformance_ordering_CPPFLAGS = $(TEST_CPPFLAGS)
tests_conformance_ordering_CFLAGS = $(TEST_CFLAGS)
tests_conformance_ordering_LDADD = $(CONFORMANCE_LIBS)

tests_conformance_attention_CPPFLAGS = $(TEST_CPPFLAGS)
tests_conformance_attention_CFLAGS = $(TEST_CFLAGS)
tests_conformance_attention_LDADD = $(CONFORMANCE_LIBS)

tests_conformance_indexing_CPPFLAGS = $(TEST_CPPFLAGS)
tests_conformance_indexing_CFLAGS = $(TEST_CFLAGS)
tests_conformance_indexing_LDADD = $(CONFORMANCE_LIBS)

tests_conformance_sparse_CPPFLAGS = $(TEST_CPPFLAGS)
tests_conformance_sparse_CFLAGS = $(TEST_CFLAGS)
tests_conformance_sparse_LDADD = $(CONFORMANCE_LIBS)

tests_conformance_parts_CPPFLAGS = $(TEST_CPPFLAGS)
tests_conformance_parts_CFLAGS = $(TEST_CFLAGS)
tests_conformance_parts_LDADD = $(CONFORMANCE_LIBS)

tests_conformance_gradient_rules_CPPFLAGS = $(TEST_CPPFLAGS)
tests_conformance_gradient_rules_CFLAGS = $(TEST_CFLAGS)
tests_conformance_gradient_rules_LDADD = $(CONFORMANCE_LIBS)

tests_conformance_gradients_CPPFLAGS = $(TEST_CPPFLAGS)
tests_conformance_gradients_CFLAGS = $(TEST_CFLAGS)
tests_conformance_gradients_LDADD = $(CONFORMANCE_LIBS)

tests_conformance_gradient_trees_CPPFLAGS = $(TEST_CPPFLAGS)
tests_conformance_gradient_trees_CFLAGS = $(TEST_CFLAGS)
tests_conformance_gradient_trees_LDADD = $(CONFORMANCE_LIBS)
