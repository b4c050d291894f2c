#include "tests/faults/allocator.h"

#include <errno.h>
#include <link.h>
#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "tests/fake_gpu.h"

/* These are called before a sanitizer has its shadow memory. */
#define EARLY __attribute__((no_sanitize("address", "undefined")))
#define REPLACEMENT EARLY __attribute__((visibility("default")))

/* A sanitizer's function if there is one, else the C library's. */
#define DECLARE_REAL(result, name, ...) \
    result __libc_##name(__VA_ARGS__);  \
    __attribute__((weak)) result __interceptor_##name(__VA_ARGS__)
#define REAL(name) (__interceptor_##name ? __interceptor_##name : __libc_##name)

DECLARE_REAL(void *, malloc, size_t);
DECLARE_REAL(void *, calloc, size_t, size_t);
DECLARE_REAL(void *, realloc, void *, size_t);
DECLARE_REAL(void *, memalign, size_t, size_t);
DECLARE_REAL(void, free, void *);

/* LeakSanitizer excuses what the dynamic loader keeps, but only if that calls it directly. */
REPLACEMENT const char *__lsan_default_suppressions(void) { return "leak:ld-linux\n"; }

enum { MOST_LIVE = 1 << 14, MOST_SPARED = 32 };

static _Thread_local bool (*policy)(void);

/* Only one thread at a time has a part in a sweep. It still frees while it ends. */
static _Thread_local bool has_watched;
static bool watches_only_ours;
static void *live[MOST_LIVE];
static int live_count;

static struct {
    uintptr_t start, size;
    bool only_realloc;
} spared[MOST_SPARED];
static int spared_count;

/* No caller can survive a failure in these: most end the process, and libtiff 4.5 crashes if it
 * cannot grow its list of tags. */
static int spare_library(struct dl_phdr_info *library, size_t size, void *context)
{
    static const char *const names[] = {"/ld-", "/libgomp", "/libomp", "/libopenblas", "/libtiff"};
    (void)size, (void)context;
    for (size_t n = 0; n < sizeof names / sizeof *names; n++) {
        for (int h = 0; h < library->dlpi_phnum && strstr(library->dlpi_name, names[n]); h++) {
            const ElfW(Phdr) *part = &library->dlpi_phdr[h];
            if (part->p_type == PT_LOAD && part->p_flags & PF_X && spared_count < MOST_SPARED) {
                spared[spared_count].only_realloc = strcmp(names[n], "/libtiff") == 0;
                spared[spared_count].start = library->dlpi_addr + part->p_vaddr;
                spared[spared_count++].size = part->p_memsz;
            }
        }
    }
    return 0;
}

void watch_allocations(bool (*refuses)(void))
{
    if (!spared_count)
        dl_iterate_phdr(spare_library, NULL);
    has_watched = true;
    policy = refuses;
}

void stop_watching_allocations(void) { policy = NULL; }

static bool refuse_none(void) { return false; }

void count_allocations(bool only_ours)
{
    watches_only_ours = only_ours;
    watch_allocations(refuse_none);
}

EARLY bool is_our_code(const void *address)
{
    extern const char __executable_start, etext;
    return (uintptr_t)address >= (uintptr_t)&__executable_start &&
           (uintptr_t)address < (uintptr_t)&etext;
}

int live_allocations(void) { return live_count; }

size_t live_bytes(void)
{
    size_t bytes = 0;
    for (int k = 0; k < live_count; k++)
        bytes += malloc_usable_size(live[k]);
    return bytes;
}

int take_leaks(void)
{
    const int count = live_count;
    live_count = 0;
    return count;
}

typedef enum { UNWATCHED, GRANTED, REFUSED } verdict;

EARLY static verdict judge(const void *caller, bool is_realloc)
{
    bool (*const refuses)(void) = policy;
    if (!refuses || (watches_only_ours && !is_our_code(caller)))
        return UNWATCHED;
    for (int s = 0; s < spared_count; s++)
        if ((uintptr_t)caller - spared[s].start < spared[s].size &&
            (is_realloc || !spared[s].only_realloc))
            return UNWATCHED;
    if (fake_gpu_is_computing()) /* a real one needs no memory by then */
        return GRANTED;
    policy = NULL; /* it may allocate */
    const bool is_refused = refuses();
    policy = refuses;
    if (is_refused)
        errno = ENOMEM;
    return is_refused ? REFUSED : GRANTED;
}

#define JUDGE(is_realloc) judge(__builtin_return_address(0), is_realloc)

EARLY static void *noted(verdict how, void *memory)
{
    if (how == GRANTED && memory) {
        if (live_count == MOST_LIVE)
            abort();
        live[live_count++] = memory;
    }
    return memory;
}

EARLY static void **note_of(const void *memory)
{
    for (int k = has_watched && memory ? live_count - 1 : -1; k >= 0; k--)
        if (live[k] == memory)
            return &live[k];
    return NULL;
}

REPLACEMENT void *malloc(size_t size)
{
    const verdict how = JUDGE(false);
    return how == REFUSED ? NULL : noted(how, REAL(malloc)(size));
}

REPLACEMENT void *calloc(size_t count, size_t size)
{
    const verdict how = JUDGE(false);
    return how == REFUSED ? NULL : noted(how, REAL(calloc)(count, size));
}

REPLACEMENT void *realloc(void *old, size_t size)
{
    const verdict how = JUDGE(true);
    void **note = note_of(old);
    void *memory = how == REFUSED ? NULL : REAL(realloc)(old, size);
    if (note && memory)
        *note = memory;
    return old ? memory : noted(how, memory);
}

REPLACEMENT void *aligned_alloc(size_t alignment, size_t size)
{
    const verdict how = JUDGE(false);
    return how == REFUSED ? NULL : noted(how, REAL(memalign)(alignment, size));
}

REPLACEMENT int posix_memalign(void **memory, size_t alignment, size_t size)
{
    const verdict how = JUDGE(false);
    *memory = how == REFUSED ? NULL : noted(how, REAL(memalign)(alignment, size));
    return *memory ? 0 : ENOMEM;
}

REPLACEMENT void free(void *memory)
{
    void **note = note_of(memory);
    if (note)
        *note = live[--live_count];
    REAL(free)(memory);
}
