/* A history from the inside. */
#pragma once

#include <pthread.h>

#include "pmc/history.h"

/* A window is cut into at most so many spans, each with its own peak. A few more are kept. */
enum { PMC_WINDOW_SPANS = 60, PMC_PEAKS = 64 };

struct pmc_history_series {
    json_t *name;
    struct pmc_labels *outer, *inner;

    int64_t read_at; /* on the wall clock */
    double open;     /* counted by then in the period under way; NAN if that will be null */
    double peaks[PMC_PEAKS];
    bool measured; /* the histogram holds something */
    struct pmc_native_histogram histogram;
};

struct pmc_history {
    /* Constant. */
    const struct pmc_family *rate_family, *peak_family;
    int64_t period;
    int64_t room, window, span; /* in periods */
    size_t count;

    pthread_mutex_t lock;
    bool running;
    int64_t offset;           /* of the wall clock from the monotonic one */
    int64_t added_at;         /* on the wall clock */
    int64_t first, newest;    /* the periods that were ever in the ring; both 0 before the start */
    double *ring;             /* a row of rates for each period */
    int64_t spans[PMC_PEAKS]; /* the number of the span that each peak is of */
    struct pmc_history_series series[];
};

static inline double *pmc_history_row(const struct pmc_history *history, int64_t number)
{
    return history->ring + number % history->room * history->count;
}

/* The first period that the ring still holds. */
static inline int64_t pmc_history_oldest(const struct pmc_history *history)
{
    return PMC_MAX(history->first, history->newest - history->room + 1);
}
