/* Stands in for malloc and its kin throughout the process, in other libraries too. The pools and
 * the fake GPU take their memory from posix_memalign, so this is their system as well. */
#ifndef TESTS_FAULTS_ALLOCATOR_H
#define TESTS_FAULTS_ALLOCATOR_H

#include <stdbool.h>
#include <stddef.h>

/* From now on, each allocation of this thread is watched, and fails if `refuses` says so. */
void watch_allocations(bool (*refuses)(void));
void stop_watching_allocations(void);

/* Fails none, and watches all, or only those that the test and lazymat make themselves. */
void count_allocations(bool only_ours);

/* Watched allocations that are not yet freed. take_leaks also forgets them. */
int live_allocations(void);
size_t live_bytes(void);
int take_leaks(void);

/* Whether an address lies in the test or in lazymat, and not in another library. */
bool is_our_code(const void *address);

#endif
