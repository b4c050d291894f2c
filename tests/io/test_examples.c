/* Examples and their preprocessing. */
#include <math.h>
#include <sys/stat.h>

#include <lazymat/examples.h>

#include "files.h"

static const char pets[] = "colour,kind,legs\n"
                           "red,dog,4\n"
                           "blue,bird,2\n"
                           "red,dog,4\n"
                           "grey,cat,4\n"
                           "grey,dog,3\n"
                           "red,dog,4\n";

static lm_examples *read_pets(void)
{
    lm_examples_options options = lm_examples_defaults();
    options.label_column = "kind";
    lm_examples *examples = lm_examples_read(put_file("pets.csv", BYTES(pets)), &options);
    assert_ok(status_of_pointer(examples));
    return examples;
}

/* Frees the examples. */
static void take_origins(lm_examples *examples, int64_t count, const double *origins)
{
    assert_int_equal(lm_examples_count(examples), count);
    for (int64_t k = 0; k < count; k++)
        assert_int_equal(lm_examples_origin(examples, k), (int64_t)origins[k]);
    lm_examples_free(examples);
}

static void parts_outlive_the_whole(void **state)
{
    (void)state;
    lm_examples *all = read_pets();
    lm_examples *some = lm_examples_select(all, (int64_t[]){5, 3, 0, 3, 1}, 5);
    assert_fails(status_of_pointer(lm_examples_select(all, (int64_t[]){6}, 1)), LM_ERR_INDEX, "6");
    lm_examples_free(all);
    take_origins(lm_examples_drop_duplicates(some), 3, VALUES(5, 3, 1));
    const int64_t fold_of[] = {0, 1, 1, 0, 1};
    take_origins(lm_examples_fold(some, fold_of, 1, true), 3, VALUES(3, 0, 1));
    take_origins(lm_examples_fold(some, fold_of, 1, false), 2, VALUES(5, 3));
    lm_examples_free(some);
}

static void a_cap_draws_from_each_label(void **state)
{
    (void)state;
    lm_examples *all = read_pets();
    lm_classes *classes = lm_examples_classes(all, NULL);
    unsigned drawn = 0;
    for (uint64_t seed = 0; seed < 20; seed++) {
        lm_examples *some = lm_examples_cap_per_label(all, 2, seed);
        const lm_mat labels = lm_examples_labels(some, classes);
        take_matrix(lm_eval(lm_sum_cols_by(lm_ones(1, lm_cols(labels)), labels, 3)), LM_F64, 1, 3,
                    VALUES(1, 1, 2));
        for (int64_t k = 0; k < 4; k++)
            drawn |= 1U << lm_examples_origin(some, k);
        lm_free(labels);
        lm_examples_free(some);
    }
    assert_int_equal(drawn, 63);
    lm_classes_free(classes);
    lm_examples_free(all);
}

static void a_part_teaches_only_what_it_holds(void **state)
{
    (void)state;
    lm_examples *all = read_pets(), *two = lm_examples_select(all, (int64_t[]){0, 1}, 2);
    lm_classes *classes = lm_examples_classes(two, NULL);
    take_matrix(lm_examples_labels(all, classes), LM_F64, 1, 6, VALUES(1, 0, 1, -1, 1, 1));

    const lm_coding_options coding = lm_coding_defaults();
    lm_preprocessing *learned = lm_preprocessing_learn(two, &coding);
    lm_model_file *file = lm_model_file_new("test", 1);
    lm_model_file_add_preprocessing(file, "how", learned);
    lm_model_file_add_text(file, "damaged", "{\"bits\": 16}");
    assert_ok(lm_model_file_write(file, "model"));
    lm_model_file_free(file);
    file = lm_model_file_open("model", "test", 1);
    lm_preprocessing *loaded = lm_model_file_preprocessing(file, "how");
    assert_fails(status_of_pointer(lm_model_file_preprocessing(file, "damaged")), LM_ERR_FORMAT,
                 "not a preprocessing");

    /* The label column is found again by its name. The units are blue, red, and more than 2 legs.
     */
    lm_examples *later = lm_preprocessing_read(
        loaded, put_file("later.csv", BYTES("kind,legs,colour\nbird,2,red\ndog,4,grey\n")), NULL);
    take_matrix(lm_preprocessing_apply(loaded, later), LM_F32, 3, 2, VALUES(0, 0, 1, 0, 0, 1));
    take_matrix(lm_examples_labels(later, classes), LM_F64, 1, 2, VALUES(0, 1));

    int64_t count, row, column;
    lm_examples *last = lm_examples_select(all, (int64_t[]){5, 4, 3}, 3);
    assert_ok(lm_preprocessing_unseen(loaded, two, &count, &row, &column));
    assert_int_equal(count, 0);
    assert_ok(lm_preprocessing_unseen(loaded, last, &count, &row, &column));
    assert_int_equal(count, 2);
    assert_string_equal(lm_table_text(lm_examples_table(last), row, column), "grey");
    assert_int_equal(row, 4);

    lm_examples_free(last);
    lm_examples_free(later);
    lm_preprocessing_free(loaded);
    lm_preprocessing_free(learned);
    lm_model_file_free(file);
    lm_classes_free(classes);
    lm_examples_free(two);
    lm_examples_free(all);
}

static void a_list_of_labels_may_have_a_header(void **state)
{
    (void)state;
    put_npy("x.npy", "<f8", false, "(2, 2)", VALUES(1, 2, 3, 4), 4 * sizeof(double));
    lm_examples_options options = lm_examples_defaults();
    options.labels_path = put_file("y.txt", BYTES("kind\ndog\ncat\n"));
    lm_examples *examples = lm_examples_read("x.npy", &options);
    lm_classes *classes = lm_examples_classes(examples, NULL);
    take_matrix(lm_examples_labels(examples, classes), LM_F64, 1, 2, VALUES(1, 0));
    lm_classes_free(classes);
    lm_examples_free(examples);

    put_file("y.txt", BYTES("cat\ndog\ncat\n"));
    assert_fails(status_of_pointer(lm_examples_read("x.npy", &options)), LM_ERR_SHAPE,
                 "3 labels, but x.npy has 2 samples");
}

static void an_uncoded_table_is_its_numbers(void **state)
{
    (void)state;
    lm_examples_options options = lm_examples_defaults();
    options.label_column = "2";
    lm_examples *examples = lm_examples_read(put_file("t.csv", BYTES("1,a,2\n3,b,4\n")), &options);
    lm_preprocessing *p = lm_preprocessing_learn(examples, NULL);
    take_matrix(lm_preprocessing_apply(p, examples), LM_F64, 2, 2, VALUES(1, 3, 2, 4));
    lm_preprocessing_free(p);
    lm_examples_free(examples);
}

static void descriptors_stay_with_their_file(void **state)
{
    (void)state;
    assert_int_equal(mkdir("d", 0777), 0);
    put_file("d/a.csv", BYTES("1,2\n3,4\n"));
    put_file("d/b.csv", BYTES("5,6\n"));
    put_file("d/c.csv", BYTES("7,8\n9,10\n"));
    lm_examples *all = lm_examples_read("d", NULL);
    assert_false(lm_examples_has_labels(all));
    assert_fails(status_of_pointer(lm_examples_classes(all, NULL)), LM_ERR_ARGUMENT, "no labels");
    lm_examples *some = lm_examples_select(all, (int64_t[]){2, 1}, 2);
    lm_preprocessing *p = lm_preprocessing_learn(all, NULL);
    take_matrix(lm_preprocessing_apply(p, some), LM_F32, 2, 3, VALUES(7, 9, 5, 8, 10, 6));
    lm_preprocessing_free(p);
    lm_examples_free(some);
    lm_examples_free(all);
}

#define assert_null_with(call, status, text) assert_fails(status_of_pointer(call), status, text)

static void assert_labels_refused(const char *data, const char *labels, const char *column,
                                  lm_status status, const char *text)
{
    lm_examples_options options = lm_examples_defaults();
    options.labels_path = labels, options.label_column = column;
    assert_null_with(lm_examples_read(data, &options), status, text);
}

static void labels_and_maps_of_the_wrong_form_are_refused(void **state)
{
    (void)state;
    const char *array = put_npy("a.npy", "<f8", false, "(2, 2)", VALUES(1, 2, 3, 4), 32);
    assert_labels_refused(array, array, NULL, LM_ERR_SHAPE, "2 values for each sample");
    assert_labels_refused(array, put_text("b.csv", "a,b\nc,d\n"), NULL, LM_ERR_SHAPE, "one column");
    assert_labels_refused(array, NULL, "1", LM_ERR_ARGUMENT, "needs a table");

    const lm_mat square = lm_new(LM_F64, 2, 2), nan = LM_MATRIX(LM_F64, 1, 2, 0, NAN);
    int64_t fold_of[4];
    assert_null_with(lm_classes_of_numbers(square, NULL), LM_ERR_SHAPE, "2 x 2");
    assert_null_with(lm_classes_of_numbers(lm_block(square, 0, 0, 1, 0), NULL), LM_ERR_SHAPE,
                     "none");
    assert_fails(lm_stratified_folds(square, 2, 0, fold_of), LM_ERR_SHAPE, "not a vector");
    assert_fails(lm_stratified_folds(nan, 2, 0, fold_of), LM_ERR_NOT_FINITE, "label 2");
    lm_free(square), lm_free(nan);
    assert_null_with(lm_classes_new((const char *[]){"caf\xe9"}, 1), LM_ERR_ARGUMENT, "not UTF-8");

    lm_examples *all = read_pets();
    assert_null_with(lm_examples_classes(all, "none.csv"), LM_ERR_FILE, "none.csv");
    assert_null_with(lm_examples_classes(all, put_text("map", "dog pet\ncat\n")), LM_ERR_FORMAT,
                     "'cat' has no class");
    assert_null_with(lm_examples_cap_per_label(all, 0, 0), LM_ERR_ARGUMENT, "at least 1");
    assert_null_with(lm_examples_select(all, fold_of, -1), LM_ERR_ARGUMENT, "negative");
    lm_examples_free(all);
}

static void numbers_too_far_for_the_type_are_refused(void **state)
{
    (void)state;
    lm_coding_options options = lm_coding_defaults();
    options.numbers = LM_NUMBERS_STANDARDIZED;
    lm_table *wide = table_of("x\n1e200\n-1e200\n"), *narrow = table_of("x\n1\n3\n");
    lm_coding *coding = lm_coding_learn(narrow, -1, &options);
    assert_fails(status_of_matrix(lm_coding_apply(coding, wide, LM_F32)), LM_ERR_TYPE, "too far");
    take_matrix(lm_coding_apply(coding, wide, LM_F64), LM_F64, 1, 2, VALUES(1e200, -1e200));
    options.max_bits = 0;
    assert_null_with(lm_coding_learn(narrow, -1, &options), LM_ERR_ARGUMENT, "at least 1 bit");
    lm_coding_free(coding);
    lm_table_free(wide), lm_table_free(narrow);
}

/* More than one block of them, in either order of the file. */
static void an_array_on_demand_gives_the_chosen_samples(void **state)
{
    (void)state;
    enum { SAMPLES = 300, VALUES_EACH = 4100 };
    static float values[SAMPLES * VALUES_EACH];
    const int64_t chosen[] = {3, 4, 6, 280, 299, 0, 0};
    lm_examples_options options = lm_examples_defaults();
    options.on_demand = true;
    for (int k = 0; k < SAMPLES * VALUES_EACH; k++)
        values[k] = (float)k;
    for (int fortran = 0; fortran < 2; fortran++) {
        put_npy("x.npy", "<f4", fortran, "(300, 4100)", values, sizeof values);
        lm_examples *all = lm_examples_read("x.npy", &options);
        assert_true(lm_get_stats().bytes_in_use < sizeof values / 100);
        lm_examples *some = lm_examples_select(all, chosen, COUNT(chosen));
        lm_preprocessing *p = lm_preprocessing_learn(all, NULL);
        LM_AUTO const lm_mat x = lm_preprocessing_apply(p, some);
        for (int64_t j = 0; j < (int64_t)COUNT(chosen); j++)
            for (int64_t i = 0; i < VALUES_EACH; i += 1366)
                assert_int_equal(lm_get(x, i, j),
                                 fortran ? i * SAMPLES + chosen[j] : chosen[j] * VALUES_EACH + i);
        lm_examples_free(all), lm_examples_free(some), lm_preprocessing_free(p);
    }
    values[290 * VALUES_EACH + 7] = NAN;
    put_npy("x.npy", "<f4", false, "(300, 4100)", values, sizeof values);
    assert_null_with(lm_examples_read("x.npy", &options), LM_ERR_NOT_FINITE,
                     "value 7 of sample 290 is NaN");
}

static void other_rows_show_how_to_read_a_date(void **state)
{
    (void)state;
    lm_examples *all =
        lm_examples_read(put_text("t.csv", "day,kind\n13/01/1970,a\n01/02/1970,b\n"), NULL);
    lm_examples *second = lm_examples_select(all, &(int64_t){1}, 1);
    lm_preprocessing *p = lm_preprocessing_learn(all, NULL);
    take_matrix(lm_preprocessing_apply(p, second), LM_F64, 1, 1, VALUES(31));
    lm_examples_free(all), lm_examples_free(second), lm_preprocessing_free(p);
}

int main(int argc, char **argv)
{
    (void)argc;
    const struct CMUnitTest tests[] = {
        FILE_TEST(parts_outlive_the_whole),
        FILE_TEST(a_cap_draws_from_each_label),
        FILE_TEST(a_part_teaches_only_what_it_holds),
        FILE_TEST(a_list_of_labels_may_have_a_header),
        FILE_TEST(an_uncoded_table_is_its_numbers),
        FILE_TEST(descriptors_stay_with_their_file),
        FILE_TEST(labels_and_maps_of_the_wrong_form_are_refused),
        FILE_TEST(numbers_too_far_for_the_type_are_refused),
        FILE_TEST(an_array_on_demand_gives_the_chosen_samples),
        FILE_TEST(other_rows_show_how_to_read_a_date),
    };
    return HARNESS_RUN(argv, tests);
}
