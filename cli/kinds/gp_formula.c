/* From the columns that a covariance lists to a model's inputs. */
#include "gp_model.h"

/* "3", or "3:5" for the units of a column's categories, which follow each other; or NULL. */
static const char *inputs_of(int64_t column, const lm_preprocessing *coding, int64_t inputs)
{
    int64_t first = 0, last = 0;
    for (int64_t k = 1; k <= inputs; k++) {
        if (lm_preprocessing_source(coding, k - 1).column == column) {
            first = first ? first : k;
            last = k;
        }
    }
    return first ? cli_format(last > first ? "%" PRId64 ":%" PRId64 : "%" PRId64, first, last)
                 : NULL;
}

/* The list with "2,3,4" for each "2:4" that is not a column's name. */
static const char *without_ranges(const char *list, const lm_table *table)
{
    const char *text = "";
    for (char *rest = cli_format("%s", list); rest;) {
        const char *item = strsep(&rest, ",");
        if (cli_named(item, "*( )+([0-9])*( ):*( )+([0-9])*( )") &&
            !lm_table_has_column(table, item)) {
            const int64_t first = strtoll(item, NULL, 10),
                          last = strtoll(strchr(item, ':') + 1, NULL, 10);
            if (first < 1 || first > last || last > lm_table_cols(table))
                CLI_FAIL(LM_ERR_ARGUMENT,
                         "--cov has the range '%.40s', but the columns run from 1 to %" PRId64,
                         item, lm_table_cols(table));
            for (int64_t number = first; number < last; number++)
                text = cli_format("%s%" PRId64 ",", text, number);
            item = cli_format("%" PRId64, last);
        }
        text = cli_format("%s%s%s", text, item, rest ? "," : "");
    }
    return text;
}

static const char *list_inputs(const char *list, const lm_table *table,
                               const lm_preprocessing *coding, int64_t inputs)
{
    int64_t *columns = cli_allocate(lm_table_cols(table), sizeof *columns);
    const int64_t count = cli_number(lm_table_columns(table, without_ranges(list, table), columns));
    const char *text = "";
    for (int64_t k = 0; k < count; k++) {
        const char *name = lm_table_name(table, columns[k]),
                   *own = inputs_of(columns[k], coding, inputs);
        if (!own)
            CLI_FAIL(LM_ERR_ARGUMENT, "--cov lists column %" PRId64 "%s%s, which is not an input",
                     columns[k] + 1, *name ? ", " : "", name);
        text = cli_format("%s%s%s", text, k > 0 ? "," : "", own);
    }
    return cli_format("[%s]", text);
}

/* The ] that closes the [ at `open`, or NULL. A name may have brackets too, as "mass [kg]" does. */
static const char *end_of_list(const char *open)
{
    int depth = 0;
    for (const char *at = open; *at; at++)
        if ((depth += (*at == '[') - (*at == ']')) == 0)
            return at;
    return NULL;
}

const char *cli_gp_formula(const char *formula, const lm_table *table,
                           const lm_preprocessing *coding, int64_t inputs)
{
    const char *text = "";
    for (const char *open, *end; (open = strchr(formula, '[')); formula = end + 1) {
        if (!(end = end_of_list(open)))
            cli_refuse("--cov needs a ] after '%.60s'", open);
        const char *columns = cli_format("%.*s", (int)(end - open - 1), open + 1);
        const char *list = table ? list_inputs(columns, table, coding, inputs) : "";
        text = cli_format("%s%.*s%s", text, (int)(open - formula), formula, list);
    }
    return cli_format("%s%s", text, formula);
}
