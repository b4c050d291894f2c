#include "chart.h"

#include "catalog.h"

#include <ctype.h>
#include <lazymat/plot.h>
#include <stdlib.h>

bool chart_add(chart *c, const char *name, double microseconds)
{
    chart_point point = {lm_get_device(), {0}, microseconds};
    const char *pattern = find_workload(name, point.numbers)->pattern;
    if (c->pattern && c->pattern != pattern) {
        note_failure("a plot is of one kind of workload, and this is not %s", c->pattern);
        return false;
    }
    chart_point *points = realloc(c->points, (size_t)(c->count + 1) * sizeof *points);
    if (!points) {
        note_failure("out of memory");
        return false;
    }
    points[c->count] = point;
    *c = (chart){pattern, points, c->count + 1};
    return true;
}

static int varying_number(const chart *c)
{
    for (int n = 0; n < MAX_NAME_NUMBERS; n++)
        for (int64_t k = 1; k < c->count; k++)
            if (c->points[k].numbers[n] != c->points[0].numbers[n])
                return n;
    return 0;
}

/* The name of the first point, with the capital of the number that varies. */
static void name_chart(const chart *c, int varying, char title[static 256], char axis[static 2])
{
    int n = 0;
    for (const char *letter = c->pattern; *letter; letter++) {
        const bool is_number = isupper((unsigned char)*letter);
        if (is_number && n == varying)
            axis[0] = *letter;
        title += is_number && n != varying ? sprintf(title, "%d", (int)c->points[0].numbers[n])
                                           : sprintf(title, "%c", *letter);
        n += is_number;
    }
}

static void draw_device(lm_plot *plot, const chart *c, int varying, lm_device device)
{
    const lm_mat xy = lm_new(LM_F64, c->count, 2);
    int64_t count = 0;
    for (const chart_point *p = c->points; p < c->points + c->count; p++) {
        if (p->device == device) {
            lm_set(xy, count, 0, (double)p->numbers[varying]);
            lm_set(xy, count++, 1, p->microseconds);
        }
    }
    const lm_mat x = lm_block(xy, 0, 0, count, 1), y = lm_block(xy, 0, 1, count, 1);
    lm_plot_style style = lm_plot_style_defaults();
    style.color = device;
    if (count > 0) {
        lm_plot_line(plot, x, y, device == LM_GPU ? "GPU" : "CPU", &style);
        lm_plot_points(plot, x, y, NULL, &style);
    }
    lm_free(xy);
}

bool chart_write(chart *c, const char *path)
{
    clear_failure();
    if (c->count == 0) {
        note_failure("there are no times to plot");
        return false;
    }
    char title[256] = "", axis[2] = "";
    const int varying = varying_number(c);
    name_chart(c, varying, title, axis);
    lm_plot_options options = lm_plot_defaults();
    options.title = title;
    options.x_label = axis;
    options.y_label = "microseconds";
    options.log_y = true;
    options.log_x = c->points[c->count - 1].numbers[varying] > 10 * c->points[0].numbers[varying];
    lm_plot *plot = lm_plot_new(&options);
    draw_device(plot, c, varying, LM_CPU);
    draw_device(plot, c, varying, LM_GPU);
    lm_plot_write(plot, path);
    lm_plot_free(plot);
    free(c->points);
    return !failure();
}
