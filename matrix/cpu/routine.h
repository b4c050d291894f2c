/* A formula made ready for the interpreter: the shape of its tiles, and for each instruction a loop
 * and a register. */
#ifndef LMI_CPU_ROUTINE_H
#define LMI_CPU_ROUTINE_H

#include "matrix/cpu/team.h"

typedef enum { LMI_EACH_TILE, LMI_ONCE, LMI_NEVER /* a later step does it */ } lmi_frequency;

/* The direction in which one tile follows another. */
typedef enum { LMI_DOWN, LMI_ACROSS } lmi_walk;

enum { LMI_OUTPUT_STREAM = LMI_MAX_CODE, LMI_NO_STREAM };

typedef struct {
    lmi_elementwise *loop; /* NULL for an instruction without operands */
    int offset;            /* of its result in the registers */
    uint16_t uses;
    uint8_t operands[3], operand_count, last_use;
    uint8_t directions; /* in which its value may change */
    uint8_t when;       /* an lmi_frequency */
    uint8_t stream;     /* the load whose next tile it prefetches */
    bool splat;         /* the same all over a tile */
} lmi_step;

typedef struct {
    const lmi_kernels *kernels;
    const lmi_formula *formula;
    lmi_walk walk;
    lm_type type;             /* of the result */
    int tile_rows, tile_cols; /* tiles at the edges are smaller */
    int64_t tiles_down, tiles;
    int unfetched;  /* the first load that no step prefetches, or LMI_NO_STREAM */
    bool scattered; /* tiles are short runs in far memory, which processors do not foresee */
    double cost;    /* as lmi_team_for counts it */
    lmi_step steps[LMI_MAX_CODE];
} lmi_routine;

/* Tiles get at most `max_cols` columns, unless they find distances. Their shape depends on nothing
 * but the arguments. */
void lmi_routine_init(lmi_routine *routine, const lmi_kernels *kernels, const lmi_formula *formula,
                      int64_t max_cols, lmi_walk walk);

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
