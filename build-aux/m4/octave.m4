# LM_OCTAVE: --with-octave builds the MEX function GP. It takes only mex.h from Octave, whose
# functions the interpreter supplies when it loads the file.
AC_DEFUN([LM_OCTAVE], [
AC_ARG_WITH([octave],
    [AS_HELP_STRING([--with-octave], [build the MEX function GP for Octave (default: no)])],
    [], [with_octave=no])
AC_ARG_VAR([OCTAVE_CONFIG], [the octave-config of the Octave to build for])
AS_CASE([$with_octave],
    [no], [],
    [yes], [
        AC_PATH_PROG([OCTAVE_CONFIG], [octave-config])
        AS_IF([test -n "$OCTAVE_CONFIG"], [lm_octave_headers=`"$OCTAVE_CONFIG" -p OCTINCLUDEDIR`])
        AS_IF([test ! -f "$lm_octave_headers/mex.h"],
              [AC_MSG_ERROR([--with-octave needs octave-config and mex.h (install octave-dev)])])
        AC_SUBST([OCTAVE_CPPFLAGS], ["-isystem $lm_octave_headers"])
        AC_SUBST([OCTAVE], [`"$OCTAVE_CONFIG" -p BINDIR`/octave-cli])],
    [AC_MSG_ERROR([--with-octave takes no value: choose an Octave with OCTAVE_CONFIG=PATH])])
AM_CONDITIONAL([HAVE_OCTAVE], [test "$with_octave" = yes])
])
