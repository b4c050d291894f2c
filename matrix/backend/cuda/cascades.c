/* The kernel of a cascade. Its layout decides the order of sums, and follows from the shape and the
 * card alone, unless the cascade is crossed. How it uses its registers follows from the formula,
 * and changes no result. */
#include "matrix/backend/cascade.h"
#include "matrix/backend/cuda/launcher.h"
#include "matrix/backend/cuda/stages.h"

enum {
    N = LMI_PACK,
    USUAL_PACKS = 4, /* of a thread, in a round */
    MOST_PACKS = 8,
    NARROWEST = 4, /* of teams along i, so that they read whole sectors */
    MOST_THREADS = 1024,
    REGISTERS = 1 << 16,  /* of a multiprocessor */
    MOST_REGISTERS = 168, /* for a thread, if enough of them are to fit */
    OTHER_REGISTERS = 28, /* which a thread needs besides its values */
    LONGEST_UNROLLED = 120
};

typedef struct {
    int64_t teams;   /* in all */
    int64_t width;   /* threads of a team, in one block */
    int64_t height;  /* teams in a block */
    int64_t sharers; /* blocks of a team */
    int64_t packs;   /* of a thread, in a round */
    bool is_long, shares;
} layout;

static int64_t groups(int64_t count, int64_t size) { return (count + size - 1) / size; }
static int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }
static int64_t larger(int64_t a, int64_t b) { return a < b ? b : a; }

/* The power of two that covers `wanted`, up to `most`. */
static int64_t covering(int64_t wanted, int64_t most)
{
    int64_t power = 1;
    while (power < wanted && power < most)
        power *= 2;
    return power;
}

static int64_t width_for(int64_t threads)
{
    return threads <= LMI_WARP ? covering(threads, LMI_WARP) : groups(threads, LMI_WARP) * LMI_WARP;
}

/* A wave is the blocks that the GPU holds at once. A part-filled one leaves bandwidth unused, so
 * there is one or there are many. */
static layout along(int64_t packs, int64_t lines, bool shares, int64_t wave)
{
    layout l = {lines, LMI_BLOCK, 1, 1, USUAL_PACKS, true, shares};
    if (shares) {
        const int64_t blocks = lines <= wave / 8 ? wave : 8 * wave;
        l.sharers = larger(1, smaller(blocks / lines, packs / (LMI_BLOCK * USUAL_PACKS)));
        return l;
    }
    l.width = width_for(larger(groups(packs, USUAL_PACKS), smaller(packs, NARROWEST)));
    if (l.width > LMI_BLOCK)
        l.width = width_for(groups(packs, MOST_PACKS));
    if (l.width > MOST_THREADS / 2) {
        l.width = MOST_THREADS;
        return l;
    }
    /* With few lines, latency counts for more than the cost of merging. */
    const int64_t widest = smaller(width_for(packs), MOST_THREADS / 2);
    while (l.width < widest && 2 * l.width * lines < wave * LMI_BLOCK)
        l.width = smaller(2 * l.width, widest);
    l.packs = groups(packs, l.width);
    l.packs = l.packs > USUAL_PACKS ? MOST_PACKS : l.packs;
    const bool is_light = l.packs == 1 && l.width * lines > wave * LMI_BLOCK;
    l.height = larger(1, (is_light ? LMI_BLOCK : LMI_BLOCK / 2) / l.width);
    l.is_long = false;
    return l;
}

/* If some input runs along j, a block reads square tiles, whose sectors its threads share in L1. */
static layout crossed(int64_t packs, int64_t lines, bool wraps, int64_t wave)
{
    layout l = {lines, wraps ? LMI_BLOCK : LMI_WARP / N, 1, 1, USUAL_PACKS, true, true};
    l.height = LMI_BLOCK / l.width;
    l.sharers = larger(1, smaller(wave / groups(lines, l.height), packs / (l.width * USUAL_PACKS)));
    return l;
}

/* A whole warp along i reads best. A quarter leaves enough threads to hold a short line, and with
 * few rows it leaves fewer blocks to share each. If the teams would still leave multiprocessors
 * idle, a block has only enough of them to read whole sectors. */
static layout across(int64_t teams, int64_t length, bool shares, bool crosses, int64_t wave)
{
    const int64_t quarter = LMI_WARP / 4;
    const bool is_small = teams * length < wave * LMI_BLOCK * USUAL_PACKS;
    const bool is_narrow =
        is_small || crosses || teams <= 2 * LMI_BLOCK || length <= LMI_BLOCK / quarter * MOST_PACKS;
    int64_t height = covering(teams, is_narrow ? quarter : LMI_WARP);
    while (!shares && height > 2 && 2 * groups(teams, height) * LMI_RESIDENT_BLOCKS <= wave)
        height /= 2;
    layout l = {teams, .sharers = 1, .shares = shares};
    l.width = covering(groups(length, is_small ? USUAL_PACKS : MOST_PACKS), LMI_BLOCK / height);
    l.height = LMI_BLOCK / l.width;
    l.is_long = shares || length > l.width * MOST_PACKS;
    l.packs = l.is_long ? USUAL_PACKS : covering(groups(length, l.width), MOST_PACKS);
    if (shares)
        l.sharers = larger(
            1, smaller(wave / groups(teams, l.height), length / (4 * l.width * USUAL_PACKS)));
    return l;
}

/* ---- Registers ------------------------------------------------------------------------------ */

/* For one pack, in the stage that needs the most of each kind. */
typedef struct {
    int kept, loaded, folded;
} registers;

static int words_of(int type) { return (int)lmi_type_size(type) * N / 4; }

static registers registers_of(const lmi_variant *variant, const lmi_stages *stages)
{
    registers most = {0};
    for (int s = 0; s < stages->count; s++) {
        registers own = {0};
        for (int n = 0; n < variant->length; n++) {
            const lmi_instruction c = variant->code[n];
            const bool is_new = stages->computed[n] >> s & 1;
            if (c.op == LMI_OP_REDUCE && is_new)
                own.folded += words_of(variant->code[c.a].type);
            if (stages->varies[n] && c.op == LMI_OP_LOAD && is_new)
                own.loaded += words_of(c.type) + (variant->patterns[c.a] == LMI_APART ? 2 * N : 0);
            if (stages->varies[n] && stages->computed[n] < 2U << s && stages->used[n] >> s > 1)
                own.kept += words_of(c.type);
        }
        most = (registers){(int)larger(most.kept, own.kept), (int)larger(most.loaded, own.loaded),
                           (int)larger(most.folded, own.folded)};
    }
    return most;
}

/* Only what is done for each element counts. */
static bool is_worth_unrolling(const lmi_variant *variant, const lmi_stages *stages)
{
    static const bool is_long[LMI_OPCODES] = {
        [LMI_OP_POW] = true,  [LMI_OP_MOD] = true,    [LMI_OP_SIN] = true,
        [LMI_OP_COS] = true,  [LMI_OP_TAN] = true,    [LMI_OP_ATAN2] = true,
        [LMI_OP_ERFC] = true, [LMI_OP_LGAMMA] = true, [LMI_OP_PERMUTE] = true};
    int length = 0;
    for (int n = 0; n < variant->length; n++) {
        const int op = variant->code[n].op;
        if (stages->varies[n] && (is_long[op] || lmi_opcode_has(op, LMI_READS_IMAGES) ||
                                  lmi_opcode_has(op, LMI_SUMS_OVER_K)))
            return false;
        length += stages->varies[n];
    }
    return length <= LONGEST_UNROLLED;
}

/* How many blocks must fit a multiprocessor, so that one loads while another computes. */
static int64_t blocks_at_once(const layout *l, int64_t threads, registers needs, bool is_across)
{
    if (threads == MOST_THREADS / 2)
        return needs.kept * l->packs <= REGISTERS / MOST_THREADS - OTHER_REGISTERS ? 2 : 1;
    if (!l->is_long || threads > LMI_BLOCK)
        return 1;
    return needs.folded > (is_across ? N : 4 * N) ? LMI_RESIDENT_BLOCKS / 2 : LMI_RESIDENT_BLOCKS;
}

static int reductions_in(const lmi_formula *f)
{
    int count = 0;
    for (int c = 0; c < f->length; c++)
        count += f->code[c].op == LMI_OP_REDUCE;
    return count;
}

bool lmi_cascades(const lmi_task *task, lmi_launcher *launcher)
{
    if (task->kind != LMI_CASCADE)
        return false;
    const lmi_formula *f = &task->formula;
    const bool is_across = task->over == LMI_OVER_J;
    const bool wraps = task->over == LMI_OVER_ALL && f->cols > 1;
    const int64_t layers = larger(task->count, 1), packs = groups(f->rows, N);
    const int64_t wave = LMI_RESIDENT_BLOCKS * (int64_t)launcher->card.multiprocessors;
    const lmi_lines lines = lmi_lines_of(task->over, f->rows, f->cols, layers);
    const bool shares = !lmi_stays_on_chip(task->over, lines);
    const bool crosses = lmi_is_crossed(task);
    const int64_t in_line = wraps ? packs * f->cols : packs;
    const layout l = is_across ? across(packs * layers, f->cols, shares, crosses, wave)
                     : crosses ? crossed(in_line, lines.count, wraps, wave)
                               : along(in_line, lines.count, shares, wave);

    lmi_variant variant;
    lmi_variant_of_cascade(task, &variant);
    variant.keeping = l.is_long      ? LMI_KEEPS_NOTHING
                      : l.packs == 1 ? LMI_KEEPS_FROM_START
                                     : LMI_KEEPS_VALUES;
    lmi_stages stages;
    lmi_stages_of(&variant, &stages);
    const registers needs = registers_of(&variant, &stages);
    const bool unrolls = l.packs > 1 && is_worth_unrolling(&variant, &stages);
    const int64_t threads = larger(LMI_BLOCK, covering(l.width * l.height, MOST_THREADS));
    const int64_t resident = unrolls ? blocks_at_once(&l, threads, needs, is_across) : 1;
    const int64_t spare =
        smaller(REGISTERS / (threads * resident), MOST_REGISTERS) - OTHER_REGISTERS;
    if (needs.kept * l.packs > spare)
        variant.keeping = LMI_KEEPS_NOTHING;
    int64_t at_once = unrolls ? l.packs : 1;
    while (at_once > 1 && needs.loaded * at_once > spare)
        at_once /= 2;

    const int64_t blocks = groups(l.teams, l.height);
    const lmi_kernel kernel = {
        .file = "cascade.cu",
        .constants = {{"ACROSS", is_across},
                      {"WRAPS", wraps},
                      {"WARPS", is_across ? 0 : smaller(l.width / LMI_WARP, 2)},
                      {"IS_LONG", l.is_long},
                      {"SHARES", l.shares},
                      {"CROSSED", wraps && crosses},
                      {"PACKS", l.packs},
                      {"AT_ONCE", at_once},
                      {"UNROLLED", unrolls},
                      {"THREADS", threads},
                      {"RESIDENT", resident}},
        .grid = {(unsigned)smaller(blocks, INT32_MAX), (unsigned)l.sharers,
                 (unsigned)groups(blocks, INT32_MAX)},
        .block = {(unsigned)(is_across ? l.height : l.width),
                  (unsigned)(is_across ? l.width : l.height)},
        .variant = &variant};
    lmi_launch launch = {.rows = f->rows,
                         .cols = l.teams,
                         .layer_cols = f->cols,
                         .arrivals = launcher->arrivals,
                         .faults = launcher->faults};
    if (l.sharers > 1)
        launch.partials = lmi_scratch_for(launcher, (size_t)(reductions_in(f) * blocks * l.height *
                                                             l.sharers * (is_across ? N : 1)) *
                                                        sizeof *launch.partials);
    lmi_launch_on(launcher, &kernel, &launch);
    return true;
}
