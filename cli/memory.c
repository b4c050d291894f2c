#include <stdarg.h>
#include <stddef.h>

#include "cli.h"

/* Blocks are chained, so that a checker of leaks sees that they are meant to last. */
typedef struct block {
    struct block *earlier;
    max_align_t bytes[];
} block;

void *cli_allocate(int64_t count, size_t size)
{
    static block *latest;
    block *b = calloc(1, sizeof *b + (size_t)count * size);
    if (!b)
        CLI_FAIL(LM_ERR_MEMORY, "out of memory");
    b->earlier = latest;
    latest = b;
    return b->bytes;
}

char *cli_format(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    const int size = vsnprintf(NULL, 0, format, values) + 1;
    va_end(values);
    char *text = cli_allocate(size, 1);
    va_start(values, format);
    vsnprintf(text, (size_t)size, format, values);
    va_end(values);
    return text;
}

double *cli_values(lm_expr x)
{
    LM_AUTO const lm_mat m = cli_mat(lm_eval(lm_cast(x, LM_F64)));
    double *values = cli_allocate(lm_rows(m) * lm_cols(m), sizeof *values);
    cli_do(lm_to_col_major(m, values));
    return values;
}

void cli_do(lm_status status)
{
    if (status != LM_OK)
        exit(EXIT_FAILURE);
}

lm_mat cli_mat(lm_mat m) { return cli_do(lmc_made(m)), m; }

int64_t cli_number(int64_t n) { return cli_do(n < 0 ? lm_last_status() : LM_OK), n; }

/* The chain of blocks holds on to it. */
void *cli_got(void *object)
{
    if (!object)
        exit(EXIT_FAILURE);
    return *(void **)cli_allocate(1, sizeof object) = object;
}
