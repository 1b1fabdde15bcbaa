/*
 * A row of the table of totals: what one set has counted for one target on one CPU. A row outlives
 * the kernel's counters that feed it, and its totals never fall. For the loop's thread alone.
 */
#pragma once

#include "pmc/duration.h"

enum { PMC_MAX_EVENTS = 320 };

/* The kernel gives the next set its turn at each tick, and ticks are at most this far apart. */
#define PMC_LONGEST_TURN (10 * PMC_MILLISECOND)

/* What happened since the last read. Only the set's own values are ever touched. */
struct pmc_delta {
    uint64_t enabled; /* nanoseconds for which counting was wanted */
    uint64_t running; /* and those of them spent on the PMU */
    uint64_t unseen;  /* and those of them for which a filter had no records */
    uint64_t lost;    /* the records that it missed */
    uint64_t values[PMC_MAX_EVENTS];
};

/* A number that only grows, and where it stood at the last reset. Energy outgrows 64 bits. */
struct pmc_total {
    __uint128_t now, base;
};

struct pmc_event_totals {
    struct pmc_total raw, scaled;
    __uint128_t raw_before, scaled_before; /* the window that is being scaled */
    bool snapshot;                         /* a gauge: `now` is the last value read */
};

struct pmc_totals {
    struct pmc_totals *next;          /* by rising CPU */
    struct pmc_totals *next_in_scope; /* among the rows that one series adds up */
    int cpu;                          /* -1: wherever the target runs */
    enum pmc_error_kind fault;        /* why nothing is being measured here */
    struct pmc_handle *handles;       /* what feeds it: one, one for each thread, or none */
    /*
     * Only in a sampled set: the row that is really fed, by either thread and under the counters'
     * lock, and whose `base` is the last sample. This one catches up when the loop reads it.
     */
    struct pmc_totals *ahead;
    unsigned news;        /* of reads that the loop has yet to hear about */
    bool lost_lately;     /* records, since the last sample */
    uint64_t ran, waited; /* in the window that is being scaled */
    uint64_t waiting;     /* since the last turn on the PMU */
    uint64_t lost;
    size_t count;
    struct pmc_total enabled, running;
    struct pmc_event_totals events[];
};

/* Adds what was read. The set may have to wait a `round` for its turn on the PMU. */
void pmc_totals_add(struct pmc_totals *row, const struct pmc_delta *delta, uint64_t round);
/* Has what comes next scaled by its own times alone, however short it is. */
void pmc_totals_end_window(struct pmc_totals *row);
void pmc_totals_reset(struct pmc_totals *row);
/* Brings a row's totals up to those of another, and leaves their bases alone. */
void pmc_totals_catch_up(struct pmc_totals *row, const struct pmc_totals *ahead);

/* A new JSON value, and the way back from it. A value that does not fit changes nothing. */
json_t *pmc_totals_to_json(const struct pmc_totals *row);
bool pmc_totals_from_json(struct pmc_totals *row, json_t *saved);

static inline __uint128_t pmc_total_since(const struct pmc_total *total, bool reset)
{
    return total->now - (reset ? total->base : 0);
}

/* The times of some rows together, and whether they have a value to show. Starts zeroed. */
struct pmc_coverage {
    __uint128_t enabled, running;
    bool measured;
    enum pmc_error_kind fault;
};

/*
 * A reading, which counts since the last reset, keeps what it measured before a passing fault: its
 * times tell how much that was. A series would pass it off as current.
 */
static inline void pmc_coverage_add(struct pmc_coverage *coverage, const struct pmc_totals *row,
                                    bool reading)
{
    __uint128_t enabled = pmc_total_since(&row->enabled, reading);
    __uint128_t running = pmc_total_since(&row->running, reading);

    coverage->enabled += enabled;
    coverage->running += running;
    if (running && (!row->fault || (reading && row->fault != PMC_PERMISSION)))
        coverage->measured = true;
    else if (row->fault)
        coverage->fault = row->fault;
    else if (enabled)
        coverage->fault = PMC_STARVED;
}

/* Why there is no value. A target that never ran has one: zero. */
static inline enum pmc_error_kind pmc_coverage_fault(const struct pmc_coverage *coverage)
{
    return coverage->measured ? PMC_NO_ERROR : coverage->fault;
}
