/* The passes of attention, and of its gradients. */
#include <string.h>

#include "matrix/backend/cuda/kernels/attention.h"
#include "matrix/backend/cuda/own_kernels.h"
#include "matrix/base/runtime.h"

/* With no more queries than this in a layer, or in all, each gets a block. */
enum { FEW_IN_LAYER = 4, FEW_IN_ALL = 128 };

/* Where tiles are too few to fill the card, several blocks share out the tokens that each meets. */
enum { SHORTEST_PART = 256, MOST_PARTS = 128 };

static int64_t size_of(const lmi_matrix *m) { return (int64_t)lmi_type_size(m->type); }
static int64_t padded_head(const lmi_matrix *m) { return lmi_groups(m->rows, 32) * 32; }

static lmi_attention_launch launch_of(const lmi_general *all)
{
    lmi_attention_launch a = {.low = (int)all->alpha, .high = (int)all->beta};
    memcpy(a.in, all->in, sizeof a.in);
    memcpy(&a.how, all->parameters, sizeof a.how);
    return a;
}

static lmi_kernel kernel_of(const char *file, const lmi_attention_launch *a)
{
    const int rounds = a->how.rounds_to == LM_F16 ? 1 : a->how.rounds_to == LM_BF16 ? 2 : 0;
    return (lmi_kernel){
        .file = file,
        .constants = {{"HAS_MASKS", a->how.has_bias || a->how.has_choice}, {"ROUNDS", rounds}},
        .types = {(uint8_t)a->in[LMI_QUERIES].type, (uint8_t)a->in[LMI_KEYS].type,
                  (uint8_t)a->in[LMI_VALUES].type}};
}

static bool is_aligned(const lmi_matrix *m)
{
    return ((uintptr_t)m->data | (uintptr_t)(m->rows * size_of(m) | m->dj * size_of(m) |
                                             m->layers.down_step | m->layers.across_step)) %
               16 ==
           0;
}

static bool are_aligned(const lmi_attention_launch *a)
{
    for (int k = 0; k < LMI_MAX_GIVEN; k++)
        if (k != LMI_BIAS && k != LMI_CHOICE && a->in[k].rows && !is_aligned(&a->in[k]))
            return false;
    return is_aligned(&a->out[0]);
}

static void define(lmi_kernel *kernel, const char *name, int64_t value)
{
    lmi_constant *next = kernel->constants;
    while (next->name)
        next++;
    *next = (lmi_constant){name, value};
}

/* ---- A block for each query ----------------------------------------------------------------- */

static void launch_few(lmi_launcher *launcher, lmi_attention_launch *a)
{
    const lmi_matrix *keys = &a->in[LMI_KEYS], *out = &a->out[0];
    const int64_t head = keys->rows > out->rows ? keys->rows : out->rows;
    const int64_t lanes = head <= 32 ? 8 : head <= 64 ? 16 : 32, jobs = out->cols * out->count;
    const bool fills_card = jobs > 2 * (int64_t)launcher->card.multiprocessors;
    int64_t threads = fills_card || size_of(out) > 4 ? 128 : 512;
    const int64_t rounds = lmi_groups(keys->cols * lanes, threads * LMI_KEYS_IN_FLIGHT);
    /* Merging takes as long as a round or two. */
    a->parts = rounds > 2 ? (int)lmi_between(launcher->card.multiprocessors / jobs, 1,
                                             rounds < LMI_WARP ? rounds : LMI_WARP)
                          : 1;
    if (a->parts > 1)
        a->partials = lmi_claim(launcher, jobs * a->parts * (4 * lanes + 4) * size_of(out));
    a->arrivals = launcher->arrivals;
    lmi_kernel kernel = kernel_of("attention_few.cu", a);
    define(&kernel, "IS_ALIGNED", are_aligned(a));
    define(&kernel, "IS_SHARED", a->parts > 1);
    define(&kernel, "LANES", lanes);
    define(&kernel, "THREADS", threads);
    kernel.block[0] = (unsigned)threads;
    kernel.grid[1] = (unsigned)a->parts;
    lmi_launch_blocks(launcher, kernel, jobs, a);
}

/* ---- Tiles ---------------------------------------------------------------------------------- */

typedef struct {
    int pass, warps, step, stages, parts, blocks;
    int64_t bytes;
} tiling;

static int64_t bytes_of_token(const lmi_matrix *m) { return padded_head(m) * size_of(m) + 16; }

/* As attention_tiles.cu lays them out. */
static int64_t shared_bytes(const lmi_attention_launch *a, tiling t)
{
    const int64_t of_query = bytes_of_token(&a->in[LMI_QUERIES]) +
                             (t.pass == LMI_FOR_MIXED ? 0 : bytes_of_token(&a->in[LMI_SLOPES]));
    const int64_t of_key = bytes_of_token(&a->in[LMI_KEYS]) + bytes_of_token(&a->in[LMI_VALUES]);
    const int64_t own = t.pass == LMI_FOR_KEYS ? of_key : of_query;
    const int64_t other = of_query + of_key - own + LMI_SUMMARY * size_of(&a->out[0]) + 16;
    return own * t.warps * LMI_WARP_TOKENS + other * t.stages * t.step;
}

static tiling tiling_of(const lmi_attention_launch *a, int pass, const lmi_card *card)
{
    const bool is_light = pass == LMI_FOR_MIXED && size_of(&a->in[LMI_KEYS]) == 2;
    tiling t = {pass, .warps = 4, .step = is_light ? 64 : 32,
                .stages = card->capability >= 80 ? 2 : 1};
    while (t.step > 16 && 2 * shared_bytes(a, t) > card->shared_bytes)
        t.step /= 2;
    while (t.warps > 1 && shared_bytes(a, t) > card->shared_bytes)
        t.warps /= 2;
    if (shared_bytes(a, t) > card->shared_bytes) /* the largest heads of f64, on the oldest cards */
        t.step = 8;
    t.bytes = shared_bytes(a, t);
    const int64_t own = a->in[pass == LMI_FOR_KEYS ? LMI_KEYS : LMI_QUERIES].cols;
    const int64_t others = a->in[pass == LMI_FOR_KEYS ? LMI_QUERIES : LMI_KEYS].cols;
    const int64_t blocks = lmi_groups(own, (int64_t)t.warps * LMI_WARP_TOKENS);
    const int64_t room = 3 * (int64_t)card->multiprocessors / (blocks * a->out[0].count);
    t.parts = (int)lmi_between(room < others / SHORTEST_PART ? room : others / SHORTEST_PART, 1,
                               MOST_PARTS);
    t.blocks = (int)blocks * t.parts;
    return t;
}

static void launch_parts(lmi_launcher *launcher, lmi_attention_launch *a)
{
    const lmi_matrix *out = &a->out[0];
    const int64_t size = out->rows + (a->pass == LMI_FOR_KEYS ? a->out[1].rows : 0);
    const lmi_kernel kernel = {
        .file = "attention_parts.cu",
        .constants = {{"HAS_MASKS", false}, {"ROUNDS", 0}, {"IS_ALIGNED", false}}};
    a->blocks = (int)lmi_groups(size * out->cols, LMI_BLOCK);
    lmi_launch_blocks(launcher, kernel, out->count * a->blocks, a);
}

static void launch_tiles(lmi_launcher *launcher, lmi_attention_launch *a, tiling t)
{
    lmi_kernel kernel = kernel_of("attention_tiles.cu", a);
    int64_t most = (t.pass == LMI_FOR_MIXED ? 12 : 8) / t.warps;
    define(&kernel, "IS_ALIGNED", are_aligned(a));
    define(&kernel, "IS_TF32", lmi_runtime.matmul_mode == LM_MATMUL_TF32);
    define(&kernel, "PASS", t.pass);
    define(&kernel, "WARPS", t.warps);
    define(&kernel, "STEP", t.step);
    define(&kernel, "KEY_SIZE", padded_head(&a->in[LMI_KEYS]));
    define(&kernel, "VALUE_SIZE", padded_head(&a->in[LMI_VALUES]));
    const int64_t sums = (t.pass == LMI_FOR_MIXED ? 0 : padded_head(&a->in[LMI_KEYS])) +
                         (t.pass == LMI_FOR_QUERIES ? 0 : padded_head(&a->in[LMI_VALUES]));
    define(&kernel, "RESIDENT",
           sums * size_of(&a->out[0]) > 512
               ? 1
               : lmi_between(launcher->card.shared_bytes / (t.bytes + 1024), 1, most));
    kernel.block[0] = (unsigned)t.warps * LMI_WARP;
    kernel.shared_bytes = (unsigned)t.bytes;
    a->blocks = t.blocks;
    a->pass = t.pass;
    a->parts = t.parts;
    if (t.parts > 1)
        a->partials = lmi_claim(launcher, a->out[0].count * t.parts * a->out[0].cols *
                                              lmi_partial_size(t.pass, a->out) * size_of(a->out));
    lmi_launch_blocks(launcher, kernel, a->out[0].count * t.blocks, a);
    if (t.parts > 1)
        launch_parts(launcher, a);
}

/* Its blocks mostly have nothing to do, so there are only enough to fill the card. */
static void launch_plain(lmi_launcher *launcher, lmi_attention_launch *a)
{
    const lmi_matrix *out = &a->out[0];
    lmi_kernel kernel = kernel_of("attention_plain.cu", a);
    define(&kernel, "IS_ALIGNED", false);
    a->blocks = (int)lmi_between(4 * (int64_t)launcher->card.multiprocessors / out->count, 1,
                                 lmi_groups(out->cols, LMI_BLOCK / LMI_WARP));
    lmi_launch_blocks(launcher, kernel, out->count * a->blocks, a);
}

static void claim_alarms(lmi_launcher *launcher, lmi_attention_launch *a, int per_layer)
{
    a->alarms_per_layer = per_layer;
    a->alarms = lmi_claim(launcher, a->out[0].count * per_layer * (int64_t)sizeof *a->alarms);
}

void lmi_gpu_attention(lmi_launcher *launcher, const lmi_general *all)
{
    lmi_attention_launch a = launch_of(all);
    const int64_t queries = a.in[LMI_QUERIES].cols;
    a.out[0] = lmi_attention_result(all, a.how.down, size_of(&all->out), 0, a.in[LMI_VALUES].rows,
                                    queries);
    if (queries <= FEW_IN_LAYER || queries * a.out[0].count <= FEW_IN_ALL) {
        launch_few(launcher, &a);
        return;
    }
    const tiling t = tiling_of(&a, LMI_FOR_MIXED, &launcher->card);
    claim_alarms(launcher, &a, t.blocks);
    launch_tiles(launcher, &a, t);
    launch_plain(launcher, &a);
}

void lmi_gpu_attention_gradients(lmi_launcher *launcher, const lmi_general *all)
{
    lmi_attention_launch queries = launch_of(all);
    const lmi_matrix *q = &all->in[LMI_QUERIES], *v = &all->in[LMI_VALUES];
    const int64_t size = size_of(&all->out);
    const int down = queries.how.down;
    queries.out[0] = lmi_attention_result(all, down, size, 0, q->rows, q->cols);
    const tiling first = tiling_of(&queries, LMI_FOR_QUERIES, &launcher->card);
    const tiling second = tiling_of(&queries, LMI_FOR_KEYS, &launcher->card);
    claim_alarms(launcher, &queries, first.blocks + second.blocks);
    queries.summaries = lmi_claim(launcher, queries.out[0].count * q->cols * LMI_SUMMARY * size);

    lmi_attention_launch keys = queries;
    keys.out[0] = lmi_attention_result(all, down, size, q->rows, q->rows, v->cols);
    keys.out[1] = lmi_attention_result(all, down, size, 2 * q->rows, v->rows, v->cols);
    keys.first_alarm = first.blocks;
    launch_tiles(launcher, &queries, first);
    launch_tiles(launcher, &keys, second);
    launch_plain(launcher, &queries);
    launch_plain(launcher, &keys);
}
