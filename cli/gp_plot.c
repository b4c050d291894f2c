#include "gp_plot.h"

#include <math.h>

#include <lazymat/plot.h>

enum { BLUE = 0, ORANGE = 1, GREY = 7 };
enum { FEWEST_STEPS = 500, MOST_STEPS = 4000 };

static lm_plot_style in_color(int64_t color)
{
    lm_plot_style style = lm_plot_style_defaults();
    style.color = color;
    return style;
}

static const char *name_or(const char *name, const char *fallback)
{
    return name ? name : fallback;
}

/* A new row of even steps over the range of a and, if it is valid, of b. */
static lm_mat span(lm_mat a, lm_mat b, int64_t steps)
{
    b = lm_valid(b) ? b : a;
    const double low = lm_value(lm_minimum(lm_min(a), lm_min(b)));
    const double high = lm_value(lm_maximum(lm_max(a), lm_max(b)));
    const lm_expr places = lm_mul((high - low) / (double)steps, lm_col_index(1, steps + 1));
    return lm_eval(lm_cast(lm_add(low, places), lm_type_of(a)));
}

static bool draw_curve(lm_gp *gp, cli_gp_data train, cli_gp_data test, const char *path)
{
    const double steps = fmin(fmax(4 * (double)lm_cols(train.x), FEWEST_STEPS), MOST_STEPS);
    const lm_mat grid = span(train.x, test.x, (int64_t)steps);
    lm_mat mean, variance;
    if (lm_gp_predict(gp, grid, LM_GP_NOISY, &mean, &variance) != LM_OK) {
        lm_free(grid);
        return false;
    }
    const lm_mat low = lm_eval(lm_sub(mean, lm_mul(1.96, lm_sqrt(variance))));
    const lm_mat high = lm_eval(lm_add(mean, lm_mul(1.96, lm_sqrt(variance))));

    lm_plot_options options = lm_plot_defaults();
    options.title = lm_gp_covariance(gp);
    options.x_label = name_or(lm_gp_input_name(gp, 0), "input");
    options.y_label = name_or(lm_gp_target_name(gp), "target");
    lm_plot_style blue = in_color(BLUE), grey = in_color(GREY), orange = in_color(ORANGE);
    grey.thickness = orange.thickness = 4;
    lm_plot *plot = lm_plot_new(&options);
    lm_plot_band(plot, grid, low, high, "95% band", &blue);
    lm_plot_points(plot, train.x, train.y, "data", &grey);
    if (lm_valid(test.x))
        lm_plot_points(plot, test.x, test.y, "test data", &orange);
    lm_plot_line(plot, grid, mean, "mean", &blue);
    const lm_status status = lm_plot_write(plot, path);
    lm_plot_free(plot);
    lm_free(grid), lm_free(mean), lm_free(variance), lm_free(low), lm_free(high);
    return status == LM_OK;
}

static bool draw_against_actual(lm_gp *gp, cli_gp_data data, const char *label, const char *path)
{
    lm_mat mean;
    if (lm_gp_predict(gp, data.x, LM_GP_NOISY, &mean, NULL) != LM_OK)
        return false;
    const lm_mat ends = span(data.y, mean, 1);

    lm_plot_options options = lm_plot_defaults();
    options.title = lm_gp_target_name(gp);
    options.x_label = "actual";
    options.y_label = "predicted";
    options.width = options.height = 480;
    lm_plot_style points = in_color(BLUE), diagonal = in_color(GREY);
    diagonal.dashed = true;
    lm_plot *plot = lm_plot_new(&options);
    lm_plot_line(plot, ends, ends, "predicted = actual", &diagonal);
    lm_plot_points(plot, data.y, mean, label, &points);
    const lm_status status = lm_plot_write(plot, path);
    lm_plot_free(plot);
    lm_free(mean), lm_free(ends);
    return status == LM_OK;
}

bool cli_gp_plot(lm_gp *gp, cli_gp_data test, const char *path)
{
    if (lm_gp_inputs(gp) > 1 && lm_valid(test.x))
        return draw_against_actual(gp, test, "test data", path);
    const cli_gp_data train = {lm_gp_x(gp), lm_gp_y(gp)};
    const bool ok = lm_valid(train.x) && lm_valid(train.y) &&
                    (lm_gp_inputs(gp) == 1 ? draw_curve(gp, train, test, path)
                                           : draw_against_actual(gp, train, "training data", path));
    lm_free(train.x), lm_free(train.y);
    return ok;
}
