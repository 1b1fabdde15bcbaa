/* A history from the inside. */
#pragma once

#include <pthread.h>

#include "pmc/history.h"

/* A window is cut into at most so many spans, each with its own peak. A few more are kept. */
enum { PMC_WINDOW_SPANS = 60, PMC_PEAKS = 64 };

struct pmc_history_series {
    json_t *name;
    struct pmc_labels *outer, *inner;
    bool measured; /* the histogram holds something */
    struct pmc_native_histogram histogram;
};

/*
 * What each sample touches of a series. A sample finds the caches cold, and each histogram has a
 * page to itself, so rates wait here to join it a few at a time.
 */
struct pmc_history_tally {
    int64_t read_at; /* on the wall clock */
    double open;     /* counted by then in the period under way; NAN if that will be null */
    size_t waiting;
    double rates[13];
};

struct pmc_history {
    /* Constant. */
    const struct pmc_family *rate_family, *peak_family;
    int64_t period;
    int64_t room, window, span; /* in periods */
    size_t count;
    struct pmc_history_series *series;

    pthread_mutex_t lock; /* covers the rest, and the histograms */
    bool running;
    int64_t offset;           /* of the wall clock from the monotonic one */
    int64_t added_at;         /* on the wall clock */
    int64_t first, newest;    /* the periods that were ever in the ring; both 0 before the start */
    double *ring;             /* a row of rates for each period */
    double *peaks;            /* a row for each of `spans` */
    int64_t spans[PMC_PEAKS]; /* their numbers */
    struct pmc_history_tally tallies[];
};

/* Adds the rates that are waiting to a series' histogram. Locked. */
static inline void pmc_history_update_histogram(struct pmc_history *history, size_t index)
{
    struct pmc_history_tally *tally = &history->tallies[index];
    struct pmc_history_series *series = &history->series[index];

    for (size_t i = 0; i < tally->waiting; i++)
        pmc_native_histogram_add(&series->histogram, tally->rates[i]);
    series->measured |= tally->waiting > 0;
    tally->waiting = 0;
}

static inline double *pmc_history_peaks(const struct pmc_history *history, size_t slot)
{
    return history->peaks + slot * history->count;
}

static inline double *pmc_history_row(const struct pmc_history *history, int64_t number)
{
    return history->ring + number % history->room * history->count;
}

/* The first period that the ring still holds. */
static inline int64_t pmc_history_oldest(const struct pmc_history *history)
{
    return PMC_MAX(history->first, history->newest - history->room + 1);
}

static inline bool pmc_history_holds(const struct pmc_history *history, int64_t number)
{
    return number >= pmc_history_oldest(history) && number <= history->newest;
}
