#include "text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "pmc/duration.h"
#include "pmc/text.h"

enum { LINE_MARGIN = 96 }; /* a suffix, punctuation, an `le` label and a value */

static char *put_label(char *at, const char *name, const char *value)
{
    at = stpcpy(stpcpy(at, name), "=\"");
    for (; *value; value++) {
        if (*value == '"' || *value == '\\' || *value == '\n')
            *at++ = '\\';
        *at++ = *value == '\n' ? 'n' : *value;
    }
    return mempcpy(at, "\",", 2);
}

/* Writes a line's name and labels, each label with a comma after it, and moves `at` past them. */
static inline __attribute__((always_inline)) struct pmc_series
open_line(struct pmc_scrape *scrape, const struct pmc_family *family, const char *suffix,
          struct pmc_labels *outer, struct pmc_labels *inner)
{
    struct pmc_series line = pmc_series_open(scrape, family, outer, inner, LINE_MARGIN);

    if (!line.at)
        return line;
    line.at = mempcpy(line.at, family->name, line.buffer->name_length);
    line.at = mempcpy(line.at, suffix, strlen(suffix));
    *line.at++ = '{';
    line.at = pmc_series_put_labels(&line, line.at);
    return line;
}

/* Turns the last comma into a brace, or takes back the brace of a series with no labels. */
static char *close_labels(char *at)
{
    if (at[-1] == '{')
        at--;
    else
        at[-1] = '}';
    *at++ = ' ';
    return at;
}

static void close_line(const struct pmc_series *series, char *at)
{
    *at++ = '\n';
    pmc_series_close(series, at);
}

/* The shortest of the two precisions that reads back as the same number. */
static char *put_real(char *at, double value)
{
    int length;

    if (value >= 0 && value < 0x1p53 && value == floor(value))
        return pmc_put_decimal(at, (uint64_t)value);
    if (isnan(value))
        return stpcpy(at, "NaN");
    if (isinf(value))
        return stpcpy(at, value > 0 ? "+Inf" : "-Inf");
    length = sprintf(at, "%.15g", value);
    if (strtod(at, NULL) != value)
        length = sprintf(at, "%.17g", value);
    return at + length;
}

static void add_count(struct pmc_scrape *scrape, const struct pmc_family *family,
                      struct pmc_labels *outer, struct pmc_labels *inner, uint64_t count)
{
    struct pmc_series line = open_line(scrape, family, "", outer, inner);

    if (line.at)
        close_line(&line, pmc_put_decimal(close_labels(line.at), count));
}

/* Makes room once, and copies each line's name and outer labels from the first line in one piece.
 */
static void add_counts(struct pmc_scrape *scrape, const struct pmc_family *family,
                       struct pmc_labels *outer, const struct pmc_count *series, size_t length)
{
    struct pmc_writer *writer = (struct pmc_writer *)scrape;
    struct pmc_rendered object = pmc_labels_rendered(writer, scrape->object_labels);
    size_t start_length = strlen(family->name) + 1 + pmc_labels_rendered(writer, outer).length;
    size_t size = length * (start_length + object.length + LINE_MARGIN);
    struct pmc_series lines;
    char *at;

    for (size_t i = 0; i < length; i++)
        size += pmc_labels_rendered(writer, series[i].inner).length;
    lines = pmc_series_open(scrape, family, outer, NULL, size);
    if (!lines.at || !length)
        return;
    at = stpcpy(stpcpy(lines.at, family->name), "{");
    at = pmc_rendered_put(at, lines.outer);
    for (size_t i = 0; i < length; i++) {
        if (i > 0)
            at = mempcpy(at, lines.at, start_length);
        at = pmc_rendered_put(at, pmc_labels_rendered(writer, series[i].inner));
        at = close_labels(pmc_rendered_put(at, object));
        at = pmc_put_decimal(at, series[i].count);
        *at++ = '\n';
    }
    pmc_series_close(&lines, at);
}

static void add_seconds(struct pmc_scrape *scrape, const struct pmc_family *family,
                        struct pmc_labels *outer, struct pmc_labels *inner, uint64_t nanoseconds)
{
    struct pmc_series line = open_line(scrape, family, "", outer, inner);
    char *point, *end;

    if (!line.at)
        return;
    /* Adding a second pads the fraction with zeros, and its leading 1 makes room for the point. */
    point = pmc_put_decimal(close_labels(line.at), nanoseconds / PMC_SECOND);
    end = pmc_put_decimal(point, nanoseconds % PMC_SECOND + PMC_SECOND);
    *point = '.';
    close_line(&line, end);
}

static void add_real(struct pmc_scrape *scrape, const struct pmc_family *family,
                     struct pmc_labels *outer, struct pmc_labels *inner, double value)
{
    struct pmc_series line = open_line(scrape, family, "", outer, inner);

    if (line.at)
        close_line(&line, put_real(close_labels(line.at), value));
}

/*
 * In OpenMetrics's canonical form, which is also what Prometheus makes of a bound in protobuf:
 * 1.0 for a whole number, and 1.048576e+06 from a million up.
 */
static char *put_bound(char *at, double bound)
{
    char *number = stpcpy(at, "le=\"");
    size_t digits = put_real(number, bound) - number;

    at = number + digits;
    if (bound != floor(bound) || bound >= 0x1p53)
        return stpcpy(at, "\",");
    if (bound < 1e6)
        return stpcpy(at, ".0\",");
    while (number[digits - 1] == '0')
        digits--;
    return number + sprintf(number, "%.*e\",", (int)digits - 1, bound);
}

static void put_histogram(struct pmc_scrape *scrape, const struct pmc_family *family,
                          struct pmc_labels *outer, struct pmc_labels *inner,
                          const struct pmc_histogram *histogram)
{
    struct pmc_series line;
    uint64_t count = 0;

    for (size_t i = 0; i <= histogram->buckets; i++) {
        count += histogram->counts[i];
        line = open_line(scrape, family, "_bucket", outer, inner);
        if (!line.at)
            return;
        line.at = put_bound(line.at, i < histogram->buckets ? histogram->bounds[i] : INFINITY);
        close_line(&line, pmc_put_decimal(close_labels(line.at), count));
    }
    line = open_line(scrape, family, "_sum", outer, inner);
    if (line.at)
        close_line(&line, put_real(close_labels(line.at), histogram->sum));
    line = open_line(scrape, family, "_count", outer, inner);
    if (line.at)
        close_line(&line, pmc_put_decimal(close_labels(line.at), count));
}

static void add_histogram(struct pmc_scrape *scrape, const struct pmc_family *family,
                          struct pmc_labels *labels, const struct pmc_histogram *histogram)
{
    put_histogram(scrape, family, labels, NULL, histogram);
}

static void add_native_histogram(struct pmc_scrape *scrape, const struct pmc_family *family,
                                 struct pmc_labels *outer, struct pmc_labels *inner,
                                 const struct pmc_native_histogram *native)
{
    uint64_t counts[PMC_CLASSIC_BUCKETS + 1];
    const struct pmc_histogram classic = pmc_classic_histogram(native, counts);

    put_histogram(scrape, family, outer, inner, &classic);
}

static char *put_head(char *at, const struct pmc_family_buffer *buffer, size_t name_length,
                      const char *untyped)
{
    const char *const types[] = {[PMC_COUNTER] = " counter\n",
                                 [PMC_GAUGE] = " gauge\n",
                                 [PMC_UNTYPED] = untyped,
                                 [PMC_HISTOGRAM] = " histogram\n"};
    const struct pmc_family *family = buffer->family;

    at = mempcpy(stpcpy(at, "# HELP "), family->name, name_length);
    at = mempcpy(stpcpy(at, " "), family->help, buffer->help_length);
    at = mempcpy(stpcpy(at, "\n# TYPE "), family->name, name_length);
    return stpcpy(at, types[family->type]);
}

static char *put_text_head(char *at, const struct pmc_family_buffer *buffer)
{
    return put_head(at, buffer, buffer->name_length, " untyped\n");
}

static char *put_openmetrics_head(char *at, const struct pmc_family_buffer *buffer)
{
    size_t suffix = buffer->family->type == PMC_COUNTER ? strlen("_total") : 0;

    return put_head(at, buffer, buffer->name_length - suffix, " unknown\n");
}

#define TEXT_SERIES                                                                                \
    .syntax = PMC_LABELS_TEXT, .put_label = put_label,                                             \
    .scrape = {.count = add_count,                                                                 \
               .counts = add_counts,                                                               \
               .seconds = add_seconds,                                                             \
               .real = add_real,                                                                   \
               .histogram = add_histogram,                                                         \
               .native_histogram = add_native_histogram}

const struct pmc_encoder pmc_text_encoder = {
    TEXT_SERIES,
    .content_type = "text/plain; version=0.0.4; charset=utf-8",
    .put_head = put_text_head,
    .ending = "",
};

const struct pmc_encoder pmc_openmetrics_encoder = {
    TEXT_SERIES,
    .content_type = "application/openmetrics-text; version=1.0.0; charset=utf-8",
    .put_head = put_openmetrics_head,
    .ending = "# EOF\n",
};
