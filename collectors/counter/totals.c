#include "pmc/totals.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void pmc_delta_clear(struct pmc_delta *delta, size_t columns)
{
    memset(delta, 0, offsetof(struct pmc_delta, values) + columns * sizeof *delta->values);
}

struct pmc_totals *pmc_totals_new(size_t columns, int cpu)
{
    struct pmc_totals *row = calloc(1, sizeof *row + columns * sizeof *row->events);

    if (!row)
        return NULL;
    row->cpu = cpu;
    row->count = columns;
    return row;
}

static __uint128_t estimate(const struct pmc_event_totals *event, double extra)
{
    __uint128_t raw = event->raw.now - event->raw_before;

    return event->scaled_before + raw + (extra > 0 ? (__uint128_t)rint((double)raw * extra) : 0);
}

static void start_window(struct pmc_totals *row)
{
    double extra = row->ran ? (double)row->waited / (double)row->ran : 0;

    for (struct pmc_event_totals *event = row->events; event < row->events + row->count; event++) {
        event->scaled_before = estimate(event, extra);
        event->raw_before = event->raw.now;
    }
    row->ran = row->waited = 0;
}

/*
 * Counts are scaled window by window, each by its own times, since a scaled lifetime total can
 * fall. A window is the time between two reads, or between more if it holds less than a turn on the
 * PMU: a few microseconds in the scheduler must not stand for milliseconds of work. While it grows
 * its estimate may shrink, and then the total waits.
 */
void pmc_totals_add(struct pmc_totals *row, const struct pmc_delta *delta, uint64_t round)
{
    row->enabled.now += delta->enabled;
    row->running.now += delta->running - PMC_MIN(delta->unseen, delta->running);
    row->lost += delta->lost;
    row->waiting += delta->enabled - delta->running;

    if (delta->running) {
        if (row->ran >= PMC_LONGEST_TURN)
            start_window(row);
        if (row->fault == PMC_STARVED)
            row->fault = PMC_NO_ERROR; /* and that wait is never guessed at */
        else
            row->waited += row->waiting;
        row->ran += delta->running;
        row->waiting = 0;
    } else if (row->waiting > PMC_SECOND + round) {
        row->fault = PMC_STARVED;
    }

    uint64_t missed = row->waited + (row->waiting <= round ? row->waiting : 0);
    double extra = missed && row->ran ? (double)missed / (double)row->ran : 0;
    for (size_t i = 0; i < row->count; i++) {
        struct pmc_event_totals *event = &row->events[i];

        if (!event->snapshot) {
            event->raw.now += delta->values[i];
            __uint128_t scaled = estimate(event, extra);
            event->scaled.now = PMC_MAX(event->scaled.now, scaled);
        } else if (delta->running) {
            event->raw.now = event->scaled.now = delta->values[i];
        }
    }
}

void pmc_totals_end_window(struct pmc_totals *row)
{
    start_window(row);
    row->waiting = 0;
    if (row->fault == PMC_STARVED)
        row->fault = PMC_NO_ERROR;
}

void pmc_totals_reset(struct pmc_totals *row)
{
    row->enabled.base = row->enabled.now;
    row->running.base = row->running.now;
    for (struct pmc_event_totals *event = row->events; event < row->events + row->count; event++) {
        event->raw.base = event->snapshot ? 0 : event->raw.now;
        event->scaled.base = event->snapshot ? 0 : event->scaled.now;
    }
}

/* A row is saved as a flat list: the lost records, the two times, then each event's two totals. */
enum { SAVED_TIMES = 2, WORD_DIGITS = 16 };

static struct pmc_total *total_at(struct pmc_totals *row, size_t index)
{
    if (index < SAVED_TIMES)
        return index ? &row->running : &row->enabled;

    struct pmc_event_totals *event = &row->events[(index - SAVED_TIMES) / 2];
    return index % 2 ? &event->scaled : &event->raw;
}

/* jansson's integers end at 2^63. Beyond that, a number is 32 hexadecimal digits. */
static json_t *save_number(__uint128_t number)
{
    if (number <= INT64_MAX)
        return json_integer((json_int_t)number);
    return json_sprintf("%016" PRIx64 "%016" PRIx64, (uint64_t)(number >> 64), (uint64_t)number);
}

static bool restore_number(json_t *saved, __uint128_t *number)
{
    const char *digits = json_string_value(saved);
    char high[WORD_DIGITS + 1] = "";

    *number = json_integer_value(saved);
    if (!digits)
        return json_is_integer(saved) && json_integer_value(saved) >= 0;
    if (strspn(digits, "0123456789abcdef") != 2 * WORD_DIGITS)
        return false;
    memcpy(high, digits, WORD_DIGITS);
    *number =
        (__uint128_t)strtoull(high, NULL, 16) << 64 | strtoull(digits + WORD_DIGITS, NULL, 16);
    return true;
}

json_t *pmc_totals_to_json(const struct pmc_totals *row)
{
    json_t *saved = json_pack("[o]", save_number(row->lost));

    for (size_t i = 0; i < SAVED_TIMES + 2 * row->count; i++) {
        const struct pmc_total *total = total_at((struct pmc_totals *)row, i);

        json_array_append_new(saved, save_number(total->now));
        json_array_append_new(saved, save_number(total->base));
    }
    return saved;
}

bool pmc_totals_from_json(struct pmc_totals *row, json_t *saved)
{
    struct pmc_total totals[SAVED_TIMES + 2 * PMC_MAX_EVENTS];
    size_t count = SAVED_TIMES + 2 * row->count;
    __uint128_t lost;

    if (json_array_size(saved) != 1 + 2 * count || !restore_number(json_array_get(saved, 0), &lost))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!restore_number(json_array_get(saved, 1 + 2 * i), &totals[i].now) ||
            !restore_number(json_array_get(saved, 2 + 2 * i), &totals[i].base) ||
            totals[i].base > totals[i].now)
            return false;

    row->lost = lost;
    for (size_t i = 0; i < count; i++)
        *total_at(row, i) = totals[i];
    for (struct pmc_event_totals *event = row->events; event < row->events + row->count; event++) {
        event->raw_before = event->raw.now;
        event->scaled_before = event->scaled.now;
    }
    return true;
}
