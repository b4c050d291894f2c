/* Writing a kernel's source: a few constants and the formula, between two files of kernels/. */
#include <stdlib.h>

#include "matrix/cuda/form.h"

#define INCLUDE(file) "#include \"matrix/cuda/kernels/" file "\"\n"

static const char *type_name(int type) { return type == LM_F32 ? "float" : "double"; }

static void write_scalar_op(FILE *out, lmi_instruction c)
{
#define NAME_OF(NAME, name, operands, formula) #name,
    static const char *const names[UINT8_MAX + 1] = {LMI_SCALAR_OPS(NAME_OF)};
#undef NAME_OF
    const int operands = lmi_operand_count(c.op);
    fprintf(out, "op_%s(v%d", names[c.op], c.a);
    if (operands > 1)
        fprintf(out, ", v%d", c.b);
    if (operands > 2)
        fprintf(out, ", v%d", c.c);
    fputs(")", out);
}

static void write_value(FILE *out, const lmi_form *form, lmi_instruction c)
{
    const char *type = type_name(c.type);
    const uint8_t *patterns = form->patterns;
    switch ((lmi_opcode)c.op) {
    case LMI_OP_CAST:
        fprintf(out, "cast<%s>(v%d)", type, c.a);
        break;
    case LMI_OP_NUMBER:
        fprintf(out, "repeat(numbers.at[%d].%s)", c.a, c.type == LM_F32 ? "f32" : "f64");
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
    case LMI_OP_RESHAPE:
        fprintf(out, "reshape<%s>(inputs.at[%d], inputs.at[%d], site)", type, c.a, c.b);
        break;
    case LMI_OP_PATCH:
        fprintf(out, "patch<%s>(inputs.at[%d], inputs.at[%d], numbers.at[%d], site)", type, c.a,
                c.b, c.c);
        break;
    case LMI_OP_SQDIST:
        fprintf(out, "sqdist<%s, %d, %d>(inputs.at[%d], inputs.at[%d], site)", type, patterns[c.a],
                patterns[c.b], c.a, c.b);
        break;
    default:
        write_scalar_op(out, c);
    }
}

static bool is_tiled(const lmi_form *form, lmi_instruction c)
{
    return c.op == LMI_OP_LOAD && form->patterns[c.a] == LMI_TILED;
}

static void write_tiles(FILE *out, const lmi_form *form)
{
    for (const lmi_instruction *c = form->code; c < form->code + form->length; c++)
        if (is_tiled(form, *c))
            fprintf(out, "__shared__ Tile<%s> tile%d;\n", type_name(c->type), c->a);
    fputs("LMI_INLINE void stage_tiles(PARAMETERS, int64_t i, int64_t j)\n{\n", out);
    for (const lmi_instruction *c = form->code; c < form->code + form->length; c++)
        if (is_tiled(form, *c))
            fprintf(out, "    stage(tile%d, inputs.at[%d], launch, i, j);\n", c->a, c->a);
    fputs("}\n", out);
}

static void write_formula(FILE *out, const lmi_form *form)
{
    const int last = form->length - 1;
    fprintf(out, "#define N %d\n#define PACKED %d\n#define TILED %d\n#define TILE %d\n", form->pack,
            form->is_packed, form->kind == LMI_KERNEL_TILED_MAP, lmi_tile_size(form));
    fprintf(out, "#define REDUCTION ((lmi_reduction)%d)\n#define OVER_ALL %d\n", form->reduction,
            form->kind == LMI_KERNEL_ALL);
    fprintf(out, "const int UNROLL = %d, INPUTS = %d, NUMBERS = %d;\n", form->unroll,
            form->input_count ? form->input_count : 1, form->number_count ? form->number_count : 1);
    fprintf(out, "typedef %s Value;\n" INCLUDE("formula.cuh"), type_name(form->code[last].type));
    if (form->kind == LMI_KERNEL_TILED_MAP)
        write_tiles(out, form);
    fputs("LMI_INLINE Pack<Value> formula(PARAMETERS, const Site &site)\n{\n", out);
    for (int c = 0; c <= last; c++) {
        fprintf(out, "    const auto v%d = ", c);
        write_value(out, form, form->code[c]);
        fputs(";\n", out);
    }
    fprintf(out, "    return v%d;\n}\n", last);
}

char *lmi_source_of(const lmi_form *form)
{
    static const char *const kernels[] = {[LMI_KERNEL_MAP] = INCLUDE("map.cu"),
                                          [LMI_KERNEL_TILED_MAP] = INCLUDE("map.cu"),
                                          [LMI_KERNEL_ALONG] = INCLUDE("reduce_along.cu"),
                                          [LMI_KERNEL_ALL] = INCLUDE("reduce_along.cu"),
                                          [LMI_KERNEL_ACROSS] = INCLUDE("reduce_across.cu"),
                                          [LMI_KERNEL_GROUP_SUM] = INCLUDE("group_sum.cu"),
                                          [LMI_KERNEL_SET_DRAWS] = INCLUDE("set_draws.cu")};
    char *source = NULL;
    size_t size;
    FILE *out = open_memstream(&source, &size);
    if (!out)
        return NULL;
    if (form->out_type)
        fprintf(out, "typedef %s Out;\n", type_name(form->out_type));
    if (form->label_type)
        fprintf(out, "typedef %s Label;\n", type_name(form->label_type));
    if (form->length)
        write_formula(out, form);
    fputs(kernels[form->kind], out);
    const bool failed = ferror(out);
    if (fclose(out) == 0 && !failed)
        return source;
    free(source);
    return NULL;
}
