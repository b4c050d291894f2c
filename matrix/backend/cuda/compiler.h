/* From source to machine code, with NVRTC and a cache on disk. None of this needs a GPU. */
#ifndef LMI_COMPILER_H
#define LMI_COMPILER_H

#include <lazymat.h>

/* The files that kernels include, which the build embeds. */
extern const char *const lmi_kernel_file_names[], *const lmi_kernel_file_texts[];
extern const int lmi_kernel_file_count;

/* Opens NVRTC, and aims it at a compute capability, such as 90 for 9.0. */
lm_status lmi_compiler_open(int capability);

/* The same, but the code is left for the driver to finish, and so runs on any newer card too. */
lm_status lmi_compiler_open_for_ptx(int capability);

/* NVRTC's first compile puts in handlers of its own for three signals, and later puts back those
 * that it found, without their flags. So that one must not run beside the program: this does it on
 * an empty source, keeps the handlers whole, and says whether it worked. */
bool lmi_start_compiler(void);

/* Gives code that the driver can load, to be freed. */
lm_status lmi_compile(const char *source, char **code, size_t *size);

/* The same if the disk cache has it, and else NULL. */
char *lmi_recall_code(const char *source, size_t *size);

/* While this is set, compiles on other threads fail as soon as NVRTC lets them. */
void lmi_cancel_compiles(bool cancels);

/* The cache holds `code` for `key`, or it does not: none of its troubles is an error. */
char *lmi_cache_read(const char *key, size_t *size);
void lmi_cache_write(const char *key, const char *code, size_t size);

/* FNV-1a. Start from LMI_HASH_START, or go on from an earlier hash. */
#define LMI_HASH_START 0xcbf29ce484222325U
static inline uint64_t lmi_hash(uint64_t hash, const void *bytes, size_t size)
{
    for (size_t b = 0; b < size; b++)
        hash = (hash ^ ((const unsigned char *)bytes)[b]) * 0x100000001b3U;
    return hash;
}

#endif
