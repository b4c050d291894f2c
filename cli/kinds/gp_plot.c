/* What `lazymat train gp --plot` draws. */
#include "gp_model.h"
#include "study/study.h"

enum { BLUE = 0, ORANGE = 1, GREY = 7 };
enum { FEWEST_STEPS = 500, MOST_STEPS = 4000 };

static lm_plot_style in_color(int64_t color)
{
    lm_plot_style style = lm_plot_style_defaults();
    style.color = color;
    return style;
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

/* A new row of an input's values, as an axis shows them: dates in years, and times in hours. */
static lm_mat shown(lm_mat x, lm_input_source source)
{
    const bool date = strcmp(source.unit, "date") == 0, time = strcmp(source.unit, "time") == 0;
    const lm_expr own = lm_add(lm_cast(x, LM_F64), source.origin);
    return lm_eval(date ? lm_add(lm_div(own, 365.2425), 1970) : lm_mul(own, time ? 24 : 1));
}

/* The same for targets, moved by so many deviations. */
static lm_mat targets(const cli_gp *model, lm_mat y, double deviations, lm_mat variance)
{
    const lm_expr own = lm_add(lm_cast(y, LM_F64), model->origin);
    return lm_eval(deviations == 0
                       ? own
                       : lm_add(own, lm_mul(deviations, lm_sqrt(lm_cast(variance, LM_F64)))));
}

static void add_points(lm_plot *plot, const cli_gp *model, cli_gp_data data, const char *label,
                       int64_t color)
{
    lm_plot_style style = in_color(color);
    style.thickness = 4;
    LM_AUTO const lm_mat x = shown(data.x, lm_preprocessing_source(model->preprocessing, 0)),
                         y = targets(model, data.y, 0, LM_NONE);
    lm_plot_points(plot, x, y, label, &style);
}

static lm_plot *draw_curve(const cli_gp *model, cli_gp_data train, cli_gp_data test)
{
    const double steps = fmin(fmax(4 * (double)lm_cols(train.x), FEWEST_STEPS), MOST_STEPS);
    const lm_mat grid = span(train.x, test.x, (int64_t)steps);
    lm_mat mean, variance;
    if (lm_gp_predict(model->gp, grid, LM_GP_NOISY, &mean, &variance) != LM_OK)
        return NULL;
    const lm_mat x = shown(grid, lm_preprocessing_source(model->preprocessing, 0));
    const char *input = lm_gp_input_name(model->gp, 0), *target = lm_gp_target_name(model->gp);
    const lm_plot_style blue = in_color(BLUE);
    lm_plot *plot = cli_plot(lm_gp_covariance(model->gp), input ? input : "input",
                             target ? target : "target", 640, 400);
    lm_plot_band(plot, x, targets(model, mean, -1.96, variance),
                 targets(model, mean, 1.96, variance), "95% band", &blue);
    add_points(plot, model, train, "data", GREY);
    if (lm_valid(test.x))
        add_points(plot, model, test, "test data", ORANGE);
    lm_plot_line(plot, x, targets(model, mean, 0, variance), "mean", &blue);
    return plot;
}

static lm_plot *draw_against_actual(const cli_gp *model, cli_gp_data data, const char *label)
{
    lm_mat mean;
    if (lm_gp_predict(model->gp, data.x, LM_GP_NOISY, &mean, NULL) != LM_OK)
        return NULL;
    const lm_mat actual = targets(model, data.y, 0, LM_NONE);
    const lm_mat predicted = targets(model, mean, 0, LM_NONE), ends = span(actual, predicted, 1);
    lm_plot_style points = in_color(BLUE), diagonal = in_color(GREY);
    diagonal.dashed = true;
    lm_plot *plot = cli_plot(lm_gp_target_name(model->gp), "actual", "predicted", 480, 480);
    lm_plot_line(plot, ends, ends, "predicted = actual", &diagonal);
    lm_plot_points(plot, actual, predicted, label, &points);
    return plot;
}

void cli_gp_plot(const cli_gp *model, cli_gp_data test, const char *path)
{
    LM_AUTO const lm_mat x = cli_mat(lm_gp_x(model->gp)), y = cli_mat(lm_gp_y(model->gp));
    const cli_gp_data train = {x, .y = y};
    const lm_plot *plot = lm_rows(x) == 1    ? draw_curve(model, train, test)
                          : lm_valid(test.x) ? draw_against_actual(model, test, "test data")
                                             : draw_against_actual(model, train, "training data");
    if (plot && lm_cluster_rank() == 0)
        lm_plot_write(plot, path);
}
