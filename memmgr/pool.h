/* A caching allocator for one kind of memory. It never touches that memory, so the same code serves
 * the host and the GPU. Nothing in memmgr/ locks: callers take turns. */
#ifndef LMI_POOL_H
#define LMI_POOL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    void *(*take)(size_t bytes); /* NULL when the system has no more */
    void (*give_back)(void *data);
    size_t capacity;  /* all that the system has, or 0 if that is not known */
    size_t alignment; /* of what `take` returns, and of every block; at least 64 */
} lmi_allocator;

/* A segment is what the system gave in one call. Large blocks have a segment each, so that a small
 * one never keeps a large segment alive; small blocks share segments of one size, called pages. */
typedef struct lmi_block {
    char *data;
    size_t size, counted;              /* as it lies in its segment; as it was asked for */
    struct lmi_block *before, *after;  /* its neighbours in a page */
    struct lmi_block *previous, *next; /* in a bin or in the cache, while it is free */
    bool is_free;
} lmi_block;

enum { LMI_POOL_BINS = 64 };

/* Set `system`, and leave the rest 0. */
typedef struct {
    lmi_allocator system;
    bool unshared; /* each block is an exact allocation of its own, which sanitizers can watch */
    bool is_tight; /* room is short: new blocks get exact segments, and no page or slack */
    size_t limit;  /* on `reserved`; 0 for none */

    size_t in_use, peak, reserved, cached;
    uint64_t system_allocations;

    lmi_block *bins[LMI_POOL_BINS]; /* free parts of pages, by size */
    uint64_t filled_bins;
    lmi_block *cache; /* whole free segments, newest first */
    lmi_block *spare; /* unused records */
} lmi_pool;

static inline size_t lmi_pool_rounded(const lmi_pool *pool, size_t bytes)
{
    return (bytes + pool->system.alignment - 1) & ~(pool->system.alignment - 1);
}

/* The most that the pool may reserve. */
static inline size_t lmi_pool_ceiling(const lmi_pool *pool)
{
    const size_t capacity = pool->system.capacity ? pool->system.capacity : SIZE_MAX;
    return pool->limit && pool->limit < capacity ? pool->limit : capacity;
}

/* False if that many bytes would not fit even in an empty pool. */
static inline bool lmi_pool_could_hold(const lmi_pool *pool, size_t bytes)
{
    return bytes <= lmi_pool_ceiling(pool);
}

/* NULL if there is no room, even after the cache went back to the system. bytes > 0. */
lmi_block *lmi_pool_take(lmi_pool *pool, size_t bytes);
void lmi_pool_give_back(lmi_pool *pool, lmi_block *block);

/* Returns cached segments to the system, oldest first, until at most `keep` bytes are cached. */
void lmi_pool_trim(lmi_pool *pool, size_t keep);

#endif
