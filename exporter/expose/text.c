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

/* Writes a line's name and labels, each label with a comma after it. NULL if memory ran out. */
static char *open_line(struct pmc_series *series, struct pmc_scrape *scrape,
                       const struct pmc_family *family, const char *suffix,
                       struct pmc_labels *outer, struct pmc_labels *inner)
{
    char *at = pmc_series_open(series, scrape, family, outer, inner, LINE_MARGIN);

    if (!at)
        return NULL;
    at = mempcpy(at, family->name, series->buffer->name_length);
    if (suffix)
        at = stpcpy(at, suffix);
    *at++ = '{';
    return pmc_series_put_labels(series, at);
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
    if (!isfinite(value))
        return stpcpy(at, isnan(value) ? "NaN" : value > 0 ? "+Inf" : "-Inf");
    length = sprintf(at, "%.15g", value);
    return at + (strtod(at, NULL) == value ? length : sprintf(at, "%.17g", value));
}

static void add_count(struct pmc_scrape *scrape, const struct pmc_family *family,
                      struct pmc_labels *outer, struct pmc_labels *inner, uint64_t count)
{
    struct pmc_series series;
    char *at = open_line(&series, scrape, family, NULL, outer, inner);

    if (at)
        close_line(&series, pmc_put_decimal(close_labels(at), count));
}

static void add_seconds(struct pmc_scrape *scrape, const struct pmc_family *family,
                        struct pmc_labels *outer, struct pmc_labels *inner, uint64_t nanoseconds)
{
    struct pmc_series series;
    char *at = open_line(&series, scrape, family, NULL, outer, inner), *point;

    if (!at)
        return;
    /* Adding a second pads the fraction with zeros, and its leading 1 makes room for the point. */
    point = pmc_put_decimal(close_labels(at), nanoseconds / PMC_SECOND);
    at = pmc_put_decimal(point, nanoseconds % PMC_SECOND + PMC_SECOND);
    *point = '.';
    close_line(&series, at);
}

static void add_real(struct pmc_scrape *scrape, const struct pmc_family *family,
                     struct pmc_labels *outer, struct pmc_labels *inner, double value)
{
    struct pmc_series series;
    char *at = open_line(&series, scrape, family, NULL, outer, inner);

    if (at)
        close_line(&series, put_real(close_labels(at), value));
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
    struct pmc_series series;
    uint64_t count = 0;
    char *at;

    for (size_t i = 0; i <= histogram->buckets; i++) {
        count += histogram->counts[i];
        if (!(at = open_line(&series, scrape, family, "_bucket", outer, inner)))
            return;
        at = put_bound(at, i < histogram->buckets ? histogram->bounds[i] : INFINITY);
        close_line(&series, pmc_put_decimal(close_labels(at), count));
    }
    if ((at = open_line(&series, scrape, family, "_sum", outer, inner)))
        close_line(&series, put_real(close_labels(at), histogram->sum));
    if ((at = open_line(&series, scrape, family, "_count", outer, inner)))
        close_line(&series, pmc_put_decimal(close_labels(at), count));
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

static char *put_head(char *at, const struct pmc_family *family, size_t name_length,
                      const char *untyped)
{
    const char *const types[] = {[PMC_COUNTER] = " counter\n",
                                 [PMC_GAUGE] = " gauge\n",
                                 [PMC_UNTYPED] = untyped,
                                 [PMC_HISTOGRAM] = " histogram\n"};

    at = mempcpy(stpcpy(at, "# HELP "), family->name, name_length);
    at = stpcpy(stpcpy(at, " "), family->help);
    at = mempcpy(stpcpy(at, "\n# TYPE "), family->name, name_length);
    return stpcpy(at, types[family->type]);
}

static char *put_text_head(char *at, const struct pmc_family_buffer *buffer)
{
    return put_head(at, buffer->family, buffer->name_length, " untyped\n");
}

static char *put_openmetrics_head(char *at, const struct pmc_family_buffer *buffer)
{
    size_t suffix = buffer->family->type == PMC_COUNTER ? strlen("_total") : 0;

    return put_head(at, buffer->family, buffer->name_length - suffix, " unknown\n");
}

#define TEXT_SERIES                                                                                \
    .syntax = PMC_LABELS_TEXT, .put_label = put_label,                                             \
    .scrape = {.count = add_count,                                                                 \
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
