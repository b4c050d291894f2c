/* Drawing a plot as SVG 1.1. The origin is the top left corner of the axes' frame. */
#include <utf8proc.h>

#include "plot.h"
#include "sink.h"

/* In pixels. A file cannot measure its text, so LETTER is a generous mean width. */
enum { FONT = 13, LETTER = 8, ROW = 20, GAP = 8, SWATCH = 24, X_TICK_ROOM = 64, Y_TICK_ROOM = 44 };

static const char *const palette[] = {"#2a6fbb", "#e8821e", "#2f9e55", "#d43d3d", "#8a5cc2",
                                      "#8d5a3c", "#e070b8", "#6b6b6b", "#b0ac1c", "#1fb0c2",
                                      "#143a66", "#f2c14e", "#8fd17f", "#7d1128", "#c4aee8",
                                      "#cfa98a", "#a3127f", "#111111", "#4f5d14", "#8fc4f0"};

typedef struct {
    lmio_sink *sink;
    const lm_plot *plot;
    lmio_axis x, y;
} canvas;

static double across(const canvas *c, double x)
{
    return c->plot->width * lmio_axis_share(&c->x, x);
}

static double down(const canvas *c, double y)
{
    return c->plot->height * (1 - lmio_axis_share(&c->y, y));
}

/* ---- Text ----------------------------------------------------------------------------------- */

/* The next character, or 0 at the end. Bytes that are not UTF-8, and characters that XML forbids,
 * become U+FFFD. */
static int32_t next_character(const char **text)
{
    enum { REPLACEMENT = 0xfffd };
    int32_t character;
    const utf8proc_ssize_t size = utf8proc_iterate((const utf8proc_uint8_t *)*text,
                                                   (utf8proc_ssize_t)strnlen(*text, 4), &character);
    if (size == 0)
        return 0;
    *text += size < 0 ? 1 : size;
    if (character == '\t' || character == '\n' || character == '\r')
        return ' ';
    return character < ' ' || character == 0xfffe || character == 0xffff ? REPLACEMENT : character;
}

static double text_width(const char *text)
{
    enum { FIRST_WIDE_CHARACTER = 0x2e80 };
    double width = 0;
    for (int32_t character; text && (character = next_character(&text));)
        width += character < FIRST_WIDE_CHARACTER ? LETTER : 2 * LETTER;
    return width;
}

static void draw_text(const canvas *c, double x, double y, const char *attributes, const char *text)
{
    if (!text)
        return;
    lmio_sink_print(c->sink, "<text x=\"%.1f\" y=\"%.1f\" %s>", x, y, attributes);
    for (int32_t character; (character = next_character(&text));) {
        const bool plain = character < 0x7f && !strchr("<>&", character);
        lmio_sink_print(c->sink, plain ? "%c" : "&#%d;", character);
    }
    lmio_sink_print(c->sink, "</text>\n");
}

/* ---- Series --------------------------------------------------------------------------------- */

static double thickness_of(const lmio_series *series)
{
    if (series->style.thickness > 0)
        return series->style.thickness;
    if (series->mark == LMIO_POINTS)
        return series->count <= 200 ? 6 : series->count <= 5000 ? 3.5 : 2;
    return series->count <= 500 ? 2 : 1;
}

/* Opens a group that paints as the series does. */
static void take_pen(const canvas *c, const lmio_series *series, double thickness)
{
    const char *color = palette[(size_t)series->style.color % LMIO_COUNT(palette)];
    if (series->mark != LMIO_LINE) {
        lmio_sink_print(c->sink, "<g fill=\"%s\" fill-opacity=\"%s\">\n", color,
                        series->mark == LMIO_BAND ? "0.25" : "0.7");
        return;
    }
    lmio_sink_print(c->sink, "<g fill=\"none\" stroke=\"%s\" stroke-width=\"%g\"", color,
                    thickness);
    if (series->style.dashed)
        lmio_sink_print(c->sink, " stroke-dasharray=\"%g\"", 3 * thickness);
    lmio_sink_print(c->sink, " stroke-linejoin=\"round\" stroke-linecap=\"round\">\n");
}

static void draw_dot(const canvas *c, double x, double y, double thickness)
{
    lmio_sink_print(c->sink, "<circle cx=\"%.2f\" cy=\"%.2f\" r=\"%g\"/>\n", x, y, thickness / 2);
}

/* A stretch of a line or a band, with no gap in it. */
static void draw_stretch(const canvas *c, lmio_mark mark, const lmio_point *p, int64_t count)
{
    lmio_sink_print(c->sink, "<path d=\"M");
    for (int64_t k = 0; k < count; k++)
        lmio_sink_print(c->sink, " %.2f,%.2f", across(c, p[k].x), down(c, p[k].y));
    for (int64_t k = count - 1; mark == LMIO_BAND && k >= 0; k--)
        lmio_sink_print(c->sink, " %.2f,%.2f", across(c, p[k].x), down(c, p[k].top));
    /* Closing a lone point makes it show as a dot. */
    lmio_sink_print(c->sink, "%s\"/>\n", mark == LMIO_BAND || count == 1 ? " Z" : "");
}

static void draw_series(const canvas *c, const lmio_series *series)
{
    const double thickness = thickness_of(series);
    const lmio_point *p = series->points;
    take_pen(c, series, thickness);
    for (int64_t start = 0, end; start < series->count; start = end + 1) {
        for (end = start; end < series->count && !isnan(p[end].x); end++)
            if (series->mark == LMIO_POINTS)
                draw_dot(c, across(c, p[end].x), down(c, p[end].y), thickness);
        if (series->mark != LMIO_POINTS && end > start)
            draw_stretch(c, series->mark, p + start, end - start);
    }
    lmio_sink_print(c->sink, "</g>\n");
}

/* ---- The legend, to the right of the frame, where it hides nothing -------------------------- */

typedef struct {
    int64_t entries, rows;
    double column_width;
} legend;

static legend measure_legend(const canvas *c)
{
    legend l = {.rows = (int64_t)c->plot->height / ROW};
    for (const lmio_series *series = c->plot->first; series; series = series->next) {
        l.entries += series->label != NULL;
        l.column_width = fmax(l.column_width, 3 * GAP + SWATCH + text_width(series->label));
    }
    return l;
}

static void draw_swatch(const canvas *c, const lmio_series *series, double x, double y)
{
    take_pen(c, series, 2);
    if (series->mark == LMIO_POINTS)
        draw_dot(c, x + SWATCH / 2.0, y, 8);
    else if (series->mark == LMIO_LINE)
        lmio_sink_print(c->sink, "<path d=\"M %.1f,%.1f h%d\"/>\n", x, y, SWATCH);
    else
        lmio_sink_print(c->sink, "<rect x=\"%.1f\" y=\"%.1f\" width=\"%d\" height=\"%d\"/>\n", x,
                        y - FONT / 2.0, SWATCH, FONT);
    lmio_sink_print(c->sink, "</g>\n");
}

static void draw_legend(const canvas *c, legend l)
{
    int64_t place = 0;
    for (const lmio_series *series = c->plot->first; series; series = series->next) {
        if (!series->label)
            continue;
        const int64_t column = place / l.rows, row = place % l.rows;
        const double x = c->plot->width + 2 * GAP + (double)column * l.column_width;
        const double y = ((double)row + 0.5) * ROW;
        draw_swatch(c, series, x, y);
        draw_text(c, x + SWATCH + GAP, y + FONT / 3.0, "text-anchor=\"start\"", series->label);
        place++;
    }
}

/* ---- Axes ----------------------------------------------------------------------------------- */

static double widest_tick(const lmio_axis *axis)
{
    double width = 0;
    for (int k = 0; k < axis->count; k++)
        width = fmax(width, text_width(axis->ticks[k].text));
    return width;
}

static void choose_axes(canvas *c)
{
    const lm_plot *plot = c->plot;
    double left = INFINITY, right = -INFINITY, bottom = INFINITY, top = -INFINITY;
    for (const lmio_series *series = plot->first; series; series = series->next) {
        for (const lmio_point *p = series->points; p < series->points + series->count; p++) {
            if (isnan(p->x))
                continue;
            left = fmin(left, p->x), right = fmax(right, p->x);
            bottom = fmin(bottom, fmin(p->y, p->top)), top = fmax(top, fmax(p->y, p->top));
        }
    }
    lmio_axis_cover(&c->y, bottom, top, plot->log_y, (int)(plot->height / Y_TICK_ROOM));
    lmio_axis_cover(&c->x, left, right, plot->log_x, (int)(plot->width / X_TICK_ROOM));
    const double room = widest_tick(&c->x) + GAP;
    if (room > X_TICK_ROOM)
        lmio_axis_cover(&c->x, left, right, plot->log_x, (int)(plot->width / room));
}

static void draw_axes(const canvas *c)
{
    const lm_plot *plot = c->plot;
    const double width = plot->width, height = plot->height;
    for (int k = 0; k < c->x.count; k++) {
        const double x = across(c, c->x.ticks[k].value);
        lmio_sink_print(c->sink, "<path d=\"M %.2f,0 v%g\" stroke=\"#e4e4e4\"/>\n", x, height);
        draw_text(c, x, height + ROW, "class=\"x\"", c->x.ticks[k].text);
    }
    for (int k = 0; k < c->y.count; k++) {
        const double y = down(c, c->y.ticks[k].value);
        lmio_sink_print(c->sink, "<path d=\"M 0,%.2f h%g\" stroke=\"#e4e4e4\"/>\n", y, width);
        draw_text(c, -GAP, y + FONT / 3.0, "class=\"y\" text-anchor=\"end\"", c->y.ticks[k].text);
    }
    lmio_sink_print(c->sink, "<rect width=\"%g\" height=\"%g\" fill=\"none\" stroke=\"#777\"/>\n",
                    width, height);
    draw_text(c, width / 2, -1.5 * GAP, "font-size=\"15\"", plot->title);
    draw_text(c, width / 2, height + 2 * ROW + GAP / 2.0, "class=\"label\"", plot->x_label);
    draw_text(c, -height / 2, -(widest_tick(&c->y) + 2.5 * GAP),
              "class=\"label\" transform=\"rotate(-90)\"", plot->y_label);
}

/* ---- The whole ------------------------------------------------------------------------------ */

static void open_picture(const canvas *c, legend l)
{
    const lm_plot *plot = c->plot;
    /* How far centred text reaches past the frame's corners. */
    const double text = fmax(1.2 * text_width(plot->title), text_width(plot->x_label));
    const double aside = fmax((text - plot->width) / 2, widest_tick(&c->x) / 2);
    const double above = (text_width(plot->y_label) - plot->height) / 2;
    const int64_t columns = (l.entries + l.rows - 1) / l.rows;

    const double left = fmax(aside, widest_tick(&c->y) + 2 * GAP + (plot->y_label ? ROW : 0));
    const double right = fmax(aside, (double)columns * l.column_width);
    const double top = fmax(above, GAP + (plot->title ? ROW : 0));
    const double bottom = fmax(above, ROW + GAP + (plot->x_label ? ROW : 0));
    const double width = ceil(left + plot->width + right + 2 * GAP);
    const double height = ceil(top + plot->height + bottom + 2 * GAP);
    lmio_sink_print(c->sink,
                    "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%.0f\" height=\"%.0f\" "
                    "viewBox=\"0 0 %.0f %.0f\">\n"
                    "<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n"
                    "<g transform=\"translate(%.0f,%.0f)\" font-family=\"sans-serif\" "
                    "font-size=\"%d\" text-anchor=\"middle\" fill=\"#222\">\n",
                    width, height, width, height, left + GAP, top + GAP, FONT);
}

lm_status lm_plot_write(const lm_plot *plot, const char *path)
{
    lmio_sink sink;
    LMC_TRY(lmio_plot_status(plot, __func__));
    LMC_TRY(lmio_sink_open(&sink, path));
    LMIO_USE_C_LOCALE;
    canvas c = {.sink = &sink, .plot = plot};
    const legend l = measure_legend(&c);
    choose_axes(&c);
    open_picture(&c, l);
    draw_axes(&c);
    for (const lmio_series *series = plot->first; series; series = series->next)
        draw_series(&c, series);
    draw_legend(&c, l);
    lmio_sink_print(&sink, "</g>\n</svg>\n");
    return lmio_sink_close(&sink, LM_OK);
}
