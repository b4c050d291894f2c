/* Maps on every instruction set, against one element at a time. */
#include "tests/cpu/formulas.h"

static const int shapes[][2] = {{1, 1},   {1, 37},   {2, 700},  {3, 5},   {7, 300},  {15, 17},
                                {16, 70}, {17, 1},   {33, 65},  {64, 33}, {130, 19}, {511, 3},
                                {513, 2}, {1024, 2}, {1025, 3}, {2100, 1}};

static void check_map(const draft *d, layout out_layout, double tolerance)
{
    const lmi_formula *f = &d->formula;
    const lm_type type = d->code[f->length - 1].type;
    const lmi_array wanted = new_array(type, f->rows, f->cols, TIGHT);
    for (int64_t j = 0; j < f->cols; j++)
        for (int64_t i = 0; i < f->rows; i++)
            put(wanted, i, j, naive_value(f, i, j));
    FOR_EACH_KERNELS(kernels) {
        const lmi_task task = map_task(d, new_array(type, f->rows, f->cols, out_layout));
        assert_int_equal(lmi_cpu_run_with(kernels, &task), LM_OK);
        for (int64_t j = 0; j < f->cols; j++)
            for (int64_t i = 0; i < f->rows; i++) {
                const double got = get(task.out, i, j), exact = get(wanted, i, j);
                if (!same_number(got, exact) && !(fabs(got - exact) < tolerance * fabs(exact)))
                    fail_msg("%s: (%d, %d) of %d x %d is %a, not %a", kernels->name, (int)i, (int)j,
                             (int)f->rows, (int)f->cols, got, exact);
            }
        assert_int_equal(count_numbers_around(task.out), count_numbers_around(wanted));
    }
    free_arrays();
}

static void copies_go_between_all_layouts(void **state)
{
    (void)state;
    FOR_EACH_TYPE(type)
        for (int s = 0; s < COUNT(shapes); s++)
            for (int pair = 0; pair < LAYOUTS * WRITABLE_LAYOUTS; pair++) {
                draft d;
                start_draft(&d, shapes[s][0], shapes[s][1]);
                emit_load(&d, random_array(type, shapes[s][0], shapes[s][1], pair % LAYOUTS));
                check_map(&d, pair / LAYOUTS, 0);
            }
}

/* Large enough for every kind of prefetching. */
static void large_maps_stay_inside_their_arrays(void **state)
{
    (void)state;
    enum { ROWS = 1100, COLS = 1001 };
    for (layout how = TIGHT; how <= TRANSPOSED; how++) {
        draft d;
        start_draft(&d, ROWS, COLS);
        const int a = emit_load(&d, random_array(LM_F64, ROWS, COLS, TIGHT));
        emit(&d, LMI_OP_ADD, LM_F64, a, emit_load(&d, random_array(LM_F64, ROWS, COLS, how)), 0);
        check_map(&d, TIGHT, 0);
    }
}

/* Positions that count down the columns, along the rows, in one direction or not at all. */
static lmi_input random_positions(int64_t rows, int64_t cols)
{
    const int64_t strides[][2] = {{1, rows}, {1, rows + 1}, {cols, 1}, {1, 0}, {0, 1}, {0, 0}};
    const int64_t *chosen = strides[random_below(COUNT(strides))];
    return (lmi_input){.di = chosen[0],
                       .dj = chosen[1],
                       .extent = (rows + 1) * cols,
                       .draw = {random_bits(), random_bits()}};
}

static lmi_array emit_take(draft *d, lm_type type, int64_t choices)
{
    const int64_t rows = d->formula.rows, cols = d->formula.cols;
    const bool turned = random_below(2);
    const lmi_array x =
        random_array(type, turned ? cols : rows, choices, random_below(WRITABLE_LAYOUTS));
    const lmi_array indices =
        new_array(LM_F32 + random_below(2), rows, cols, turned ? ONE_COLUMN : ONE_ROW);
    for (int64_t k = 0; k < (turned ? rows : cols); k++)
        put(indices, k, k, random_below((int)choices));
    const int a = add_input(
        d, (lmi_input){x.data, turned ? 0 : x.di, turned ? x.di : 0, choices, .inner = {x.dj, 0}});
    emit(d, LMI_OP_TAKE, type, a, add_input(d, input_of(indices)), indices.type);
    return indices;
}

static void emit_reshape(draft *d, lm_type type)
{
    const lmi_input positions = random_positions(d->formula.rows, d->formula.cols);
    const int64_t rows = 1 + random_below(40);
    const lmi_array x =
        random_array(type, rows, positions.extent / rows + 1, random_below(LAYOUTS));
    const int a = add_input(d, (lmi_input){x.data, 0, 0, rows, .inner = {x.di, x.dj}});
    emit(d, LMI_OP_RESHAPE, type, a, add_input(d, positions), 0);
}

static void emit_random_source(draft *d, lm_type type)
{
    const int64_t rows = d->formula.rows, cols = d->formula.cols;
    const int kind = random_below(10);
    if (kind == 0)
        emit_number(d, type, random_between(-2, 2));
    else if (kind == 1)
        emit_take(d, type, 5);
    else if (kind == 2)
        emit_reshape(d, type);
    else if (kind == 3)
        emit(d, LMI_OP_UNIFORM, type, add_input(d, random_positions(rows, cols)), random_below(2),
             0);
    else if (kind == 4)
        emit(d, random_below(4) ? LMI_OP_POSITION : LMI_OP_PERMUTE, type,
             add_input(d, random_positions(rows, cols)), 0, 0);
    else
        emit_load(d, random_array(type, rows, cols, random_below(LAYOUTS)));
}

static int in_type(draft *d, int value, lm_type type)
{
    return d->code[value].type == type ? value : emit(d, LMI_OP_CAST, type, value, 0, 0);
}

/* These operations round correctly, so every instruction set must give the same bits. */
static void random_formulas_are_exact(void **state)
{
    (void)state;
    static const lmi_opcode ops[] = {
        LMI_OP_ADD, LMI_OP_ADD,   LMI_OP_SUB, LMI_OP_SUB,   LMI_OP_MUL, LMI_OP_DIV, LMI_OP_MAXIMUM,
        LMI_OP_LT,  LMI_OP_WHERE, LMI_OP_NEG, LMI_OP_FLOOR, LMI_OP_MUL, LMI_OP_ABS, LMI_OP_SQUARE};
    for (int trial = 0; trial < 1200; trial++) {
        draft d;
        start_draft(&d, shapes[trial % COUNT(shapes)][0], shapes[trial % COUNT(shapes)][1]);
        lm_type type = LM_F32 + random_below(2);
        emit_random_source(&d, type);
        for (int steps = random_below(12); steps > 0; steps--) {
            const int previous = d.formula.length - 1;
            if (random_below(8) == 0)
                type = type == LM_F32 ? LM_F64 : LM_F32;
            const lmi_opcode op = ops[random_below(COUNT(ops))];
            int operands[3] = {0};
            for (int n = 0; n < lmi_operand_count(op); n++) {
                const bool fresh = n > 0 && random_below(2);
                if (fresh)
                    emit_random_source(&d, type);
                const int other = fresh ? d.formula.length - 1 : random_below(previous + 1);
                operands[n] = in_type(&d, n == 0 && random_below(4) ? previous : other, type);
            }
            emit(&d, op, type, operands[0], operands[1], operands[2]);
        }
        check_map(&d, random_below(WRITABLE_LAYOUTS), 0);
    }
}

static lmi_array array_with_oddities(lm_type type, const int shape[2])
{
    static const double oddities[] = {0.0, -0.0, 1, INFINITY, NAN};
    const lmi_array x =
        random_array(type, shape[0], shape[1], random_below(2) ? PADDED : random_below(LAYOUTS));
    for (int k = 0; k < shape[0] * shape[1] / 4; k++)
        put(x, random_below(shape[0]), random_below(shape[1]),
            oddities[random_below(random_below(9) ? 3 : 5)]);
    return x;
}

/* Each operation takes the last one's result on either side, up to more than one loop can hold. */
static void chains_are_exact(void **state)
{
    (void)state;
    static const lmi_opcode ops[] = {LMI_OP_ADD,    LMI_OP_ADD, LMI_OP_ADD,     LMI_OP_SUB,
                                     LMI_OP_SUB,    LMI_OP_MUL, LMI_OP_MINIMUM, LMI_OP_MAXIMUM,
                                     LMI_OP_LT,     LMI_OP_LE,  LMI_OP_GT,      LMI_OP_GE,
                                     LMI_OP_SQUARE, LMI_OP_NEG, LMI_OP_ABS,     LMI_OP_WHERE};
    for (int trial = 0; trial < 400; trial++) {
        const int shape[] = {128 + random_below(150), 1 + random_below(3)};
        const lm_type type = LM_F32 + trial % 2;
        draft d;
        int inputs[4];
        start_draft(&d, shape[0], shape[1]);
        for (int n = 0; n < 4; n++)
            inputs[n] = emit_load(&d, array_with_oddities(type, shape));
        int result = inputs[0];
        for (int steps = 2 + random_below(trial % 8 < 6 ? 4 : 30); steps > 0; steps--) {
            const lmi_opcode op = ops[random_below(COUNT(ops))];
            int other = inputs[random_below(4)];
            if (lmi_operand_count(op) > 1 && random_below(3) == 0)
                other = emit(&d, LMI_OP_MUL, type, other, inputs[random_below(4)], 0);
            const bool is_second = lmi_operand_count(op) > 1 && random_below(2);
            result = emit(&d, op, type, is_second ? other : result, is_second ? result : other,
                          inputs[3]);
        }
        check_map(&d, random_below(WRITABLE_LAYOUTS), 0);
    }
}

/* A division by 1 keeps the step from sharing a loop with the next. */
static int emit_step(draft *d, lmi_opcode op, int a, int b, bool is_apart)
{
    const lm_type type = d->code[a].type;
    const int value = emit(d, op, type, a, b, 0);
    return is_apart ? emit(d, LMI_OP_DIV, type, value, emit_number(d, type, 1), 0) : value;
}

/* A series of a + b, a b, a b + c, a b + c d or a b - c d. */
static lmi_array run_chain(const lmi_kernels *kernels, const lmi_array x[4], const int shape[2],
                           int form, bool is_apart)
{
    static const lmi_opcode series[] = {LMI_OP_EXP, LMI_OP_TANH, LMI_OP_SIGMOID};
    draft d;
    start_draft(&d, shape[0], shape[1]);
    const int kind = form % 5, a = emit_load(&d, x[0]), b = emit_load(&d, x[1]);
    int value = emit_step(&d, kind == 0 ? LMI_OP_ADD : LMI_OP_MUL, a, b, is_apart);
    if (kind >= 2) {
        int other = emit_load(&d, x[2]);
        if (kind >= 3)
            other = emit_step(&d, LMI_OP_MUL, other, emit_load(&d, x[3]), is_apart);
        value = emit_step(&d, kind == 4 ? LMI_OP_SUB : LMI_OP_ADD, value, other, is_apart);
    }
    emit(&d, series[form / 5], x->type, value, 0, 0);
    const lmi_task task = map_task(&d, new_array(x->type, shape[0], shape[1], PADDED));
    assert_int_equal(lmi_cpu_run_with(kernels, &task), LM_OK);
    return task.out;
}

static void steps_that_share_a_loop_give_the_same_bits(void **state)
{
    (void)state;
    FOR_EACH_TYPE(type)
        FOR_EACH_KERNELS(kernels)
            for (int trial = 0; trial < 60; trial++) {
                const int *shape = shapes[trial % COUNT(shapes)], form = trial % 15;
                lmi_array x[4];
                for (int n = 0; n < 4; n++)
                    x[n] =
                        random_array(type, shape[0], shape[1], n ? random_below(LAYOUTS) : TIGHT);
                const lmi_array joined = run_chain(kernels, x, shape, form, false);
                const lmi_array apart = run_chain(kernels, x, shape, form, true);
                for (int k = 0; k < shape[0] * shape[1]; k++) {
                    const int i = k % shape[0], j = k / shape[0];
                    assert_true(get(joined, i, j) == get(apart, i, j));
                }
                free_arrays();
            }
}

static void the_longest_formula_keeps_all_its_values_alive(void **state)
{
    (void)state;
    enum { ALIVE = LMI_MAX_CODE / 2 - 1 };
    FOR_EACH_TYPE(type) {
        draft d;
        start_draft(&d, 1500, 2);
        int last = emit_load(&d, random_array(type, 1500, 2, TIGHT));
        for (int k = 0; k < ALIVE; k++)
            last = emit(&d, LMI_OP_ADD, type, last, 0, 0);
        for (int k = 0; k <= ALIVE; k++)
            last = emit(&d, LMI_OP_SUB, type, last, k, 0);
        check_map(&d, TIGHT, 0);
    }
}

static void a_map_may_read_its_own_output(void **state)
{
    (void)state;
    FOR_EACH_KERNELS(kernels)
        for (int trial = 0; trial < COUNT(shapes) * WRITABLE_LAYOUTS; trial++) {
            const int rows = shapes[trial % COUNT(shapes)][0],
                      cols = shapes[trial % COUNT(shapes)][1];
            const lmi_array x = new_array(LM_F32, rows, cols, trial / COUNT(shapes));
            for (int k = 0; k < rows * cols; k++)
                put(x, k % rows, k / rows, k);
            draft d;
            start_draft(&d, rows, cols);
            const int old = emit_load(&d, x);
            emit(&d, LMI_OP_SUB, LM_F32, emit(&d, LMI_OP_NEG, LM_F32, old, 0, 0), old, 0);
            const lmi_task task = map_task(&d, x);
            assert_int_equal(lmi_cpu_run_with(kernels, &task), LM_OK);
            for (int k = 0; k < rows * cols; k++)
                assert_true(get(x, k % rows, k / rows) == -2 * k);
            free_arrays();
        }
}

static int add_points(draft *d, lm_type type, int dimensions, bool down)
{
    const lmi_array x = random_array(type, dimensions, down ? d->formula.rows : d->formula.cols,
                                     random_below(WRITABLE_LAYOUTS));
    return add_input(
        d, (lmi_input){x.data, down ? x.dj : 0, down ? 0 : x.dj, dimensions, .inner = {x.di, 0}});
}

static void distances_match_direct_differences(void **state)
{
    (void)state;
    static const int dimensions[] = {1, 2, 8, 17, 32, 33, 100};
    FOR_EACH_TYPE(type)
        for (int trial = 0; trial < COUNT(shapes) * COUNT(dimensions); trial++) {
            draft d;
            start_draft(&d, shapes[trial % COUNT(shapes)][0], shapes[trial % COUNT(shapes)][1]);
            const int directions = trial % 3, size = dimensions[trial / COUNT(shapes)];
            const int a = add_points(&d, type, size, directions != 0);
            emit(&d, LMI_OP_SQDIST, type, a, add_points(&d, type, size, directions != 1), 0);
            check_map(&d, random_below(WRITABLE_LAYOUTS), 6 * epsilon_of(type));
        }
}

static void a_bad_index_is_reported_and_never_followed(void **state)
{
    (void)state;
    static const double bad[] = {-1, 5, 0.5, 1e18, -1e30, INFINITY, NAN};
    FOR_EACH_KERNELS(kernels)
        for (int trial = 0; trial < COUNT(shapes) * COUNT(bad); trial++) {
            const int rows = shapes[trial % COUNT(shapes)][0],
                      cols = shapes[trial % COUNT(shapes)][1];
            draft d;
            start_draft(&d, rows, cols);
            put(emit_take(&d, LM_F64, 5), rows - 1, cols - 1, bad[trial / COUNT(shapes)]);
            const lmi_array out = new_array(LM_F64, rows, cols, TIGHT);
            const lmi_task map = map_task(&d, out), sum = reduce_task(&d, LMI_SUM, trial % 3, out);
            assert_int_equal(lmi_cpu_run_with(kernels, &map), LM_ERR_INDEX);
            assert_int_equal(lmi_cpu_run_with(kernels, &sum), LM_ERR_INDEX);
            free_arrays();
        }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(copies_go_between_all_layouts),
        cmocka_unit_test(large_maps_stay_inside_their_arrays),
        cmocka_unit_test(random_formulas_are_exact),
        cmocka_unit_test(chains_are_exact),
        cmocka_unit_test(steps_that_share_a_loop_give_the_same_bits),
        cmocka_unit_test(the_longest_formula_keeps_all_its_values_alive),
        cmocka_unit_test(a_map_may_read_its_own_output),
        cmocka_unit_test(distances_match_direct_differences),
        cmocka_unit_test(a_bad_index_is_reported_and_never_followed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
