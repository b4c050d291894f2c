pkginclude_HEADERS += include/lazymat/nn.h
