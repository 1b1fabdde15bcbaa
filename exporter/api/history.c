/* An object's samples. They can be millions, so they are written as text and never as a tree. */
#include <math.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>

#include "api.h"
#include "pmc/history.h"
#include "pmc/text.h"

/* In one answer, since the loop does nothing else while it writes them. */
enum { MOST_VALUES = 2000000 };

/* No wall clock is later, and twice this still fits in nanoseconds. */
#define LATEST_SECOND 4e9

/* To the nearest microsecond, which is all that a double holds: a time that we gave is exact. */
static bool parse_time(const char *text, const char *field, int64_t now, int64_t *time,
                       struct pmc_error *error)
{
    char *end;

    if (!text)
        return true;
    double seconds = strtod(text, &end);
    if (end != text && !*end && seconds >= 0 && seconds <= LATEST_SECOND) {
        *time = llround(seconds * 1e6) * PMC_MICROSECOND;
        return true;
    }
    if (pmc_duration_parse(text[0] == '-' ? text + 1 : text, time, error)) {
        *time = PMC_MAX(now - *time, 0);
        return true;
    }
    pmc_error_set(error, PMC_INVALID,
                  "give Unix seconds, such as 1767225600.25, or a duration before now, such as 30s",
                  "\"%.64s\" is not a time", text);
    return pmc_fail_within(error, "%s", field);
}

/* Narrows the extent to the periods that end within the times asked for, both included. */
static bool narrow(struct pmc_history_extent *extent, const struct pmc_query *query, int64_t now,
                   struct pmc_error *error)
{
    int64_t since = 0, until = INT64_MAX;

    if (!parse_time(query->since, "since", now, &since, error) ||
        !parse_time(query->until, "until", now, &until, error))
        return false;
    if (until < since)
        return pmc_fail_field(error, "until", "it lies before since", "swap the two");
    extent->first = PMC_MAX(extent->first, (since + extent->period - 1) / extent->period);
    extent->last = PMC_MAX(PMC_MIN(extent->last, until / extent->period), extent->first - 1);

    int64_t most = MOST_VALUES / (int64_t)(extent->series + 1); /* the times count too */
    if (extent->last - extent->first < most)
        return true;
    pmc_error_set(error, PMC_INVALID, NULL,
                  "%lld samples of %zu series are more than the %d values that one answer holds",
                  (long long)extent->last - extent->first + 1, extent->series, MOST_VALUES);
    pmc_error_hint(error, "ask for %s at a time, with since and until",
                   PMC_DURATION((most - 1) * extent->period));
    return false;
}

/* Writes number / unit, for a unit that is a power of ten. Several times as fast as printf. */
static void put_fraction(FILE *out, uint64_t number, uint64_t unit)
{
    char text[2 * PMC_DECIMAL_SIZE], *point = pmc_put_decimal(text, number / unit), *end = point;

    if (number % unit) {
        /* The unit's leading 1 keeps the fraction's zeros, and then gives way to the point. */
        end = pmc_put_decimal(point, unit + number % unit);
        *point = '.';
    }
    fwrite(text, 1, end - text, out);
}

/* Periods are whole milliseconds, and so are their ends. */
static void put_seconds(FILE *out, int64_t time)
{
    put_fraction(out, time / PMC_MILLISECOND, 1000);
}

/* With seven digits or more. */
static void put_rate(FILE *out, double rate)
{
    uint64_t unit = 1000;

    if (!isfinite(rate)) {
        fputs("null", out);
    } else if (rate == 0 || (rate >= 1e-9 && rate < 1e15)) {
        while (rate > 0 && rate < 1000 && rate * (double)unit < 1e8)
            unit *= 10;
        put_fraction(out, llround(rate * (double)unit), unit);
    } else {
        fprintf(out, "%.9g", rate);
    }
}

static void put_series(FILE *out, json_t *name, const double *rates, size_t count)
{
    fputc('{', out);
    json_dumpf(name, out, JSON_EMBED);
    fputs(", \"values\": [", out);
    for (size_t i = 0; i < count; i++) {
        fputs(i ? "," : "", out);
        put_rate(out, rates[i]);
    }
    fputs("]}", out);
}

static bool put_history(FILE *out, struct pmc_history *history, struct pmc_history_extent extent)
{
    size_t count = extent.last - extent.first + 1, shown = 0;
    double *rates = calloc(count + 1, sizeof *rates);

    if (!rates)
        return false;
    __fsetlocking(out, FSETLOCKING_BYCALLER);
    fputs("{\n  \"period_seconds\": ", out);
    put_seconds(out, extent.period);
    fputs(",\n  \"times\": [", out);
    for (int64_t number = extent.first; number <= extent.last; number++) {
        fputs(number > extent.first ? "," : "", out);
        put_seconds(out, number * extent.period);
    }
    fputs("],\n  \"series\": [", out);
    for (size_t i = 0; i < extent.series; i++) {
        json_t *name = pmc_history_name_of(history, i);

        if (!name)
            continue;
        fputs(shown++ ? ",\n    " : "\n    ", out);
        pmc_history_read(history, i, extent.first, count, rates);
        put_series(out, name, rates, count);
    }
    fputs("\n  ]\n}\n", out);
    free(rates);
    return !ferror(out);
}

static bool refuse(const struct pmc_call *call, struct pmc_error *error)
{
    if (!call->entry->open)
        return pmc_fail(error, PMC_CONFLICT, "its reading says why, under unavailable",
                        "%s is not being measured", call->name);
    return pmc_fail(error, PMC_NOT_FOUND, "arm it with a period, such as \"period\": \"100ms\"",
                    "%s has no period, so it has no history", call->name);
}

bool pmc_get_history(struct pmc_call *call, struct pmc_error *error)
{
    struct pmc_history *history = call->entry->object->history;
    int64_t now = pmc_wall_clock();
    char *text = NULL;
    size_t length;

    if (!history)
        return refuse(call, error);
    struct pmc_history_extent extent = pmc_history_extent(history, now);
    if (!narrow(&extent, &call->query, now, error))
        return false;

    FILE *out = open_memstream(&text, &length);
    if (!out)
        return pmc_fail_memory(error);
    bool written = put_history(out, history, extent);
    if (fclose(out) != 0 || !written) {
        free(text);
        return pmc_fail_memory(error);
    }
    pmc_response_text(call->response, "application/json", text, length);
    return true;
}
