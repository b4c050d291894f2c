/* A formula made ready for the interpreter: the shape of its tiles, and for each instruction a loop
 * and a register. */
#ifndef LMI_CPU_ROUTINE_H
#define LMI_CPU_ROUTINE_H

#include "matrix/backend/cpu/kernels.h"

enum { LMI_REGISTER_BYTES = LMI_TILE_BYTES + LMI_CACHE_LINE }; /* staggered over the cache's sets */

/* Shorter columns than this are better copied next to each other than used where they lie. */
enum { LMI_LOOPED_COLUMN = 32 };

/* What becomes of a formula's values. */
typedef enum {
    LMI_STORE,   /* the last loop writes them to columns of any stride */
    LMI_SCATTER, /* they are copied to other places */
    LMI_ADD_DOWN,
    LMI_SELECT_DOWN,
    LMI_ADD_ACROSS, /* in this and the next, a tile is followed by the one to its right */
    LMI_SELECT_ACROSS
} lmi_purpose;

typedef enum { LMI_EACH_TILE, LMI_ONCE, LMI_NEVER /* a later step does it */ } lmi_frequency;

/* The interpreter has short cuts for the commonest steps. */
typedef enum {
    LMI_POINT_AT_INPUT,
    LMI_SPREAD_NUMBER,
    LMI_LOOP_TO_REGISTER,
    LMI_LOOP_TO_RESULT,
    LMI_OTHER_WAY
} lmi_way;

enum { LMI_OUTPUT_STREAM = LMI_MAX_CODE };

typedef struct {
    lmi_elementwise *loop; /* NULL for an instruction without operands */
    int offset;            /* of its result in the registers */
    uint16_t uses;
    union {
        lmi_chain chain; /* it has links only if its loop is that of chains */
        struct {
            uint8_t operands[LMI_MOST_LINKED], operand_count;
        };
    };
    uint8_t operand_type, last_use;
    uint8_t directions;                         /* in which its value may change */
    uint8_t when;                               /* an lmi_frequency */
    uint8_t streams[LMI_STREAMS], stream_count; /* the loads whose next tiles it prefetches */
    bool is_joined;                             /* its loop does earlier steps too */
    bool splat;                                 /* the same all over a tile */
    bool in_place;                              /* a load that needs no register */
    bool gapped; /* it is such a load, or reads one, whose columns do not join up */
    uint8_t way; /* an lmi_way */
} lmi_routine_step;

typedef struct {
    const lmi_kernels *kernels;
    const lmi_formula *formula;
    lmi_purpose purpose;
    lm_type type;             /* of the result */
    int tile_rows, tile_cols; /* tiles at the edges are smaller */
    int64_t tiles_down, tiles;
    int ahead_rows, ahead_cols; /* how far prefetches lead */
    bool is_far;                /* operands are unlikely to be in L2 */
    bool scattered; /* tiles are short runs in far memory, which processors do not foresee */
    uint8_t term, term_operands[2]; /* what LMI_ADD_DOWN adds */
    double cost;                    /* as lmi_team_for counts it */
    uint8_t order[LMI_MAX_CODE];    /* the steps to run once, and then those for each tile */
    int once, length;
    lmi_routine_step steps[LMI_MAX_CODE];
} lmi_routine;

/* A thread's recent routines, each with all that it was made from. */
typedef struct {
    uint64_t used; /* a bit for each slot */
    struct lmi_kept_routine *latest;
    struct lmi_kept_routine {
        struct lmi_kept_routine *follower; /* the one that was used next */
        int64_t rows, cols;
        int length;
        lmi_instruction code[LMI_MAX_CODE];
        int64_t inputs[LMI_MAX_INPUTS][3];
        lmi_routine routine;
    } slots[64];
} lmi_routines;

void lmi_make_routine(lmi_routine *routine, const lmi_kernels *kernels, const lmi_formula *formula,
                      lmi_purpose purpose);

/* Valid until the next call. It depends on nothing but the last three arguments. */
const lmi_routine *lmi_routine_for(lmi_routines *kept, const lmi_kernels *kernels,
                                   const lmi_formula *formula, lmi_purpose purpose);

/* For routine.c, once it has described the steps. */
void lmi_chain_steps(lmi_routine *routine);
void lmi_join_steps(lmi_routine *routine);

/* Whether joins.c has one loop for these operations in a row, on reals. */
bool lmi_have_joint_loop(lmi_opcode first, lmi_opcode second);

static inline void lmi_leave_to_later_step(lmi_routine_step *step)
{
    step->when = LMI_NEVER;
    step->operand_count = 0;
}

static inline bool lmi_is_bulk(const lmi_routine_step *step)
{
    return step->when == LMI_EACH_TILE && !step->splat;
}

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

#endif
