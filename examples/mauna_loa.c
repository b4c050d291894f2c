/* Fits the monthly record of carbon dioxide at Mauna Loa with the Gaussian process of section 5.4.3
 * of Rasmussen and Williams, and draws a forecast. The table needs the columns decimal_year and
 * co2_ppm; docs/gaussian-processes.md says where it comes from. */
#include <math.h>
#include <string.h>

#include <lazymat.h>
#include <lazymat/gp.h>
#include <lazymat/io.h>
#include <lazymat/plot.h>

enum { YEARS_BACK = 20, YEARS_AHEAD = 20, STEPS_PER_YEAR = 24 };

/* A smooth trend, seasons whose shape drifts, and irregularities on many time scales. */
static const char covariance[] = "seiso + periodic * seiso + rqiso";

/* The process sees the years over their deviation, and its period is in those units. */
static double period_in_years(const lm_gp *gp, lm_mat years)
{
    double hyp[16];
    const int64_t count = lm_gp_hyp_count(gp, LM_GP_ALL);
    lm_gp_get_hyp(gp, hyp, count);
    const double deviation = lm_value(lm_sqrt(lm_mean(lm_square(lm_sub(years, lm_mean(years))))));
    for (int64_t k = 0; k < count; k++)
        if (strcmp(lm_gp_hyp_name(gp, k), "periodic.log_p") == 0)
            return exp(hyp[k]) * deviation;
    return NAN;
}

static lm_status forecast(lm_gp *gp, lm_mat years, lm_mat ppm, const char *path)
{
    const int64_t steps = (YEARS_BACK + YEARS_AHEAD) * STEPS_PER_YEAR;
    const double start = lm_value(lm_max(years)) - YEARS_BACK;
    lm_mat when = lm_eval(lm_add(start, lm_div(lm_col_index(1, steps + 1), STEPS_PER_YEAR)));
    lm_mat mean, variance;
    lm_gp_predict(gp, when, LM_GP_NOISY, &mean, &variance);
    lm_mat low = lm_eval(lm_sub(mean, lm_mul(1.96, lm_sqrt(variance))));
    lm_mat high = lm_eval(lm_add(mean, lm_mul(1.96, lm_sqrt(variance))));
    printf("year: %.2f\nppm: %.1f\n", lm_get(when, 0, steps), lm_get(mean, 0, steps));
    printf("low: %.1f\nhigh: %.1f\n", lm_get(low, 0, steps), lm_get(high, 0, steps));

    lm_plot_options options = lm_plot_defaults();
    options.title = "Carbon dioxide at Mauna Loa";
    options.x_label = "year";
    options.y_label = "parts per million";
    lm_plot_style blue = lm_plot_style_defaults(), orange = blue;
    blue.color = 0, orange.color = 1;
    lm_mat recent = lm_eval(lm_where(lm_ge(years, start), ppm, NAN)); /* NaN is not drawn */
    lm_plot *plot = lm_plot_new(&options);
    lm_plot_band(plot, when, low, high, "95% band", &blue);
    lm_plot_line(plot, when, mean, "mean", &blue);
    lm_plot_points(plot, years, recent, "measured", &orange);
    const lm_status status = lm_plot_write(plot, path);

    lm_plot_free(plot);
    lm_free(when), lm_free(mean), lm_free(variance), lm_free(low), lm_free(high), lm_free(recent);
    return status;
}

static lm_status fit_and_draw(lm_mat years, lm_mat ppm, const char *path)
{
    lm_gp_options options = lm_gp_defaults();
    options.covariance = covariance;
    lm_gp *gp = lm_gp_new(years, ppm, &options);
    if (!gp)
        return lm_last_status();

    lm_gp_fit_options fit = lm_gp_fit_defaults();
    fit.restarts = 0;
    lm_status status = lm_gp_fit(gp, &fit);
    if (status == LM_OK) {
        printf("period: %.4f\n", period_in_years(gp, years));
        status = forecast(gp, years, ppm, path);
    }
    lm_gp_free(gp);
    return status;
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fprintf(stderr, "usage: %s CO2.csv FORECAST.svg\n", argv[0]);
        return 2;
    }
    lm_table *table = lm_table_read(argv[1], NULL);
    if (!table)
        return 1;
    const int64_t columns[] = {lm_table_column(table, "decimal_year"),
                               lm_table_column(table, "co2_ppm")};
    lm_mat data = lm_table_samples(table, columns, 2, LM_F64);
    lm_table_free(table);
    const bool ok = lm_valid(data) && lm_check_writable(argv[2]) == LM_OK &&
                    fit_and_draw(lm_row(data, 0), lm_row(data, 1), argv[2]) == LM_OK;
    lm_free(data);
    return !ok;
}
