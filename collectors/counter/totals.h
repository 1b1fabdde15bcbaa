/* The totals of one bundle on one CPU. They outlive the counters that feed them, and never fall. */
#pragma once

#include "perf_group.h"
#include "pmc/duration.h"

/* The kernel gives the next set its turn at each tick, and ticks are at most this far apart. */
#define PMC_LONGEST_TURN (10 * PMC_MILLISECOND)

/* A number that only grows, and where it stood at the last reset. */
struct pmc_total {
    uint64_t now, base;
};

struct pmc_totals {
    struct pmc_totals *next;          /* by rising CPU */
    struct pmc_totals *next_in_scope; /* among those that one series adds up */
    int cpu;                          /* -1 for a process, wherever it runs */
    enum pmc_error_kind fault;        /* why nothing is being measured here */
    struct pmc_perf_group *counters;  /* one, one for each thread, or none */
    uint64_t ran, waited;             /* in the window that is being scaled */
    uint64_t waiting;                 /* since the last turn on the PMU */
    uint64_t lost;
    struct pmc_total enabled, running;
    struct pmc_count {
        struct pmc_total raw, scaled;
        uint64_t raw_before, scaled_before; /* that window */
    } counts[];
};

/* Whether some rows together have a value to show. Start with zeroes, and weigh each. */
struct pmc_verdict {
    uint64_t enabled, running;
    bool measured;
    enum pmc_error_kind fault;
};

struct pmc_totals *pmc_totals_new(int cpu, size_t events);
void pmc_totals_free(struct pmc_totals *row);

/* Opens one more counter, stopped. Fails as pmc_perf_group_open does. */
bool pmc_totals_attach(struct pmc_totals *row, const struct pmc_attrs *attrs,
                       struct pmc_perf_target place, size_t *culprit);
/* Closes the counters of one thread, or all for 0, without reading them. */
void pmc_totals_detach(struct pmc_totals *row, pid_t thread);

/* Reads the counters. One that has died is closed. */
enum pmc_outcome pmc_totals_read(struct pmc_totals *row, const struct pmc_attrs *attrs,
                                 struct pmc_delta *delta);
/* Adds what was read to the totals. A set may have to wait a `round` for its turn. */
void pmc_totals_credit(struct pmc_totals *row, size_t events, const struct pmc_delta *delta,
                       uint64_t round);
void pmc_totals_reset(struct pmc_totals *row, size_t events);

/*
 * A stopwatch keeps what it measured before a passing fault, since its times tell how much that
 * was. A series would pass it off as current.
 */
static inline void pmc_verdict_weigh(struct pmc_verdict *verdict, const struct pmc_totals *row,
                                     bool stopwatch)
{
    uint64_t enabled = row->enabled.now - (stopwatch ? row->enabled.base : 0);
    uint64_t running = row->running.now - (stopwatch ? row->running.base : 0);

    verdict->enabled += enabled;
    verdict->running += running;
    if (running && (row->fault == PMC_NO_ERROR || (stopwatch && row->fault != PMC_PERMISSION)))
        verdict->measured = true;
    else if (row->fault != PMC_NO_ERROR)
        verdict->fault = row->fault;
    else if (enabled)
        verdict->fault = PMC_STARVED;
}

/* Why there is no value. A target that never ran has one: zero. */
static inline enum pmc_error_kind pmc_verdict_fault(const struct pmc_verdict *verdict)
{
    return verdict->measured ? PMC_NO_ERROR : verdict->fault;
}
