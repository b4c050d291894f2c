/* What SVG plots hold. */
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <lazymat/plot.h>

#include "tests/io/files.h"

static char svg[1 << 16];

/* Writes the plot, frees it, and reads the file into `svg`. */
static void render(lm_plot *plot)
{
    assert_ok(lm_plot_write(plot, "plot.svg"));
    lm_plot_free(plot);
    size_t size;
    char *text = get_file("plot.svg", &size);
    assert_true(size < sizeof svg);
    memcpy(svg, text, size + 1);
    free(text);
    assert_null(strstr(svg, "nan"));
    assert_null(strstr(svg, "inf"));
}

static int occurrences(const char *text)
{
    int count = 0;
    for (const char *at = svg; (at = strstr(at, text)); at++)
        count++;
    return count;
}

/* The x axis's labels, each followed by a space. */
static const char *ticks_between(double least, double most, bool log)
{
    lm_plot_options options = lm_plot_defaults();
    options.log_x = log;
    lm_plot *plot = lm_plot_new(&options);
    const lm_mat x = LM_MATRIX(LM_F64, 1, 2, least, most);
    assert_ok(lm_plot_points(plot, x, x, NULL, NULL));
    lm_free(x);
    render(plot);

    static char ticks[512];
    static const char opening[] = "class=\"x\">";
    char *end = ticks;
    for (const char *at = svg; (at = strstr(at, opening));) {
        at += strlen(opening);
        end += sprintf(end, "%.*s ", (int)strcspn(at, "<"), at);
    }
    *end = '\0';
    return ticks;
}

static void ticks_are_round_and_distinct(void **state)
{
    (void)state;
    use_decimal_commas();
    assert_string_equal(ticks_between(1958.2, 2026.5, false),
                        "1960 1970 1980 1990 2000 2010 2020 ");
    assert_string_equal(ticks_between(-0.3, 0.3, false), "-0.3 -0.2 -0.1 0.0 0.1 0.2 0.3 ");
    assert_string_equal(ticks_between(1e9, 1e9 + 0.02, false),
                        "1000000000.000 1000000000.005 1000000000.010 1000000000.015 "
                        "1000000000.020 ");
    assert_string_equal(ticks_between(0, 2e-9, false), "0 5e-10 1.0e-09 1.5e-09 2.0e-09 ");
    assert_string_equal(ticks_between(-1e300, 1e300, false),
                        "-1.0e+300 -5e+299 0 5e+299 1.0e+300 ");
    assert_non_null(strstr(ticks_between(0, DBL_TRUE_MIN, false), " -0.2 0.0 0.2 "));
    assert_non_null(strstr(ticks_between(7, 7 + 1e-15, false), " 6.8 7.0 7.2 "));

    assert_string_equal(ticks_between(100, 8000, true), "100 200 500 1000 2000 5000 ");
    assert_string_equal(ticks_between(1e-3, 1e3, true), "0.001 0.01 0.1 1 10 100 1000 ");
    assert_string_equal(ticks_between(1e-20, 1e20, true),
                        "1e-20 1e-15 1e-10 1e-05 1 100000 1e+10 1e+15 1e+20 ");
    assert_string_equal(ticks_between(30, 60, true), "30 40 50 60 ");
}

/* With 108 pixels and margins of 4%, the values 0 to 100 lie at pixels 4 to 104. */
static lm_plot *small_plot(void)
{
    lm_plot_options options = lm_plot_defaults();
    options.width = options.height = 108;
    return lm_plot_new(&options);
}

static void marks_lie_where_their_values_say(void **state)
{
    (void)state;
    const lm_mat m = LM_MATRIX(LM_F32, 3, 3, 0, 25, 100, 0, 50, 10, 20, 100, 30);
    const lm_mat x = lm_row(m, 0), low = lm_row(m, 1), high = lm_eval(lm_transpose(lm_row(m, 2)));
    lm_plot *plot = small_plot();
    lm_plot_style style = lm_plot_style_defaults();
    style.color = 20, style.dashed = true, style.thickness = 3;
    assert_ok(lm_plot_band(plot, x, low, high, "band", NULL));
    assert_ok(lm_plot_points(plot, x, high, NULL, NULL));
    assert_ok(lm_plot_line(plot, x, low, "line", &style));
    lm_free(m), lm_free(high);
    render(plot);
    assert_int_equal(occurrences("\"M 4.00,104.00 29.00,54.00 104.00,94.00 104.00,74.00 "
                                 "29.00,4.00 4.00,84.00 Z\""),
                     1);
    assert_int_equal(occurrences("\"M 4.00,104.00 29.00,54.00 104.00,94.00\""), 1);
    assert_int_equal(occurrences("<circle cx=\"29.00\" cy=\"4.00\""), 1);
    assert_int_equal(occurrences("<circle"), 3);
    assert_int_equal(occurrences("stroke=\"#2a6fbb\" stroke-width=\"3\" stroke-dasharray"), 1);
    assert_int_equal(occurrences("fill=\"#2a6fbb\""), 2);
    assert_int_equal(occurrences("text-anchor=\"start\""), 2);
}

static void values_that_are_not_finite_leave_gaps(void **state)
{
    (void)state;
    const lm_mat m = LM_MATRIX(LM_F64, 2, 5, 0, 10, 1e9, 100, -INFINITY, 0, 10, NAN, 100, 1e9);
    lm_plot *plot = small_plot();
    assert_ok(lm_plot_line(plot, lm_row(m, 0), lm_row(m, 1), NULL, NULL));
    assert_ok(lm_plot_points(plot, lm_row(m, 0), lm_row(m, 1), NULL, NULL));
    assert_ok(lm_plot_points(plot, lm_block(m, 0, 0, 1, 0), lm_block(m, 0, 0, 0, 1), NULL, NULL));
    lm_free(m);
    render(plot);
    assert_int_equal(occurrences("\"M 4.00,104.00 14.00,94.00\"/>\n<path d=\"M 104.00,4.00 Z\""),
                     1);
    assert_int_equal(occurrences("<circle"), 3);
    render(lm_plot_new(NULL));
}

static void names_stay_text(void **state)
{
    (void)state;
    lm_plot_options options = lm_plot_defaults();
    options.title = "</text><script>a & b%s";
    options.x_label = "CO\xe2\x82\x82\n\xf0\x9f\x8c\x8b";
    options.y_label = "\xb5g\x01\xef\xbf\xbf\xe2\x82";
    render(lm_plot_new(&options));
    assert_int_equal(occurrences(">&#60;/text&#62;&#60;script&#62;a &#38; b%s</text>"), 1);
    assert_int_equal(occurrences(">CO&#8322; &#127755;</text>"), 1);
    assert_int_equal(occurrences(">&#65533;g&#65533;&#65533;&#65533;&#65533;</text>"), 1);
}

static void the_first_error_stops_the_writing(void **state)
{
    (void)state;
    const lm_mat m = LM_MATRIX(LM_F64, 2, 4, 1, 2, 0, 4, 1, 2, 3, DBL_MAX), x = lm_row(m, 0);
    lm_plot_options options = lm_plot_defaults();
    options.log_y = true;
    lm_plot_style thick = lm_plot_style_defaults();
    thick.thickness = NAN;
    const struct {
        lm_mat y;
        const lm_plot_style *style;
        lm_status status;
        const char *text;
    } cases[] = {{lm_col(m, 0), NULL, LM_ERR_SHAPE, "of 4 values, not 2 x 1"},
                 {lm_block(m, 0, 0, 2, 2), NULL, LM_ERR_SHAPE, "not 2 x 2"},
                 {x, NULL, LM_ERR_ARGUMENT, "value 2 is 0, which a logarithmic axis"},
                 {lm_row(m, 1), NULL, LM_ERR_ARGUMENT, "too large to draw"},
                 {x, &thick, LM_ERR_ARGUMENT, "thickness"}};
    for (size_t k = 0; k < COUNT(cases); k++) {
        lm_plot *plot = lm_plot_new(&options);
        assert_fails(lm_plot_line(plot, x, cases[k].y, "a", cases[k].style), cases[k].status,
                     cases[k].text);
        assert_fails(lm_plot_write(plot, "plot.svg"), cases[k].status, cases[k].text);
        lm_plot_free(plot);
    }
    assert_ok(lm_free(m));

    lm_plot *plot = lm_plot_new(NULL);
    assert_fails(lm_plot_write(plot, "nowhere/plot.svg"), LM_ERR_FILE, "nowhere/plot.svg");
    assert_fails(lm_plot_points(plot, x, x, NULL, NULL), LM_ERR_STALE, "");
    lm_plot_free(plot);
    options.width = 99;
    assert_fails(status_of_pointer(lm_plot_new(&options)), LM_ERR_ARGUMENT, "99 x 400");
    assert_fails(lm_plot_write(NULL, "plot.svg"), LM_ERR_ARGUMENT, "NULL");
    assert_int_equal(count_files("."), 0);
}

int main(int argc, char **argv)
{
    (void)argc;
    const struct CMUnitTest tests[] = {
        FILE_TEST(ticks_are_round_and_distinct),
        FILE_TEST(marks_lie_where_their_values_say),
        FILE_TEST(values_that_are_not_finite_leave_gaps),
        FILE_TEST(names_stay_text),
        FILE_TEST(the_first_error_stops_the_writing),
    };
    return HARNESS_RUN(argv, tests);
}
