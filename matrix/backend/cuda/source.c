/* Writing a kernel's source: its constants and formulas, between files of kernels/. */
#include "matrix/backend/cuda/source.h"

#include <stdlib.h>
#include <string.h>

#include "matrix/backend/cuda/stages.h"

#define INCLUDE(file) "#include \"matrix/backend/cuda/kernels/" file "\"\n"

static const char *type_name(int type)
{
#define NAME_OF(NAME, name, ...) [LM_##NAME] = "lmi_" #name,
    static const char *const names[LMI_TYPE_COUNT] = {"void", LMI_TYPES(NAME_OF)};
#undef NAME_OF
    return names[type];
}

static void write_scalar_op(FILE *out, lmi_instruction c)
{
    const lmi_opcode_row *op = lmi_row_of_opcode(c.op);
    fprintf(out, lmi_is_integer(c.type) ? "whole_%s(launch, v%d" : "op_%s(v%d", op->name, c.a);
    if (op->operands > 1)
        fprintf(out, ", v%d", c.b);
    if (op->operands > 2)
        fprintf(out, ", v%d", c.c);
    fputs(")", out);
}

static void write_image_op(FILE *out, lmi_instruction c)
{
    fprintf(out, "%s<%s>(inputs.at[%d], inputs.at[%d], numbers.at[%d], site)",
            lmi_row_of_opcode(c.op)->name, type_name(c.type), c.a, c.b, c.c);
}

static void write_value(FILE *out, const lmi_variant *variant, lmi_instruction c)
{
    const char *type = type_name(c.type);
    const uint8_t *patterns = variant->patterns;
    switch ((lmi_opcode)c.op) {
    case LMI_OP_CAST:
        fprintf(out, "cast<%s>(launch, v%d)", type, c.a);
        break;
    case LMI_OP_RESULT:
        fputs("result", out);
        break;
    case LMI_OP_POW:
        if (variant->code[c.b].op == LMI_OP_NUMBER && !lmi_is_integer(c.type))
            fprintf(out, "power(v%d, v%d.at[0])", c.a, c.b);
        else
            write_scalar_op(out, c);
        break;
    case LMI_OP_NUMBER:
        fprintf(out, "repeat(numbers.at[%d].%s)", c.a, lmi_type_name(c.type));
        break;
    case LMI_OP_LOAD:
        if (patterns[c.a] == LMI_TILED)
            fprintf(out, "load_tile(tile%d, site)", c.a);
        else
            fprintf(out, "load<%s, %d>(inputs.at[%d], site)", type, patterns[c.a], c.a);
        break;
    case LMI_OP_POSITION:
        fprintf(out, "position<%s>(inputs.at[%d], site)", type, c.a);
        break;
    case LMI_OP_UNIFORM:
        fprintf(out, "uniform<%s, %d>(inputs.at[%d], %d, site)", type, patterns[c.a], c.a, c.b);
        break;
    case LMI_OP_PERMUTE:
        fprintf(out, "permute<%s>(inputs.at[%d], site)", type, c.a);
        break;
    case LMI_OP_TAKE:
        fprintf(out, "take<%s, %d>(launch, inputs.at[%d], load<%s, %d>(inputs.at[%d], site), site)",
                type, patterns[c.a], c.a, type_name(c.c), patterns[c.b], c.b);
        break;
    case LMI_OP_ROLL:
    case LMI_OP_RESHAPE:
        fprintf(out, "%s<%s>(inputs.at[%d], inputs.at[%d], site)", lmi_row_of_opcode(c.op)->name,
                type, c.a, c.b);
        break;
    case LMI_OP_SQDIST:
    case LMI_OP_INNER:
        fprintf(out, "%s<%s, %d, %d>(inputs.at[%d], inputs.at[%d], site)",
                lmi_row_of_opcode(c.op)->name, type, patterns[c.a], patterns[c.b], c.a, c.b);
        break;
    default:
        (lmi_opcode_has(c.op, LMI_READS_IMAGES) ? write_image_op : write_scalar_op)(out, c);
    }
}

/* In a stack, a function's body sees the inputs of its site's layer. */
static void begin_body(FILE *out, const lmi_variant *variant)
{
    fputs(variant->is_stacked ? "{\n    const auto own = in_layer(inputs, site.layer);\n{\n    "
                                "const auto &inputs = own;\n"
                              : "{\n",
          out);
}

static void end_body(FILE *out, const lmi_variant *variant)
{
    fputs(variant->is_stacked ? "}\n}\n" : "}\n", out);
}

static bool is_tiled(const lmi_variant *variant, lmi_instruction c)
{
    return c.op == LMI_OP_LOAD && variant->patterns[c.a] == LMI_TILED;
}

static void write_tiles(FILE *out, const lmi_variant *variant)
{
    for (const lmi_instruction *c = variant->code; c < variant->code + variant->length; c++)
        if (is_tiled(variant, *c))
            fprintf(out, "__shared__ Tile<%s> tile%d;\n", type_name(c->type), c->a);
    fputs("LMI_INLINE void stage_tiles(PARAMETERS, const Site &site, int64_t i, int64_t j)\n", out);
    begin_body(out, variant);
    for (const lmi_instruction *c = variant->code; c < variant->code + variant->length; c++)
        if (is_tiled(variant, *c))
            fprintf(out, "    stage(tile%d, inputs.at[%d], launch, i, j);\n", c->a, c->a);
    end_body(out, variant);
}

/* Loads and draws need nothing else, so an epilogue can start on them before its result is there.
 */
static bool is_early(lmi_instruction c)
{
    return c.op == LMI_OP_LOAD || c.op == LMI_OP_UNIFORM || c.op == LMI_OP_PER_CHANNEL;
}

static void write_code(FILE *out, const lmi_variant *variant, bool has_fetched)
{
    for (int n = 0; n < variant->length; n++) {
        const lmi_instruction c = variant->code[n];
        if (c.op == LMI_OP_STORE) {
            fprintf(out, "    store(inputs.at[%d], site, v%d);\n", c.b, c.a);
            continue;
        }
        fprintf(out, "    const auto v%d = ", n);
        if (has_fetched && is_early(c))
            fprintf(out, "early.v%d", n);
        else
            write_value(out, variant, c);
        fputs(";\n", out);
    }
}

static void write_preamble(FILE *out, const lmi_variant *variant)
{
    fprintf(out, "const int N = %d, PACKED = %d, TILE = %d, INPUTS = %d, NUMBERS = %d;\n",
            variant->pack, variant->is_packed, lmi_tile_size(variant),
            variant->input_count ? variant->input_count : 1,
            variant->number_count ? variant->number_count : 1);
    fprintf(out, "const int STACKED = %d, PLANAR = %d, SQUARE = %d, PAIRS = %d;\n",
            variant->is_stacked, variant->is_planar, variant->square, variant->has_pairs);
    fprintf(out, "const int CLOSE = %d, STORED = %d, EVEN = %d;\n", variant->is_close,
            variant->stored, variant->is_even);
    fputs("LMI_INLINE int like(int n) { return ", out);
    for (int n = 0; n < LMI_MAX_STACKED_INPUTS; n++)
        if (variant->likes[n])
            fprintf(out, "n == %d ? %d : ", n, n - variant->likes[n]);
    fputs("n; }\n", out);
    fputs(INCLUDE("formula.cuh"), out);
}

static void write_formula(FILE *out, const lmi_variant *variant)
{
    const lmi_instruction last = variant->code[variant->length - 1];
    write_preamble(out, variant);
    if (variant->tiles)
        write_tiles(out, variant);
    fprintf(out, "#define STORES %d\ntypedef %s Value;\n", last.op == LMI_OP_STORE,
            type_name(last.type));
    fputs("LMI_INLINE auto formula(PARAMETERS, const Site &site", out);
    for (const lmi_instruction *c = variant->code; c < variant->code + variant->length; c++)
        if (c->op == LMI_OP_RESULT) /* the kernel computes one instruction for it */
            fprintf(out, ", Pack<%s> result", type_name(c->type));
    fputs(")\n", out);
    begin_body(out, variant);
    write_code(out, variant, false);
    if (last.op != LMI_OP_STORE)
        fprintf(out, "    return v%d;\n", variant->length - 1);
    end_body(out, variant);
}

static void write_epilogue(FILE *out, const lmi_variant *variant)
{
    fputs("namespace lazy {\n", out);
    write_preamble(out, variant);
    fputs("struct Fetched {\n", out);
    for (int n = 0; n < variant->length; n++)
        if (is_early(variant->code[n]))
            fprintf(out, "    Pack<%s> v%d;\n", type_name(variant->code[n].type), n);
    fputs("};\nLMI_INLINE void fetch(PARAMETERS, const Site &site, Fetched &early)\n", out);
    begin_body(out, variant);
    for (int n = 0; n < variant->length; n++) {
        if (is_early(variant->code[n])) {
            fprintf(out, "    early.v%d = ", n);
            write_value(out, variant, variant->code[n]);
            fputs(";\n", out);
        }
    }
    end_body(out, variant);
    fputs("LMI_INLINE void finish(PARAMETERS, const Site &site, Pack<Out> result,\n"
          "                       const Fetched &early)\n",
          out);
    begin_body(out, variant);
    write_code(out, variant, true);
    end_body(out, variant);
    fputs("}\n" INCLUDE("epilogue.cuh"), out);
}

/* ---- Cascades ------------------------------------------------------------------------------- */

/* Where in a cascade's function a value is written that does not vary along the line. */
static int place_of(const lmi_variant *variant, const lmi_stages *stages, int n)
{
    const bool can_wait = variant->keeping == LMI_KEEPS_NOTHING && !stages->used[n];
    return can_wait || variant->code[n].op == LMI_OP_STORE ? stages->count : stages->ready[n];
}

static bool divides_line(const lmi_variant *variant, const lmi_stages *stages, int n)
{
    const lmi_instruction c = variant->code[n];
    return c.op == LMI_OP_DIV && !lmi_is_integer(c.type) && stages->varies[n] &&
           !stages->varies[c.b];
}

static bool is_divisor(const lmi_variant *variant, const lmi_stages *stages, int value)
{
    for (int n = value + 1; n < variant->length; n++)
        if (divides_line(variant, stages, n) && variant->code[n].b == value)
            return true;
    return false;
}

/* What is done once for a line, before a stage or after the last. */
static void write_for_line(FILE *out, const lmi_variant *variant, const lmi_stages *stages,
                           int place)
{
    for (int n = 0; n < variant->length; n++) {
        const lmi_instruction c = variant->code[n];
        const char *type = type_name(c.type);
        if (stages->varies[n] ||
            place != (c.op == LMI_OP_REDUCE ? stages->ready[n] : place_of(variant, stages, n)))
            continue;
        if (c.op == LMI_OP_STORE) {
            fprintf(out, "    store_for_line<%s, %d>(inputs.at[%d], site, v%d);\n", type,
                    variant->patterns[c.b], c.b, c.a);
            continue;
        }
        fprintf(out, "    const auto v%d = ", n);
        if (lmi_may_fault(variant->code, n))
            fprintf(out, "!team.is_live ? Pack<%s>{} : ", type);
        if (c.op != LMI_OP_REDUCE)
            write_value(out, variant, c);
        else if (place < stages->count)
            fprintf(out, "total%d.result_for_all<%s>(team, length)", n, type);
        else
            fprintf(out, "total%d.result<%s>(length)", n, type);
        fputs(";\n", out);
        if (is_divisor(variant, stages, n))
            fprintf(out, "    const Divisor<%s> divisor%d(v%d);\n", type, n, n);
    }
}

/* The loads of a stage, or all the rest. Value n lies in the array packs_n. */
static void write_for_pack(FILE *out, const lmi_variant *variant, const lmi_stages *stages,
                           int stage, bool loads)
{
    fputs(",\n        [&](int k, const Site &site) {\n", out);
    for (int n = 0; n < variant->length; n++) {
        const lmi_instruction c = variant->code[n];
        const bool is_due = stages->computed[n] >> stage & 1 && (c.op == LMI_OP_LOAD) == loads;
        if (is_due && c.op == LMI_OP_REDUCE) {
            fprintf(out, "            total%d.take(k, site, v%d);\n", n, c.a);
        } else if (is_due && stages->varies[n] && c.op == LMI_OP_STORE) {
            fprintf(out, "            store_as<%s, %d>(inputs.at[%d], site, v%d);\n",
                    type_name(c.type), variant->patterns[c.b], c.b, c.a);
        } else if (is_due && stages->varies[n]) {
            fprintf(out, "            const auto &v%d = PACK_OF(packs_%d) = ", n, n);
            if (divides_line(variant, stages, n))
                fprintf(out, "divisor%d.into(v%d)", c.b, c.a);
            else
                write_value(out, variant, c);
            fputs(";\n", out);
        } else if (!loads && stages->varies[n] && stages->used[n] >> stage & 1) {
            fprintf(out, "            const auto &v%d = PACK_OF(packs_%d);\n", n, n);
        }
    }
    fputs("        }", out);
}

static void write_totals(FILE *out, const lmi_variant *variant, const lmi_stages *stages, int stage)
{
    for (int n = 0; n < variant->length; n++)
        if (variant->code[n].op == LMI_OP_REDUCE && stages->computed[n] >> stage & 1)
            fprintf(out, ", total%d", n);
}

/* The arrays start at 0. Where a register is set only under a condition, the assembler of CUDA 13.0
 * takes it for set in any case, and drops a later load of the same element. */
static void write_cascade(FILE *out, const lmi_variant *variant)
{
    lmi_stages stages;
    lmi_stages_of(variant, &stages);
    fputs(
        "LMI_INLINE void cascade(PARAMETERS, const Team &team, const Site &site, int64_t length)\n",
        out);
    begin_body(out, variant);
    for (int n = 0; n < variant->length; n++) {
        const lmi_instruction c = variant->code[n];
        if (c.op == LMI_OP_REDUCE)
            fprintf(out, "    Total<%d, %s> total%d;\n", c.b, type_name(variant->code[c.a].type),
                    n);
        else if (stages.varies[n] && c.op != LMI_OP_STORE)
            fprintf(out, "    Pack<%s> packs_%d[%s] = {};\n", type_name(c.type), n,
                    stages.used[n] & ~stages.computed[n] ? "PACKS" : "AT_ONCE");
    }
    for (int stage = 0; stage < stages.count; stage++) {
        write_for_line(out, variant, &stages, stage);
        fputs("    team.sweep(launch", out);
        write_for_pack(out, variant, &stages, stage, true);
        write_for_pack(out, variant, &stages, stage, false);
        write_totals(out, variant, &stages, stage);
        fputs(");\n    if (!team.gather(launch", out);
        write_totals(out, variant, &stages, stage);
        fputs("))\n        return;\n", out);
    }
    fputs("    __syncwarp();\n    if (!team.leads)\n        return;\n", out);
    write_for_line(out, variant, &stages, stages.count);
    end_body(out, variant);
}

/* ---- Whole sources -------------------------------------------------------------------------- */

char *lmi_source_of(const lmi_task *task, const lmi_kernel *kernel)
{
    char *source = NULL;
    size_t size;
    FILE *out = open_memstream(&source, &size);
    if (!out)
        return NULL;
    fprintf(out, INCLUDE("launch.h") "typedef %s Out;\n", type_name(task->out.type));
    for (int k = 0; k < LMI_MAX_OPERANDS && kernel->types[k]; k++)
        fprintf(out, "typedef %s In%d;\n", type_name(kernel->types[k]), k);
    if (kernel->pack || kernel->variant)
        fputs(INCLUDE("maths.cuh"), out);
    if (kernel->pack) {
        lmi_variant epilogue;
        lmi_variant_of_epilogue(&task->epilogue, kernel->pack, &epilogue);
        fprintf(out, "#define MENDS %d\n", lmi_is_mended(task));
        write_epilogue(out, &epilogue);
    }
    const bool is_cascade = kernel->variant && kernel->variant->is_cascade;
    if (kernel->variant)
        (is_cascade ? write_preamble : write_formula)(out, kernel->variant);
    for (int c = 0; c < LMI_MAX_CONSTANTS && kernel->constants[c].name; c++)
        fprintf(out, "#define %s %lld\n", kernel->constants[c].name,
                (long long)kernel->constants[c].value);
    fprintf(out, INCLUDE("%s"), kernel->file);
    if (is_cascade)
        write_cascade(out, kernel->variant);
    const bool failed = ferror(out);
    if (fclose(out) == 0 && !failed)
        return source;
    free(source);
    return NULL;
}

static void append(lmi_key *key, const void *bytes, size_t size)
{
    memcpy(key->bytes + key->size, bytes, size);
    key->size += size;
}

void lmi_key_of(const lmi_task *task, const lmi_kernel *kernel, lmi_key *key)
{
    uint8_t head[] = {(uint8_t)task->out.type, kernel->pack ? 1 + lmi_is_mended(task) : 0,
                      kernel->variant != NULL, 0};
    while (head[3] < LMI_MAX_CONSTANTS && kernel->constants[head[3]].name)
        head[3]++;
    key->size = 0;
    append(key, &kernel->file, sizeof kernel->file);
    append(key, head, sizeof head);
    append(key, kernel->types, sizeof kernel->types);
    append(key, kernel->constants, head[3] * sizeof *kernel->constants);
    if (kernel->variant)
        append(key, kernel->variant, lmi_variant_size(kernel->variant));
    if (kernel->pack) {
        lmi_variant epilogue;
        lmi_variant_of_epilogue(&task->epilogue, kernel->pack, &epilogue);
        append(key, &epilogue, lmi_variant_size(&epilogue));
    }
}
