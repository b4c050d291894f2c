pkginclude_HEADERS += include/lazymat/gp.h
