/* Runs a formula's instructions one after another over a tile, so that intermediate values stay in
 * L1 and the cost of dispatch is shared by hundreds of elements. */
#ifndef LMI_CPU_INTERPRETER_H
#define LMI_CPU_INTERPRETER_H

#include "matrix/cpu/team.h"

typedef struct {
    lmi_instruction instruction;
    uint8_t index; /* of the instruction, and of its values */
    bool splat;    /* the same all over a tile */
    int offset;    /* of its result in the registers */
    lmi_elementwise *elementwise;
} lmi_step;

typedef struct {
    const lmi_kernels *kernels;
    const lmi_formula *formula;
    lm_type type;             /* of the result */
    int tile_rows, tile_cols; /* tiles at the edges are smaller */
    int64_t tiles_down, tiles;
    double cost;     /* as lmi_team_for counts it */
    int setup_count; /* the first steps give the same for every tile, and run once */
    lmi_step steps[LMI_MAX_CODE];
} lmi_routine;

/* Tiles get at most `max_cols` columns. Their shape depends on nothing but the arguments. */
void lmi_routine_init(lmi_routine *routine, const lmi_kernels *kernels, const lmi_formula *formula,
                      int64_t max_cols);

/* Once for each thread, before its first tile. */
void lmi_routine_start(const lmi_routine *routine, lmi_scratch *scratch);

/* The tile's values: in `out`, or wherever they already lie. Only the last step writes to `out`. A
 * bad index sets scratch->bad_index. */
const void *lmi_evaluate(const lmi_routine *routine, lmi_scratch *scratch, const lmi_tile *tile,
                         void *out);

static inline lmi_tile lmi_tile_at(const lmi_routine *routine, int64_t i, int64_t j)
{
    return (lmi_tile){i, j, (int)lmi_least(routine->tile_rows, routine->formula->rows - i),
                      (int)lmi_least(routine->tile_cols, routine->formula->cols - j)};
}

/* Tiles are numbered down the columns. */
static inline lmi_tile lmi_tile_number(const lmi_routine *routine, int64_t number)
{
    if (number == 0)
        return lmi_tile_at(routine, 0, 0);
    return lmi_tile_at(routine, number % routine->tiles_down * routine->tile_rows,
                       number / routine->tiles_down * routine->tile_cols);
}

static inline lmi_tile lmi_tile_after(const lmi_routine *routine, lmi_tile tile)
{
    return tile.i + tile.rows < routine->formula->rows
               ? lmi_tile_at(routine, tile.i + tile.rows, tile.j)
               : lmi_tile_at(routine, 0, tile.j + tile.cols);
}

/* Whether memory with these strides holds the tile as a register would. */
static inline bool lmi_is_tight(const lmi_tile *tile, int64_t di, int64_t dj)
{
    return (di == 1 || tile->rows == 1) && (dj == tile->rows || tile->cols == 1);
}

#endif
