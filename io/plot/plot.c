/* Building a plot: checking and copying what it shows. */
#include "plot.h"

#include "window.h"

enum { LEAST_SIDE = 100, MOST_SIDE = 10000, MOST_THICKNESS = 100 };
static const double largest_value = 1e300; /* so that differences and margins stay finite */

LMC_DEFINE_DEFAULTS(lm_plot_options_init, lm_plot_options, default_options, .width = 640,
                    .height = 400);
LMC_DEFINE_DEFAULTS(lm_plot_style_init, lm_plot_style, default_style, .color = -1);

/* False if memory ran out. */
static bool copy_text(char **copy, const char *text)
{
    *copy = text ? strdup(text) : NULL;
    return *copy || !text;
}

static bool is_side(int64_t pixels) { return pixels >= LEAST_SIDE && pixels <= MOST_SIDE; }

lm_plot *lm_plot_new(const lm_plot_options *given)
{
    lm_plot_options options = default_options;
    if (lmc_take_options(&options, given, "lm_plot_defaults"))
        return NULL;
    if (!is_side(options.width) || !is_side(options.height))
        return LMIO_FAIL_NULL(LM_ERR_ARGUMENT, __func__,
                              "each side must be from %d to %d pixels, not %" PRId64 " x %" PRId64,
                              LEAST_SIDE, MOST_SIDE, options.width, options.height);
    lm_plot *plot = calloc(1, sizeof *plot);
    if (!plot || !copy_text(&plot->title, options.title) ||
        !copy_text(&plot->x_label, options.x_label) ||
        !copy_text(&plot->y_label, options.y_label)) {
        lm_plot_free(plot);
        return LMIO_FAIL_NULL(LM_ERR_MEMORY, __func__, "out of memory");
    }
    plot->width = (double)options.width, plot->height = (double)options.height;
    plot->log_x = options.log_x, plot->log_y = options.log_y;
    plot->end = &plot->first;
    return plot;
}

void lm_plot_free(lm_plot *plot)
{
    if (!plot)
        return;
    for (lmio_series *series = plot->first, *next; series; series = next) {
        next = series->next;
        free(series->label);
        free(series);
    }
    free(plot->title), free(plot->x_label), free(plot->y_label);
    free(plot);
}

/* Copies the vector m into one of each point's three values. */
static lm_status copy_values(const char *caller, lmio_series *series, int place, lm_mat m, bool log)
{
    LMIO_MAPPED lmio_window row;
    LMC_TRY(lmio_window_map(&row, lm_cols(m) == 1 ? lm_transpose(m) : m, caller));
    if (row.rows * row.cols != series->count || row.rows > 1)
        return LMIO_FAIL(LM_ERR_SHAPE, caller,
                         "needs rows or columns of %" PRId64 " values, not %" PRId64 " x %" PRId64,
                         series->count, lm_rows(m), lm_cols(m));
    for (int64_t k = 0; k < series->count; k++) {
        lmio_point *p = &series->points[k];
        const double value = lmio_window_at(&row, 0, k);
        *(place == 0 ? &p->x : place == 1 ? &p->y : &p->top) = value;
        if (!isfinite(value))
            p->x = NAN;
        else if (fabs(value) > largest_value || (log && value <= 0))
            return LMIO_FAIL(LM_ERR_ARGUMENT, caller, "value %" PRId64 " is %g, %s", k, value,
                             fabs(value) > largest_value ? "too large to draw"
                                                         : "which a logarithmic axis cannot show");
    }
    return LM_OK;
}

static lm_status take_style(const char *caller, lm_plot_style *style, const lm_plot_style *given)
{
    *style = default_style;
    LMC_TRY(lmc_take_options(style, given, "lm_plot_style_defaults"));
    if (style->color < -1)
        return LMIO_FAIL(LM_ERR_ARGUMENT, caller, "there is no color %" PRId64, style->color);
    if (!(style->thickness >= 0 && style->thickness <= MOST_THICKNESS))
        return LMIO_FAIL(LM_ERR_ARGUMENT, caller, "the thickness must be from 0 to %d, not %g",
                         MOST_THICKNESS, style->thickness);
    return LM_OK;
}

static lm_status append(const char *caller, lm_plot *plot, lmio_mark mark, const lm_mat values[3],
                        const char *label, const lm_plot_style *style)
{
    const int64_t count = lm_rows(values[0]) * lm_cols(values[0]);
    lmio_series *series =
        lmio_allocate(0, sizeof *series + (size_t)count * sizeof(lmio_point), caller);
    LMC_NEED(series);
    *plot->end = series, plot->end = &series->next;
    series->mark = mark, series->count = count;
    if (!copy_text(&series->label, label))
        return LMIO_NO_MEMORY(caller);

    LMC_TRY(take_style(caller, &series->style, style));
    if (series->style.color < 0)
        series->style.color = plot->series_count;
    plot->series_count++;

    for (int k = 0; k < 3; k++)
        LMC_TRY(copy_values(caller, series, k, values[k], k ? plot->log_y : plot->log_x));
    return LM_OK;
}

lm_status lmio_plot_status(const lm_plot *plot, const char *caller)
{
    if (!plot && lmio_follows_lack_of_memory())
        return LMIO_NO_MEMORY(caller);
    return plot ? plot->status : LMIO_FAIL(LM_ERR_ARGUMENT, caller, "the plot is NULL");
}

static lm_status add(const char *caller, lm_plot *plot, lmio_mark mark, const lm_mat values[3],
                     const char *label, const lm_plot_style *style)
{
    LMC_TRY(lmio_plot_status(plot, caller));
    return plot->status = append(caller, plot, mark, values, label, style);
}

lm_status lm_plot_line(lm_plot *plot, lm_mat x, lm_mat y, const char *label,
                       const lm_plot_style *style)
{
    return add(__func__, plot, LMIO_LINE, (lm_mat[]){x, y, y}, label, style);
}

lm_status lm_plot_points(lm_plot *plot, lm_mat x, lm_mat y, const char *label,
                         const lm_plot_style *style)
{
    return add(__func__, plot, LMIO_POINTS, (lm_mat[]){x, y, y}, label, style);
}

lm_status lm_plot_band(lm_plot *plot, lm_mat x, lm_mat low, lm_mat high, const char *label,
                       const lm_plot_style *style)
{
    return add(__func__, plot, LMIO_BAND, (lm_mat[]){x, low, high}, label, style);
}
