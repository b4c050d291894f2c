#define BITS 32
#include "matrix/cpu/kernels/typed.h"
