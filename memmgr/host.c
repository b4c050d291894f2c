#include "memmgr/host.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>

enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20 };

static void *take(size_t bytes)
{
    const bool huge = bytes >= 2 * HUGE_PAGE;
    void *data;
    if (posix_memalign(&data, huge ? HUGE_PAGE : CACHE_LINE, bytes) != 0)
        return NULL;
    if (huge)
        madvise(data, bytes, MADV_HUGEPAGE); /* only a hint */
    return data;
}

/* Linux may promise more than it has, and kill the process that then uses it: hence the capacity.
 */
lmi_allocator lmi_host_allocator(void)
{
    struct sysinfo machine = {0};
    sysinfo(&machine);
    const size_t capacity = (machine.totalram + machine.totalswap) * machine.mem_unit;
    return (lmi_allocator){take, free, capacity, CACHE_LINE};
}
