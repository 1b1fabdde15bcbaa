/* From counts to the rates of periods, and from those to the ring, the histograms and the peaks. */
#include <math.h>
#include <stdlib.h>

#include "layout.h"

/* To wake a thread and put it back to sleep. */
#define WAKING (10 * PMC_MICROSECOND)

static int64_t periods_in(int64_t time, int64_t period)
{
    return (time + period - 1) / period;
}

static int64_t room_for(const struct pmc_history_plan *plan)
{
    return periods_in(plan->history ? plan->history : PMC_DEFAULT_HISTORY, plan->period);
}

bool pmc_history_plan(struct pmc_object *object, const struct pmc_history_plan *plan,
                      struct pmc_error *error)
{
    if (!plan->period)
        return !plan->history || pmc_fail_field(error, "history", "there are no samples to keep",
                                                "add a period, such as \"period\": \"100ms\"");
    if (plan->history && plan->history < plan->period) {
        pmc_error_set(error, PMC_INVALID, NULL, "%s would not hold one sample",
                      PMC_DURATION(plan->history));
        pmc_error_hint(error, "give the period, %s, or more", PMC_DURATION(plan->period));
        return pmc_fail_within(error, "history");
    }

    /* A hundred years of many registers must not wrap around to something small. */
    __uint128_t each = sizeof(struct pmc_history_series) + sizeof(struct pmc_history_tally) +
                       (PMC_PEAKS + room_for(plan)) * sizeof(double);
    object->needs.history_bytes = PMC_MIN(each * plan->series, SIZE_MAX / 4);
    object->needs.sampling =
        (size_t)ceil((double)(plan->cost + WAKING) / (double)plan->period * 1e6);
    /* The peaks, and the gap. */
    object->needs.series += (plan->rate_family ? (PMC_NATIVE_SERIES + 1) * plan->series : 0) + 1;
    return true;
}

struct pmc_history *pmc_history_new(const struct pmc_history_plan *plan, struct pmc_error *error)
{
    struct pmc_history *history =
        calloc(1, sizeof *history + plan->series * sizeof *history->tallies);
    int64_t window = periods_in(plan->window ? plan->window : PMC_MINUTE, plan->period);

    if (!history) {
        pmc_fail_memory(error);
        return NULL;
    }
    *history = (struct pmc_history){
        .rate_family = plan->rate_family,
        .peak_family = plan->peak_family,
        .period = plan->period,
        .room = room_for(plan),
        .window = window,
        .span = periods_in(window, PMC_WINDOW_SPANS),
        .count = plan->series,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .series = calloc(plan->series + 1, sizeof *history->series),
        .peaks = calloc(PMC_PEAKS * plan->series + 1, sizeof(double)),
        /* Its pages are touched, and so take memory, only as it fills. */
        .ring = calloc(room_for(plan) * plan->series + 1, sizeof(double)),
    };
    if (history->series && history->peaks && history->ring)
        return history;
    pmc_history_free(history);
    pmc_fail_memory(error);
    return NULL;
}

void pmc_history_free(struct pmc_history *history)
{
    if (!history)
        return;
    for (size_t i = 0; history->series && i < history->count; i++)
        json_decref(history->series[i].name);
    pthread_mutex_destroy(&history->lock);
    free(history->series);
    free(history->peaks);
    free(history->ring);
    free(history);
}

void pmc_history_name(struct pmc_history *history, size_t series, json_t *name,
                      struct pmc_labels *outer, struct pmc_labels *inner)
{
    history->series[series].name = name;
    history->series[series].outer = outer;
    history->series[series].inner = inner;
}

/* Makes null of the periods after one, up to another. */
static void erase(struct pmc_history *history, int64_t after, int64_t last)
{
    for (int64_t number = PMC_MAX(after, last - history->room) + 1; number <= last; number++) {
        double *row = pmc_history_row(history, number);

        for (size_t i = 0; i < history->count; i++)
            row[i] = NAN;
    }
}

static void advance(struct pmc_history *history, int64_t number)
{
    erase(history, history->newest, number);
    history->newest = PMC_MAX(history->newest, number);
}

static void raise_peak(struct pmc_history *history, size_t index, int64_t number, double rate)
{
    int64_t span = number / history->span;
    size_t slot = span % PMC_PEAKS;
    double *peaks = pmc_history_peaks(history, slot);

    if (history->spans[slot] != span) {
        history->spans[slot] = span;
        for (size_t i = 0; i < history->count; i++)
            peaks[i] = NAN;
    }
    if (isnan(peaks[index]) || peaks[index] < rate)
        peaks[index] = rate;
}

/* A period comes here twice if counting stopped and started within it. */
static void record(struct pmc_history *history, size_t index, int64_t number, double count)
{
    struct pmc_history_tally *tally = &history->tallies[index];
    double rate = count * ((double)PMC_SECOND / (double)history->period);
    double *kept = &pmc_history_row(history, number)[index];

    if (isnan(rate))
        return;
    *kept = isnan(*kept) ? rate : *kept + rate;
    if (!history->rate_family)
        return;
    tally->rates[tally->waiting++] = rate;
    if (tally->waiting == PMC_COUNT(tally->rates))
        pmc_history_update_histogram(history, index);
    raise_peak(history, index, number, *kept);
}

/* Whether the wall clock has been set since the last call. If back, the future is forgotten. */
static bool follow_clock(struct pmc_history *history, struct pmc_moment now)
{
    int64_t step = now.wall - now.monotonic - history->offset, number = now.wall / history->period;

    history->offset += step;
    if (llabs(step) <= PMC_MAX(history->period / 100, PMC_MILLISECOND))
        return false;
    if (step < 0 && history->newest > number) {
        erase(history, number, history->newest);
        history->first = PMC_MIN(pmc_history_oldest(history), number + 1);
        history->newest = number;
    }
    return true;
}

static void begin_series(struct pmc_history *history, int64_t wall, double open)
{
    for (size_t i = 0; i < history->count; i++) {
        history->tallies[i].read_at = wall;
        history->tallies[i].open = open;
    }
}

void pmc_history_start(struct pmc_history *history, struct pmc_moment now)
{
    pthread_mutex_lock(&history->lock);
    follow_clock(history, now);
    if (!history->first) {
        history->newest = now.wall / history->period;
        history->first = history->newest + 1;
    }
    begin_series(history, now.wall, 0);
    history->running = true;
    pthread_mutex_unlock(&history->lock);
}

/*
 * A read comes a little after its tick. The part of its count that belongs to that delay, going by
 * time, is left for the next period: so a steady rate stays steady, and the periods add up to the
 * total. A read that is half a period late, or follows none, says too little about its tick.
 */
static void add(struct pmc_history *history, size_t index, int64_t wall, double count)
{
    struct pmc_history_tally *tally = &history->tallies[index];
    int64_t number = wall / history->period, delay = wall % history->period;
    int64_t ticks = number - tally->read_at / history->period;

    if (ticks <= 0) {
        tally->open += count;
    } else if (delay > history->period / 2) {
        tally->open = NAN;
    } else {
        double beyond = count * ((double)delay / (double)(wall - tally->read_at));

        if (ticks == 1)
            record(history, index, number, tally->open + (count - beyond));
        tally->open = beyond;
    }
    tally->read_at = PMC_MAX(tally->read_at, wall);
}

void pmc_history_add(struct pmc_history *history, struct pmc_moment now, const double *counts)
{
    pthread_mutex_lock(&history->lock);
    if (history->running) {
        if (follow_clock(history, now))
            begin_series(history, now.wall, NAN);
        advance(history, now.wall / history->period);
        for (size_t i = 0; i < history->count; i++)
            if (!isnan(counts[i]))
                add(history, i, now.wall, counts[i]);
        history->added_at = now.wall;
    }
    pthread_mutex_unlock(&history->lock);
}

void pmc_history_stop(struct pmc_history *history)
{
    pthread_mutex_lock(&history->lock);
    int64_t number = history->added_at / history->period + 1;

    for (size_t i = 0; history->running && i < history->count; i++) {
        if (history->tallies[i].read_at == history->added_at) {
            advance(history, number);
            record(history, i, number, history->tallies[i].open);
        }
    }
    history->running = false;
    pthread_mutex_unlock(&history->lock);
}

void pmc_history_stop_at_tick(struct pmc_history *history)
{
    pthread_mutex_lock(&history->lock);
    int64_t number = history->added_at / history->period;

    for (size_t i = 0; history->running && i < history->count; i++)
        if (history->tallies[i].read_at == history->added_at &&
            !isnan(pmc_history_row(history, number)[i]))
            record(history, i, number, history->tallies[i].open);
    history->running = false;
    pthread_mutex_unlock(&history->lock);
}
