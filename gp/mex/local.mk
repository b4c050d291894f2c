EXTRA_DIST += gp/mex/gateway.c gp/mex/GP.m gp/mex/exports.map
CLEANFILES += gp/mex/GP.mex gp/mex/GP.mexa64

noinst_LTLIBRARIES += gp/mex/libcall.la
gp_mex_libcall_la_SOURCES = gp/mex/call.c gp/mex/call.h

# A MEX file carries its own copy of lazymat, so that it works from any folder, and shows only
# mexFunction. libgomp crashes if it is unloaded. Errors unwind the gateway as C++ exceptions.
mex_parts = gp/mex/libcall.la gp/libgp.la io/libio.la matrix/libcore.la
mex_inputs = $(srcdir)/gp/mex/gateway.c $(srcdir)/gp/mex/exports.map $(mex_parts)
mex_link = $(CC) $(AM_CPPFLAGS) $(CPPFLAGS) $(AM_CFLAGS) $(CFLAGS) $(OPENMP_CFLAGS) $(LDFLAGS) \
    -fexceptions -fPIC -shared -o $@ $(srcdir)/gp/mex/gateway.c -Wl,-z,nodelete \
    -Wl,--version-script=$(srcdir)/gp/mex/exports.map \
    gp/mex/.libs/libcall.a gp/.libs/libgp.a io/.libs/libio.a matrix/.libs/libcore.a \
    $(LBFGS_LIBS) $(IO_LIBS) $(LIBS)

if HAVE_OCTAVE
mexdir = $(pkglibdir)/octave
mex_DATA = gp/mex/GP.mex gp/mex/GP.m
endif

gp/mex/GP.mex: $(mex_inputs)
	$(AM_V_GEN)$(mex_link) $(OCTAVE_CPPFLAGS) $(BLAS_LIBS) -lm

# MATLAB's own BLAS has the same names and 64-bit integers, and would capture our calls. So ours is
# linked statically, and exports.map hides it.
STATIC_BLAS = -l:liblapacke.a -l:libopenblas.a -lgfortran

.PHONY: matlab
matlab: gp/mex/GP.mexa64
gp/mex/GP.mexa64: $(mex_inputs)
	@test -f '$(MATLAB)/extern/include/mex.h' || \
	    { echo 'Give the folder that matlabroot names: make matlab MATLAB=DIR' >&2; exit 1; }
	$(AM_V_GEN)$(mex_link) -DMATLAB_MEX_FILE -isystem '$(MATLAB)/extern/include' \
	    $(STATIC_BLAS) -L'$(MATLAB)/bin/glnxa64' -lmex -lmx -lm
