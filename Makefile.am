# One Makefile for the whole tree; each folder lists its own files in local.mk.
ACLOCAL_AMFLAGS = -I build-aux/m4

# Above the core, only include/ is on the include path.
AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/include
CORE_CPPFLAGS = $(AM_CPPFLAGS) -I. -I$(srcdir) -DLM_NO_OPERAND_MACROS
# The product's sources also take $(STRICT_CFLAGS), which CI sets to -Wconversion -Werror.
BASE_CFLAGS = -std=c11 -Wall -Wextra -fvisibility=hidden
AM_CFLAGS = $(BASE_CFLAGS) $(STRICT_CFLAGS)
AM_CXXFLAGS = -std=c++17 -Wall -Wextra
PUBLIC_LINK = -version-info 1:0:0 -no-undefined -Wl,-z,defs

include_HEADERS = include/lazymat.h include/lazymat.hpp
pkginclude_HEADERS = include/lazymat/operands.h
cppincludedir = $(pkgincludedir)/cpp
cppinclude_HEADERS = \
    include/lazymat/cpp/array_base.hpp \
    include/lazymat/cpp/blocks.hpp \
    include/lazymat/cpp/builders.hpp \
    include/lazymat/cpp/c_api.hpp \
    include/lazymat/cpp/comma.hpp \
    include/lazymat/cpp/dense_base.hpp \
    include/lazymat/cpp/elements.hpp \
    include/lazymat/cpp/error.hpp \
    include/lazymat/cpp/gradients.hpp include/lazymat/cpp/indices.hpp \
    include/lazymat/cpp/matrix_base.hpp \
    include/lazymat/cpp/operators.hpp \
    include/lazymat/cpp/plain.hpp \
    include/lazymat/cpp/print.hpp \
    include/lazymat/cpp/reductions.hpp \
    include/lazymat/cpp/solvers.hpp \
    include/lazymat/cpp/spectra.hpp \
    include/lazymat/cpp/statement.hpp \
    include/lazymat/cpp/storage.hpp \
    include/lazymat/cpp/structured.hpp \
    include/lazymat/cpp/term.hpp \
    include/lazymat/cpp/types.hpp \
    include/lazymat/cpp/vectorwise.hpp \
    include/lazymat/cpp/views.hpp
noinst_HEADERS = include/private/checks.h include/private/fields.h include/private/kinds.h \
    include/private/range.h include/private/store.h

lib_LTLIBRARIES =
noinst_LTLIBRARIES =
check_LTLIBRARIES =
bin_PROGRAMS =
noinst_PROGRAMS =
check_PROGRAMS =
check_DATA =
TESTS =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = quickstart build-aux/coverage build-aux/install-packages

include matrix/backend/cpu/local.mk
include matrix/local.mk
include io/local.mk
include nn/local.mk
include scene/local.mk
include gp/local.mk
include gp/mex/local.mk
include cli/local.mk
include bench/local.mk
include examples/local.mk
include docs/local.mk
include package/local.mk
include tests/local.mk
