#include "report.h"

#include <math.h>

enum { COLUMNS = 9, CELL = 32 };

static const struct {
    const char *csv_name, *heading;
    int width; /* in the table: negative is flush left, and 0 is left out */
} columns[COLUMNS] = {
    {"workload", "workload", -47},
    {"device", "", 0},
    {"microseconds", "microseconds", 12},
    {"value", "value", 8},
    {"unit", "", -10},
    {"percent_of_limit", "% of limit", 10},
    {"transfers", "transfers", 9},
    {"allocations", "allocations", 11},
    {"compiles", "compiles", 8},
};

static void print_cells(bool csv, const char *const cells[COLUMNS])
{
    for (int c = 0; c < COLUMNS; c++) {
        if (csv)
            printf("%s%s", c ? "," : "", cells[c]);
        else if (columns[c].width)
            printf("%s%*s", c ? " " : "", columns[c].width, cells[c]);
    }
    putchar('\n');
    fflush(stdout);
}

/* At least `digits` significant digits, with no exponent; NaN is an empty cell. */
static const char *format_number(char cell[CELL], double value, int digits)
{
    if (isnan(value))
        return "";
    double decimals = value > 0 && digits > 0 ? digits - 1 - floor(log10(value)) : 0;
    snprintf(cell, CELL, "%.*f", (int)fmax(0, decimals), value);
    return cell;
}

void report_info(void)
{
    for (int index = 0; lm_info_name(index); index++)
        printf("%s: %s\n", lm_info_name(index), lm_info(lm_info_name(index)));
}

void report_begin(bool csv)
{
    if (!csv && lm_get_device() == LM_GPU) {
        printf("device: gpu (%s)\n\n", lm_info("gpu"));
    } else if (!csv) { /* each call of lm_info may overwrite the text of the last */
        printf("device: cpu (threads: %s", lm_info("threads"));
        printf(", kernels: %s", lm_info("cpu_kernels"));
        printf(", BLAS core: %s)\n\n", lm_info("blas_core"));
    }
    const char *cells[COLUMNS];
    for (int c = 0; c < COLUMNS; c++)
        cells[c] = csv ? columns[c].csv_name : columns[c].heading;
    print_cells(csv, cells);
}

void report_row(bool csv, const char *name, const measurement *result)
{
    char text[COLUMNS][CELL];
    int digits = csv ? 5 : 3;
    const char *cells[COLUMNS] = {
        name,
        lm_get_device() == LM_GPU ? "gpu" : "cpu",
        format_number(text[2], result->microseconds, digits),
        format_number(text[3], result->value, digits),
        result->unit,
        format_number(text[5], result->percent_of_limit, digits - 1),
        format_number(text[6], result->transfers, 0),
        format_number(text[7], result->allocations, 0),
        format_number(text[8], result->compiles, 0),
    };
    print_cells(csv, cells);
}

void report_end(bool csv)
{
    const char *gap = "\n";
    for (limit_kind kind = MEMORY_LIMIT; !csv && kind < LIMIT_COUNT; kind++) {
        measurement limit = known_limit(kind);
        char text[CELL];
        if (limit.value > 0) {
            printf("%slimit: %s %s, from %s\n", gap, format_number(text, limit.value, 3),
                   limit.unit, limit_workload(kind));
            gap = "";
        }
    }
}
