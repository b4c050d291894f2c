#include "memmgr/host.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>

enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20 };

/* Linux may promise more than it has, and kill the process that then uses it. */
static bool exceeds_machine(size_t bytes)
{
    struct sysinfo machine;
    return sysinfo(&machine) == 0 &&
           bytes / machine.mem_unit > machine.totalram + machine.totalswap;
}

static void *take(size_t bytes)
{
    const bool huge = bytes >= 2 * HUGE_PAGE;
    void *data;
    if (huge && exceeds_machine(bytes))
        return NULL;
    if (posix_memalign(&data, huge ? HUGE_PAGE : CACHE_LINE, bytes) != 0)
        return NULL;
    if (huge)
        madvise(data, bytes, MADV_HUGEPAGE); /* only a hint */
    return data;
}

const lmi_allocator lmi_host_allocator = {take, free, 0, CACHE_LINE};
