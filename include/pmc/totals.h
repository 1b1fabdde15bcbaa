/*
 * Tables of totals: what one feed has counted for one target. A table has a row for each CPU, or
 * just one. Rows outlive whatever feeds them, and their totals never fall. They have no lock.
 */
#pragma once

#include "pmc/duration.h"
#include "pmc/series.h"

enum { PMC_MAX_EVENTS = 320 };

/* The kernel gives the next set its turn at each tick, and ticks are at most this far apart. */
#define PMC_LONGEST_TURN (10 * PMC_MILLISECOND)

/* What happened since the last read. Only the row's own columns are ever touched. */
struct pmc_delta {
    uint64_t enabled; /* nanoseconds for which counting was wanted */
    uint64_t running; /* and those of them spent on the PMU */
    uint64_t unseen;  /* and those of them whose counts are missing all the same */
    uint64_t lost;    /* the records that a filter missed */
    uint64_t values[PMC_MAX_EVENTS];
};

void pmc_delta_clear(struct pmc_delta *delta, size_t columns);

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
    struct pmc_cursor *cursors;       /* a counter's: one, one for each thread, or none */
    uint64_t ran, waited;             /* in the window that is being scaled */
    uint64_t waiting;                 /* since the last turn on the PMU */
    uint64_t lost;
    size_t count;
    struct pmc_total enabled, running;
    struct pmc_event_totals events[];
};

/* A row that is in no table, for the caller to free(). */
struct pmc_totals *pmc_totals_new(size_t columns, int cpu);
/* Adds what was read. The set may have to wait a `round` for its turn on the PMU. */
void pmc_totals_add(struct pmc_totals *row, const struct pmc_delta *delta, uint64_t round);
/* Has what comes next scaled by its own times alone, however short it is. */
void pmc_totals_end_window(struct pmc_totals *row);
void pmc_totals_reset(struct pmc_totals *row);

/* A new JSON value, and the way back from it. A value that does not fit changes nothing. */
json_t *pmc_totals_to_json(const struct pmc_totals *row);
bool pmc_totals_from_json(struct pmc_totals *row, json_t *saved);

static inline __uint128_t pmc_total_since(const struct pmc_total *total, bool reset)
{
    return total->now - (reset ? total->base : 0);
}

/* The rows that one series adds up: a CPU's, a socket's, or all. */
struct pmc_scope {
    struct pmc_scope *next; /* by rising id */
    uint64_t id;
    struct pmc_totals *rows;
    struct pmc_labels *labels; /* the owner's to set; freed with the table */
};

/* Starts zeroed. */
struct pmc_table {
    struct pmc_totals *rows;
    struct pmc_scope *scopes;
};

#define pmc_rows_foreach(row, table)                                                               \
    for (struct pmc_totals * (row) = (table)->rows; (row); (row) = (row)->next)
#define pmc_scopes_foreach(scope, table)                                                           \
    for (struct pmc_scope * (scope) = (table)->scopes; (scope); (scope) = (scope)->next)

/* The row of this CPU and scope, which is made if need be. NULL without memory. */
struct pmc_totals *pmc_table_row(struct pmc_table *table, size_t columns, int cpu, uint64_t scope);
void pmc_table_clear(struct pmc_table *table);

/* The times of some rows together, and whether they have a value to show. Starts zeroed. */
struct pmc_coverage {
    __uint128_t enabled, running;
    bool measured;
    enum pmc_error_kind fault;
};

enum pmc_span {
    PMC_SERIES,      /* all time, and only while it is current */
    PMC_SINCE_RESET, /* a reading: it keeps what it measured before a passing fault */
    PMC_SINCE_START, /* a reading that ignores resets */
};

static inline void pmc_coverage_add(struct pmc_coverage *coverage, const struct pmc_totals *row,
                                    enum pmc_span span)
{
    __uint128_t enabled = pmc_total_since(&row->enabled, span == PMC_SINCE_RESET);
    __uint128_t running = pmc_total_since(&row->running, span == PMC_SINCE_RESET);
    bool outlasts_fault = span != PMC_SERIES && row->fault != PMC_PERMISSION;

    coverage->enabled += enabled;
    coverage->running += running;
    if (running && (!row->fault || outlasts_fault))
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
