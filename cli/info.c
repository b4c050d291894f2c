#include "arguments.h"

static const struct argp argp = {
    .doc = "Show the version, the device that work runs on, the GPU or why there is none, and the "
           "CPU's kernels, threads and BLAS."
           "\vExample:\n"
           "  LAZYMAT_DEVICE=cpu OMP_NUM_THREADS=2 lazymat info",
};

bool cli_info(int argc, char **argv)
{
    if (!cli_parse(&argp, argc, argv, NULL))
        return false;
    for (int k = 0; lm_info_name(k); k++)
        printf("%s: %s\n", lm_info_name(k), lm_info(lm_info_name(k)));
    fflush(stdout);
    /* This fails if LAZYMAT_DEVICE asks for a GPU that is missing. */
    return lm_set_device(lm_get_device()) == LM_OK;
}
