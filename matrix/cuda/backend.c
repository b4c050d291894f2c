#include "matrix/error.h"
#include "matrix/gpu.h"

const lmi_gpu *lmi_cuda_open(void) { return lmi_record("the CUDA back end is not built"), NULL; }
const char *lmi_cuda_version(void) { return "none"; }
