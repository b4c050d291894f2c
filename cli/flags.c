#include "flags.h"

#include <argp.h>
#include <ctype.h>
#include <errno.h>
#include <stdarg.h>

enum { MOST_ROWS = 128, FIRST_KEY = 256 };

/* The command being read. Row k of argp's options is flags[k], unless it is a heading. */
static struct {
    char *name;
    struct argp argp;
    struct argp_option options[MOST_ROWS];
    struct {
        const lmc_field *field;
        void *base;
        bool given;
    } flags[MOST_ROWS];
    int rows;
    const char **operands;
} command;

void cli_refuse(const char *format, ...)
{
    if (format) {
        va_list values;
        va_start(values, format);
        fprintf(stderr, "%s: ", command.name);
        vfprintf(stderr, format, values);
        fputc('\n', stderr);
        va_end(values);
    }
    argp_help(&command.argp, stderr, ARGP_HELP_SEE, command.name);
    exit(argp_err_exit_status);
}

bool cli_given(const char *flag)
{
    for (int k = 0; k < command.rows; k++)
        if (command.flags[k].given && strcmp(command.options[k].name, flag) == 0)
            return true;
    return false;
}

bool cli_any_given(const void *base)
{
    for (int k = 0; k < command.rows; k++)
        if (command.flags[k].given && command.flags[k].base == base)
            return true;
    return false;
}

void cli_need(const char *flags, bool has_it, const char *needed)
{
    for (int k = 0; k < command.rows && !has_it; k++)
        if (command.flags[k].given && lmc_place_of(flags, command.options[k].name) >= 0)
            cli_refuse("--%s needs %s", command.options[k].name, needed);
}

/* ---- Values --------------------------------------------------------------------------------- */

/* Reads the digits at *text as a number up to `most`, and moves past them. */
static bool scan_whole(const char **text, uint64_t most, uint64_t *value)
{
    char *end;
    const bool has_digit = isdigit((unsigned char)**text);
    errno = 0;
    *value = strtoull(*text, &end, 10);
    *text = end;
    return has_digit && errno == 0 && *value <= most;
}

static int choose(const char *flag, const char *text, const char *choices)
{
    if (lmc_place_of(choices, text) < 0)
        cli_refuse("--%s takes %s, not '%s'", flag, choices, text);
    return lmc_place_of(choices, text);
}

static void parse_number(const lmc_field *f, const char *flag, const char *text, void *member)
{
    const bool is_seed = f->storage == LMC_UINT64;
    const char *rest = text;
    char *end;
    uint64_t whole = 0;
    const double value = strtod(text, &end);
    if (f->storage == LMC_REAL && (end == text || *end || !isfinite(value)))
        cli_refuse("--%s takes a number such as 0.01, not '%s'", flag, text);
    if (f->storage != LMC_REAL &&
        (!scan_whole(&rest, is_seed ? UINT64_MAX : INT32_MAX, &whole) || *rest))
        cli_refuse("--%s takes a whole number from %.0f to %s, not '%s'", flag, f->least,
                   is_seed               ? "2^64 - 1"
                   : f->most < INT32_MAX ? cli_format("%g", f->most)
                                         : "2^31 - 1",
                   text);
    if (!lmc_in_range(f, value))
        cli_refuse("--%s must be %s, not %s", flag, f->rule, text);
    if (is_seed)
        *(uint64_t *)member = whole;
    else
        lmc_set(f, member, value);
}

void cli_as_input(const char *flag, const char *text, void *path)
{
    (void)flag;
    *(const char **)path = cli_input(text);
}

void cli_as_size(const char *flag, const char *text, void *size)
{
    enum { MOST = 32768 };
    cli_size *s = size;
    char *end;
    s->height = s->width = strtoll(text, &end, 10);
    if (*end == 'x')
        s->width = strtoll(end + 1, &end, 10);
    if (*end || s->height < 1 || s->width < 1 || s->height > MOST || s->width > MOST)
        cli_refuse("--%s takes a side such as 32, or a height and width such as 48x64, not '%s'",
                   flag, text);
}

void cli_as_sizes(const char *flag, const char *text, void *sizes)
{
    cli_sizes *s = sizes;
    const int most = sizeof s->of / sizeof *s->of;
    const char *rest = text;
    uint64_t size;
    for (s->count = 0; s->count < most && scan_whole(&rest, INT32_MAX, &size) && size > 0;) {
        s->of[s->count++] = (int64_t)size;
        if (*rest == '\0')
            return;
        if (*rest++ != ',')
            break;
    }
    cli_refuse("--%s takes up to %d sizes from 1 to 2^31 - 1, such as 1000,500, not '%s'", flag,
               most, text);
}

static const char separators[] = "comma|semicolon|tab|bar|space", marks[] = "point|comma";

static void as_separator(const char *flag, const char *text, void *separator)
{
    *(char *)separator = ",;\t| "[choose(flag, text, separators)];
}

static void as_mark(const char *flag, const char *text, void *mark)
{
    *(char *)mark = ".,"[choose(flag, text, marks)];
}

const lmc_field cli_table_flags[] = {{LMC_FIELD(lm_table_options, header), .least = LM_HEADER_YES,
                                      .choices = "yes|no",
                                      .help = "Whether the first row names the columns"},
                                     {LMC_FIELD(lm_table_options, separator), .value = separators,
                                      .parse = as_separator, .help = "What parts the columns"},
                                     {LMC_FIELD(lm_table_options, decimal_mark), .value = marks,
                                      .parse = as_mark, .help = "What starts a number's fraction"},
                                     {0}};

bool cli_has_table_flags(const lm_table_options *table)
{
    return table->header != LM_HEADER_AUTO || table->separator || table->decimal_mark;
}

/* ---- From fields to argp -------------------------------------------------------------------- */

static const char *help_with_default(const lmc_field *f, const void *member)
{
    const double value = lmc_get(f, member);
    if (strstr(f->help, "(default") || f->storage == LMC_BOOL || f->parse ||
        !lmc_in_range(f, value))
        return f->help;
    const char *usual =
        f->storage == LMC_TEXT ? *(const char *const *)member
        : f->choices ? cli_format("%s", lmc_choice_at(f->choices, (int)(value - f->least)).text)
                     : cli_format("%g", value);
    return usual ? cli_format("%s (default: %s)", f->help, usual) : f->help;
}

static void add_flag(const cli_group *group, const lmc_field *f)
{
    const char *last_dot = strrchr(f->name, '.');
    char *name = cli_format("%s", f->flag ? f->flag : last_dot ? last_dot + 1 : f->name);
    char *comma = strchr(name, ',');
    for (char *c = name; *c; c++)
        *c = (char)(*c == '_' ? '-' : c == comma ? '\0' : *c);
    if (group->only && lmc_place_of(group->only, name) < 0)
        return;
    const char *value = f->value                 ? f->value
                        : f->choices             ? f->choices
                        : f->storage == LMC_BOOL ? NULL
                        : f->storage == LMC_REAL ? "X"
                                                 : "N";
    const int row = command.rows++;
    command.flags[row].field = f;
    command.flags[row].base = group->base;
    command.options[row] =
        (struct argp_option){name,
                             comma ? comma[1] : FIRST_KEY + row,
                             value,
                             *f->help ? 0 : OPTION_HIDDEN,
                             help_with_default(f, (char *)group->base + f->offset),
                             0};
}

static error_t take(int key, char *text, struct argp_state *state)
{
    if (key == ARGP_KEY_ARG) {
        command.operands[state->arg_num] = text;
        return 0;
    }
    int row = 0;
    while (row < command.rows && command.options[row].key != key)
        row++;
    if (row == command.rows)
        return ARGP_ERR_UNKNOWN;
    const lmc_field *f = command.flags[row].field;
    const char *flag = command.options[row].name;
    void *member = (char *)command.flags[row].base + f->offset;
    if (command.flags[row].given) /* --target y --target z asks for two, and not for the later */
        cli_refuse("--%s is given twice", flag);
    command.flags[row].given = true;
    if (f->parse)
        f->parse(flag, text, member);
    else if (f->storage == LMC_BOOL)
        *(bool *)member = true;
    else if (f->storage == LMC_TEXT)
        *(const char **)member = text;
    else if (f->choices)
        lmc_set(f, member, f->least + choose(flag, text, command.options[row].arg));
    else
        parse_number(f, flag, text, member);
    return 0;
}

static void run_argp(int argc, char **argv, unsigned how, void *input)
{
    command.name = basename(argv[0]);
    const error_t error = argp_parse(&command.argp, argc, argv, how, NULL, input);
    if (error)
        cli_refuse("cannot read the arguments: %s", strerror(error));
}

const char *const *cli_parse(int argc, char **argv, const char *usage, const char *doc,
                             const cli_group *groups)
{
    for (const cli_group *group = groups; group->fields; group++) {
        if (group->heading)
            command.options[command.rows++].doc = group->heading;
        for (const lmc_field *f = group->fields; f->name || f->help; f++) {
            if (!f->name)
                command.options[command.rows++].doc = f->help;
            else if (f->help)
                add_flag(group, f);
        }
    }
    /* argp leaks if it is given an empty list. */
    command.argp = (struct argp){.options = command.rows ? command.options : NULL,
                                 .parser = take,
                                 .args_doc = usage,
                                 .doc = doc};
    command.operands = cli_allocate(argc + 2, sizeof *command.operands);
    run_argp(argc, argv, 0, NULL);
    return command.operands;
}

/* ---- Commands that have commands ------------------------------------------------------------ */

static error_t find_command(int key, char *text, struct argp_state *state)
{
    (void)text;
    if (key != ARGP_KEY_ARG)
        return ARGP_ERR_UNKNOWN;
    *(int *)state->input = state->next - 1;
    state->next = state->argc; /* the rest is the command's */
    return 0;
}

void cli_dispatch(int argc, char **argv, const char *noun, const char *usage, const char *doc,
                  const cli_command *commands)
{
    int place = 0;
    command.argp = (struct argp){.parser = find_command, .args_doc = usage, .doc = doc};
    run_argp(argc, argv, ARGP_IN_ORDER, &place);
    if (place == 0)
        cli_refuse("the %s is missing", noun);
    const cli_command *c = commands;
    while (c->name && strcmp(c->name, argv[place]) != 0)
        c++;
    if (!c->name)
        cli_refuse("there is no %s '%s'", noun, argv[place]);
    argv[place] = cli_format("%s %s", command.name, c->name);
    c->run(argc - place, argv + place);
}
