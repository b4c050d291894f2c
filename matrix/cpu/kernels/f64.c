#define BITS 64
#include "matrix/cpu/kernels/typed.h"
