/* Which maps and reductions kernels/pairs.cu takes, and in what tiles. */
#include <stdlib.h>
#include <string.h>

#include "matrix/backend/cuda/kernels/pairs.h"
#include "matrix/backend/cuda/launcher.h"

enum {
    FEW_COORDINATES = 8, /* these stay in registers */
    LONG_SUM = 1024,     /* from here on, runs are added with their rounding errors */
    /* Below both, a thread for each pack of pairs is as quick, and compiles sooner. */
    SHORT_SUM = 48,
    FEW_TERMS = 1 << 20,
    FEW_PAIRS = 128, /* in a layer, which would leave most of a block idle */
    LONGEST_UNROLLED = 24
};

/* Threads along i, j and k, and the side of each one's square of sums in pieces of 16 bytes. */
typedef struct {
    int i, j, k, pieces;
} tiling;

static const tiling tilings[] = {
    {16, 16, 1, 2}, {16, 16, 1, 1}, {64, 4, 1, 1}, {4, 64, 1, 1}, {4, 4, 16, 1}};

/* A task's formula, turned so that any reduction runs along j. */
typedef struct {
    lmi_task task;
    lmi_input inputs[LMI_MAX_INPUTS];
    int place, down, across; /* of the instruction, and of the inputs that i and j pick from */
    int size;
    int64_t depth, layers;
    bool is_turned, is_symmetric;
} problem;

typedef struct {
    tiling threads;
    int side, coordinates, resident, shared_bytes;
    int64_t rows, cols; /* of a tile */
    int64_t down, across, sharers, parts;
    double time;
} choice;

static int64_t groups(int64_t count, int64_t size) { return (count + size - 1) / size; }
static int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }
static int64_t within(int64_t n, int64_t most) { return n < 1 || most < 1 ? 1 : smaller(n, most); }

/* ---- Finding the pairs ---------------------------------------------------------------------- */

static bool is_grid(const lmi_input *down, const lmi_input *across)
{
    return down->dj == 0 && across->di == 0;
}

/* Of the longest such sum, or -1. */
static int place_of_pairs(const lmi_formula *f)
{
    int place = -1;
    for (int c = 0; c < f->length; c++) {
        const lmi_instruction *pairs = &f->code[c];
        const bool is_tiled = pairs->op == LMI_OP_SQDIST ||
                              (pairs->op == LMI_OP_INNER && lmi_is_integer(pairs->type));
        if (is_tiled &&
            (is_grid(&f->inputs[pairs->a], &f->inputs[pairs->b]) ||
             is_grid(&f->inputs[pairs->b], &f->inputs[pairs->a])) &&
            (place < 0 || f->inputs[pairs->a].extent > f->inputs[f->code[place].a].extent))
            place = c;
    }
    return place;
}

static bool is_worth_tiling(const lmi_task *task, int64_t depth)
{
    const double pairs = (double)task->formula.rows * (double)task->formula.cols;
    const double layers = fmax((double)task->count, 1);
    if (layers > 1 && pairs * fmax((double)depth / SHORT_SUM, 1) < FEW_PAIRS)
        return false;
    return depth > SHORT_SUM || pairs * layers * (double)depth >= FEW_TERMS;
}

/* A block takes a single layer, and a small one leaves most of it idle. Without tiles, a term takes
 * about a quarter of a multiprocessor's cycle. */
static bool is_wasteful(const problem *p, const choice *c, const lmi_card *card)
{
    const double pairs = (double)p->task.formula.rows * (double)p->task.formula.cols;
    const double plain_time = pairs * (double)(p->depth * p->layers) / 4 / card->multiprocessors;
    return p->layers > 1 && p->depth <= SHORT_SUM &&
           (c->coordinates ? pairs < 8 * LMI_BLOCK : c->time > plain_time);
}

static void pose(const lmi_task *task, int place, problem *p)
{
    lmi_formula *f = &p->task.formula;
    p->task = *task;
    p->place = place;
    p->is_turned = task->kind == LMI_REDUCE && task->over == LMI_OVER_I;
    for (int n = 0; n < f->input_count; n++) {
        p->inputs[n] = f->inputs[n];
        p->inputs[n].di = p->is_turned ? f->inputs[n].dj : f->inputs[n].di;
        p->inputs[n].dj = p->is_turned ? f->inputs[n].di : f->inputs[n].dj;
    }
    f->inputs = p->inputs;
    f->rows = p->is_turned ? task->formula.cols : task->formula.rows;
    f->cols = p->is_turned ? task->formula.rows : task->formula.cols;

    const lmi_instruction c = f->code[place];
    p->down = is_grid(&f->inputs[c.a], &f->inputs[c.b]) ? c.a : c.b;
    p->across = c.a + c.b - p->down;
    const lmi_input *a = &f->inputs[p->down], *b = &f->inputs[p->across];
    p->size = (int)lmi_type_size(c.type);
    p->depth = a->extent;
    p->layers = task->count > 1 ? task->count : 1;
    p->is_symmetric = task->kind == LMI_MAP && f->rows == f->cols && a->data == b->data &&
                      a->di == b->dj && a->inner.dk == b->inner.dk &&
                      (!f->layers || !memcmp(&f->layers[c.a], &f->layers[c.b], sizeof *f->layers));
}

/* ---- Choosing tiles ------------------------------------------------------------------------- */

/* Blocks that share a row's tiles hand over partial results, which costs little beside a tile. */
static void share_out(const problem *p, int64_t wanted_blocks, choice *c)
{
    c->down = groups(p->task.formula.rows, c->rows);
    c->across = groups(p->task.formula.cols, c->cols);
    const int64_t sharers = within(wanted_blocks / (c->down * p->layers), c->across);
    c->sharers =
        p->task.kind == LMI_MAP ? c->across : groups(c->across, groups(c->across, sharers));
}

static choice choose_for_few(const problem *p, int pack, bool is_light, const lmi_card *card)
{
    const lmi_formula *f = &p->task.formula;
    const int64_t wave = LMI_RESIDENT_BLOCKS * (int64_t)card->multiprocessors;
    const int lanes = f->rows <= 4 * pack             ? 4
                      : f->cols < 64 && f->rows > 512 ? LMI_BLOCK
                                                      : LMI_WARP;
    choice c = {.threads.i = lanes,
                .coordinates = (int)(p->depth <= 4 ? p->depth : groups(p->depth, 2) * 2),
                .resident = p->depth * p->size > 16    ? 2
                            : p->size == 4 && is_light ? 5
                                                       : 3,
                .rows = lanes * pack,
                .cols = LMI_BLOCK,
                .parts = 1};
    c.shared_bytes = LMI_BLOCK * (int)groups(c.coordinates * p->size, 16) * 16;
    while (c.cols > 4 * LMI_BLOCK / lanes &&
           groups(f->rows, c.rows) * groups(f->cols, c.cols) * p->layers < wave)
        c.cols /= 2;
    share_out(p, (lanes == LMI_BLOCK ? 1 : 4) * wave, &c);
    return c;
}

/* In cycles of a multiprocessor. */
static double time_of(const problem *p, const choice *c, const lmi_card *card)
{
    const tiling *t = &c->threads;
    const double area = (double)(c->rows * c->cols),
                 depth = (double)t->k * LMI_SLAB_BYTES / p->size;
    const double slabs = ceil((double)p->depth / depth / (double)c->parts);
    const double slowdown = p->size == 8 ? card->f64_slowdown : 1;
    const double arithmetic = area * depth / 64 * slowdown * (t->pieces == 1 ? 1.3 : 1.1);
    const double points =
        (double)(smaller(c->rows, p->task.formula.rows) + smaller(c->cols, p->task.formula.cols));
    const double slab = fmax(arithmetic, points * depth * p->size / 20);
    const double tiles = (double)(c->down * c->across * p->layers) *
                         (p->is_symmetric && t->i == t->j ? 0.5 + 0.5 / (double)c->down : 1);
    const double turns = ceil(tiles * (double)c->parts / card->multiprocessors);
    const double waiting = ceil(turns / c->resident) * (2000 + slabs * 1000);
    const double sharing =
        c->parts > 1 ? 2000 + area / LMI_BLOCK * (double)groups(c->parts, 16) * 800 : 0;
    return fmax(turns * (slabs * slab + area * t->k / 8), waiting) + sharing;
}

static choice choose(const problem *p, const lmi_card *card)
{
    const int64_t wave = 2 * (int64_t)card->multiprocessors;
    choice best = {.time = INFINITY};
    for (const tiling *t = tilings; t < tilings + sizeof tilings / sizeof *tilings; t++) {
        const int side = t->pieces * 16 / p->size, rows = t->i * side, cols = t->j * side;
        const int point_bytes = t->k * LMI_SLAB_BYTES + LMI_SLAB_GAP;
        choice c = {*t, side, .resident = 2, .rows = rows, .cols = cols};
        c.shared_bytes = LMI_SLABS * (rows + cols) * point_bytes +
                         t->k * LMI_SPREAD(cols) * LMI_PAIRS_PITCH(rows) * p->size;
        if (c.shared_bytes > card->shared_bytes)
            continue;
        if (t->pieces == 1 && t->k == 1)
            c.resident = 3;
        share_out(p, 4 * wave, &c);
        const int64_t slabs = groups(p->depth, t->k * LMI_SLAB_BYTES / p->size);
        const int64_t room = c.sharers < c.across ? 1 : wave / (c.down * c.across * p->layers);
        for (int64_t most = within(room, slabs / 2); most > 0; most /= 2) {
            c.parts = most;
            if ((c.time = time_of(p, &c, card)) < best.time)
                best = c;
        }
    }
    return best;
}

/* ---- Launching ------------------------------------------------------------------------------ */

/* LMI_TILED stands for points whose memory runs from each to the next. */
static lmi_access_pattern pattern_of(const problem *p, int n)
{
    const lmi_input *points = &p->inputs[n];
    const lmi_layering *layers = p->task.formula.layers;
    const int64_t step = points->di + points->dj;
    const int64_t offsets = (int64_t)(uintptr_t)points->data | step * p->size |
                            (layers ? layers[n].down_step | layers[n].across_step : 0);
    if (points->inner.dk == 1 && offsets % 16 == 0)
        return LMI_VECTOR;
    return step && llabs(step) < llabs(points->inner.dk) ? LMI_TILED : LMI_APART;
}

static bool is_short(const lmi_formula *f)
{
    for (const lmi_instruction *c = f->code; c < f->code + f->length; c++)
        if (c->op == LMI_OP_POW || c->op == LMI_OP_SIN || c->op == LMI_OP_COS ||
            c->op == LMI_OP_UNIFORM || lmi_opcode_has(c->op, LMI_GATHERS))
            return false;
    return f->length <= LONGEST_UNROLLED;
}

/* The formula takes the sums as its `result`, and turns no input in tiles. */
static bool variant_of(const problem *p, lmi_variant *variant)
{
    lmi_task task = p->task;
    lmi_instruction code[LMI_MAX_CODE];
    memcpy(code, task.formula.code, (size_t)task.formula.length * sizeof *code);
    code[p->place] = (lmi_instruction){.op = LMI_OP_RESULT, .type = code[p->place].type};
    task.formula.code = code;
    task.formula.cols = 1;
    lmi_variant_of(&task, variant);
    return is_short(&task.formula);
}

static void launch(const problem *p, const choice *c, const lmi_variant *variant, bool unrolls,
                   lmi_launcher *launcher)
{
    const lmi_task *task = &p->task, *given = launcher->task;
    const lmi_formula *f = &task->formula;
    const bool reduces = task->kind == LMI_REDUCE, over_all = reduces && task->over == LMI_OVER_ALL;
    const int64_t blocks = c->down * p->layers * c->sharers;
    const int64_t partials = over_all ? blocks : reduces && c->sharers > 1 ? blocks * c->rows : 0;
    const int64_t parts = c->parts > 1 ? blocks * c->parts * c->rows * c->cols : 0;
    const lmi_pairs arguments = {
        .launch = {.out = task->out.data,
                   .di = task->out.di,
                   .dj = task->out.dj,
                   .rows = f->rows,
                   .cols = f->cols * p->layers,
                   .layer_cols = f->cols,
                   .out_layers = p->layers > 1 ? task->layers[0] : (lmi_layering){0},
                   .partials = lmi_scratch_for(launcher, (size_t)partials * sizeof(lmi_partial)),
                   .arrivals = launcher->arrivals,
                   .faults = launcher->faults},
        .tiles_down = (int)c->down,
        .tiles_across = (int)c->across,
        .tile_cols = (int)c->cols,
        .is_symmetric = p->is_symmetric,
        .parts = lmi_scratch_for(launcher, (size_t)(parts * p->size)),
        .part_arrivals = launcher->arrivals ? launcher->arrivals + LMI_ARRIVALS / 2 : NULL};
    const int merging_bytes = LMI_BLOCK * sizeof(lmi_partial);
    const lmi_kernel kernel = {
        .file = "pairs.cu",
        .constants = {{"DOWN", p->down},
                      {"ACROSS", p->across},
                      {"IS_PRODUCT", f->code[p->place].op == LMI_OP_INNER},
                      {"COORDINATES", c->coordinates},
                      {"THREADS_I", c->threads.i},
                      {"THREADS_J", c->threads.j},
                      {"THREADS_K", c->threads.k},
                      {"SIDE", c->side},
                      {"RESIDENT", c->resident},
                      {"DOWN_PATTERN", c->coordinates ? 0 : pattern_of(p, p->down)},
                      {"ACROSS_PATTERN", c->coordinates ? 0 : pattern_of(p, p->across)},
                      {"IS_LONG", p->depth > LONG_SUM},
                      {"SHARES_K", c->parts > 1},
                      {"REDUCES", reduces},
                      {"OPERATION", reduces ? task->reduction : 0},
                      {"OVER_ALL", over_all},
                      {"IS_TURNED", p->is_turned},
                      {"UNROLL", unrolls ? 4 : 1}},
        .types = {f->code[p->place].type},
        .pack = reduces,
        .grid = {(unsigned)(reduces ? c->down * p->layers : blocks),
                 (unsigned)(reduces ? c->sharers : 1), (unsigned)c->parts},
        .block = {LMI_BLOCK},
        .shared_bytes =
            (unsigned)(c->shared_bytes > merging_bytes ? c->shared_bytes : merging_bytes),
        .variant = variant};
    launcher->task = task;
    lmi_launch_on(launcher, &kernel, &arguments);
    launcher->task = given;
}

bool lmi_pair_kernels(const lmi_task *task, lmi_launcher *launcher)
{
    const lmi_formula *f = &task->formula;
    const int place = task->kind == LMI_MAP || task->kind == LMI_REDUCE ? place_of_pairs(f) : -1;
    if (place < 0 || !is_worth_tiling(task, f->inputs[f->code[place].a].extent))
        return false;
    problem p;
    lmi_variant variant;
    pose(task, place, &p);
    const bool unrolls = variant_of(&p, &variant);
    const choice c = p.depth <= FEW_COORDINATES
                         ? choose_for_few(&p, variant.pack, unrolls, &launcher->card)
                         : choose(&p, &launcher->card);
    const bool lacks_counters =
        task->kind == LMI_REDUCE && task->over == LMI_OVER_ALL && p.layers > LMI_ARRIVALS / 2;
    if (c.time == INFINITY || is_wasteful(&p, &c, &launcher->card) || lacks_counters ||
        c.across > INT32_MAX / 2 || c.down * p.layers * c.sharers > INT32_MAX)
        return false;
    launch(&p, &c, &variant, unrolls, launcher);
    return true;
}
