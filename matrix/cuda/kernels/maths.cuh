/* The headers that formulas use. They come first, so that they are in no epilogue's namespace. */
#include "matrix/shared/patches.h"
#include "matrix/shared/philox.h"
#include "matrix/shared/pixels.h"
#include "matrix/shared/scalar_ops.h"
