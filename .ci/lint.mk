# Read after a configured Makefile, for its flags. lint/FILE.types and lint/FILE.tidy check one file.
lint_flags = $(DEFS) $(AM_CPPFLAGS) $(BASE_CFLAGS) $(OPENMP_CFLAGS) $(BLAS_CFLAGS) $(IO_CFLAGS) \
    $(CUDA_CPPFLAGS) $(OCTAVE_CPPFLAGS) $(GDAL_CPPFLAGS) $(MPI_CPPFLAGS)
lint/io/%: lint_flags += $(io_libio_la_CPPFLAGS)
lint/nn/%: lint_flags += $(nn_libnn_la_CPPFLAGS)
lint/cli/%: lint_flags += $(cli_lazymat_CPPFLAGS)
lint/scene/%: lint_flags += $(SCENE_CPPFLAGS)
lint/memmgr/%: lint_flags += $(CORE_CPPFLAGS)
lint/matrix/%: lint_flags += $(CORE_CPPFLAGS) -DLMI_INSTRUCTION_SET=portable
lint/tests/%: lint_flags += $(TEST_CPPFLAGS)
lint/%.cpp.types lint/%.cpp.tidy: BASE_CFLAGS = $(AM_CXXFLAGS)
lint/%.cpp.types: CC = $(CXX)
# The analyser's budget for a function; with its default it would spend minutes on loops. It leaves
# out the tests, whose one path the sanitizers follow.
tidy_flags = -Xclang -analyzer-config -Xclang max-nodes=60000
lint/tests/%: tidy_checks = '--checks=-clang-analyzer-*'

lint/%.types:
	$(CC) $(lint_flags) -Wconversion -Werror -fsyntax-only $(srcdir)/$*

lint/%.tidy:
	clang-tidy-14 --quiet $(tidy_checks) $(srcdir)/$* -- $(lint_flags) $(tidy_flags) -fno-caret-diagnostics
