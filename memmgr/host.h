/* The host's memory, for a pool. */
#ifndef LMI_HOST_H
#define LMI_HOST_H

#include "memmgr/pool.h"

lmi_allocator lmi_host_allocator(void);

#endif
