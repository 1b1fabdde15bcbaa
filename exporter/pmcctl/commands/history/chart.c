#include "chart.h"

#include <langinfo.h>
#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "exporter/pmcctl/output/terminal.h"
#include "exporter/pmcctl/output/views.h"

enum {
    LEVELS = 8, /* in one line */
    MIN_COLUMNS = 2 * sizeof "12:00:00.000",
    MAX_COLUMNS = 400,
    MAX_HEIGHT = 4, /* of one series */
    ALL_HEIGHTS = 20,
    RATES_WIDTH = 2 * sizeof " 1.23M",
    LINE_SIZE = MAX_COLUMNS * sizeof "█",
};

struct time_axis {
    double start, end;
    size_t columns;
};

static double number_at(const json_t *series, const char *list, size_t index)
{
    return json_number_value(json_array_get(json_object_get(series, list), index));
}

/* NAN if it was not measured. */
static double value_at(const json_t *series, size_t index)
{
    const json_t *value = json_array_get(json_object_get(series, "values"), index);

    return json_is_number(value) ? json_number_value(value) : NAN;
}

static size_t samples_of(const json_t *series)
{
    return json_array_size(json_object_get(series, "times"));
}

static size_t longest(const json_t *all, const char *key, const char *heading)
{
    size_t width = 0, index;
    json_t *series;

    json_array_foreach(all, index, series)
        width = PMC_MAX(width, pmc_print_text(NULL, pmc_member_text(series, key) ?: ""));
    return width ? PMC_MAX(width, strlen(heading)) + 2 : 0;
}

static struct time_axis fit_axis(const json_t *all, size_t width)
{
    size_t labels = longest(all, "node", "NODE") + longest(all, "object", "OBJECT") +
                    longest(all, "name", "SERIES") + RATES_WIDTH;
    struct time_axis axis = {INFINITY, -INFINITY, PMC_MAX(width, labels + MIN_COLUMNS) - labels};
    json_t *series;
    size_t index;

    axis.columns = PMC_MIN(axis.columns, MAX_COLUMNS);
    json_array_foreach(all, index, series)
        if (samples_of(series)) {
            axis.start = fmin(axis.start, number_at(series, "times", 0) -
                                              pmc_member_number(series, "period_seconds"));
            axis.end = fmax(axis.end, number_at(series, "times", samples_of(series) - 1));
        }
    return axis;
}

static size_t column_at(const struct time_axis *axis, double time)
{
    double column = (time - axis->start) / (axis->end - axis->start) * axis->columns;

    return fmin(fmax(column, 0), axis->columns - 1);
}

/* Each column takes the highest of its samples, so that a burst is never averaged away. */
static void fill_columns(const struct time_axis *axis, const json_t *series, double *columns)
{
    double period = pmc_member_number(series, "period_seconds"), margin = period / 100;

    for (size_t column = 0; column < axis->columns; column++)
        columns[column] = NAN;
    for (size_t i = 0; i < samples_of(series); i++) {
        double end = number_at(series, "times", i);

        for (size_t column = column_at(axis, end - period + margin);
             column <= column_at(axis, end - margin); column++)
            columns[column] = fmax(columns[column], value_at(series, i));
    }
}

/* A new row with the series' names, peak and mean. */
static json_t *summarize(const json_t *series)
{
    double peak = NAN, sum = 0, count = 0;

    for (size_t i = 0; i < samples_of(series); i++)
        if (!isnan(value_at(series, i))) {
            peak = fmax(peak, value_at(series, i));
            sum += value_at(series, i);
            count++;
        }
    /* json_real gives NULL for what is not a number. */
    return json_pack("{sO* sO* sO* sO* so* so*}", "key", json_object_get(series, "key"), "node",
                     json_object_get(series, "node"), "object", json_object_get(series, "object"),
                     "name", json_object_get(series, "name"), "peak", json_real(peak), "mean",
                     json_real(count ? sum / count : NAN));
}

/* Line 0 is the lowest. It has a mark for a rate of zero, and none for what was not measured. */
static json_t *draw_line(const double *columns, size_t count, double top, int line, int height)
{
    static const char *const blocks[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const plain[] = {"_", ".", ",", "-", "=", "+", "*", "#"};
    const char *const *marks = strcmp(nl_langinfo(CODESET), "UTF-8") ? plain : blocks;
    char text[LINE_SIZE], *end = text;

    for (size_t column = 0; column < count; column++) {
        double share = top > 0 ? columns[column] / top : 0;
        double level = round(share * (height * LEVELS - 1)) - line * LEVELS;

        if (isnan(columns[column]) || level < 0)
            end = stpcpy(end, " ");
        else
            end = stpcpy(end, marks[(int)fmin(level, LEVELS - 1)]);
    }
    return json_string(text);
}

static const char *clock_text(char text[16], double time)
{
    int64_t milliseconds = llround(fmin(fmax(time, 0), UINT32_MAX) * 1000);
    time_t whole = milliseconds / 1000;
    size_t length = strftime(text, 16, "%T", localtime_r(&whole, &(struct tm){0}));

    snprintf(text + length, 16 - length, ".%03d", (int)(milliseconds % 1000));
    return text;
}

/* The highest peak of that object's series on any node, so that the nodes can be compared. */
static json_t *shared_peaks(const json_t *summaries)
{
    json_t *peaks = json_object(), *row;
    size_t index;

    json_array_foreach(summaries, index, row) {
        const char *key = pmc_member_text(row, "key");

        if (pmc_member_number(row, "peak") > pmc_member_number(peaks, key))
            json_object_set(peaks, key, json_object_get(row, "peak"));
    }
    return peaks;
}

/* A new row for a line above a series' own. Its cells are spaces, or they would be dashes. */
static json_t *blank_labels(const json_t *row)
{
    return json_pack("{ss* ss ss ss ss}", "node", json_object_get(row, "node") ? " " : NULL,
                     "object", " ", "name", " ", "peak", " ", "mean", " ");
}

void pmc_chart_print(FILE *out, const json_t *series, size_t width)
{
    struct time_axis axis = fit_axis(series, width);
    int height = PMC_MIN(PMC_MAX(ALL_HEIGHTS / PMC_MAX(json_array_size(series), 1), 1), MAX_HEIGHT);
    json_t *summaries = json_array(), *rows = json_array(), *peaks, *row;
    char heading[MAX_COLUMNS + 1], first[16], last[16];
    double columns[MAX_COLUMNS];
    size_t index;

    json_array_foreach(series, index, row)
        json_array_append_new(summaries, summarize(row));
    peaks = shared_peaks(summaries);
    json_array_foreach(summaries, index, row) {
        double top = pmc_member_number(peaks, pmc_member_text(row, "key"));

        fill_columns(&axis, json_array_get(series, index), columns);
        for (int line = height - 1; line >= 0; line--) {
            json_t *labels = line ? blank_labels(row) : json_incref(row);

            json_object_set_new(labels, "chart",
                                draw_line(columns, axis.columns, top, line, height));
            json_array_append_new(rows, labels);
        }
    }

    clock_text(first, axis.start);
    snprintf(heading, sizeof heading, "%s%*s", first, (int)(axis.columns - strlen(first)),
             clock_text(last, axis.end));
    pmc_table_print(out,
                    (struct pmc_column[]){TEXT("NODE", "node"),
                                          TEXT("OBJECT", "object"),
                                          TEXT("SERIES", "name"),
                                          COLUMN("PEAK", "peak", RATE),
                                          COLUMN("MEAN", "mean", RATE),
                                          TEXT(heading, "chart"),
                                          {0}},
                    rows);
    json_decref(peaks);
    json_decref(summaries);
    json_decref(rows);
}

/* In whole milliseconds, so that the same tick on two nodes is the same time. */
static double time_at(const json_t *series, size_t index)
{
    return index < samples_of(series) ? round(number_at(series, "times", index) * 1000) : INFINITY;
}

void pmc_chart_print_csv(FILE *out, const json_t *series)
{
    size_t *next = calloc(json_array_size(series) + 1, sizeof *next), index;
    json_t *each;

    fputs("time", out);
    json_array_foreach(series, index, each) {
        const char *node = pmc_member_text(each, "node");
        json_t *heading =
            json_sprintf("%s%s%s", node ?: "", node ? " " : "", pmc_member_text(each, "key"));

        fputc(',', out);
        pmc_print_cell(out, ",", json_string_value(heading));
        json_decref(heading);
    }
    fputc('\n', out);
    while (next && !ferror(out)) {
        double time = INFINITY;

        json_array_foreach(series, index, each)
            time = fmin(time, time_at(each, next[index]));
        if (isinf(time))
            break;
        fprintf(out, "%.3f", time / 1000);
        json_array_foreach(series, index, each) {
            double value = NAN;

            if (time_at(each, next[index]) == time)
                value = value_at(each, next[index]++);
            fputc(',', out);
            if (!isnan(value))
                fprintf(out, "%.15g", value);
        }
        fputc('\n', out);
    }
    free(next);
}
