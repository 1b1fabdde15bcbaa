/*
 * Closing the last event on a tracepoint takes the kernel tens of milliseconds. So each tracepoint
 * in use has one more event, stopped and held by a mapping, which another thread closes.
 */
#pragma once

#include <linux/perf_event.h>

#include "pmc/background.h"
#include "pmc/host.h"

/* Starts zeroed. */
struct pmc_tracepoints {
    const struct pmc_host *host;
    struct pmc_tracepoint *by_id;
    struct pmc_background *background;
    struct pmc_work work;
    struct pmc_tracepoint *closing; /* or NULL; the others that are unused can still be taken up */
};

bool pmc_tracepoints_start(struct pmc_tracepoints *tracepoints, const struct pmc_host *host,
                           struct pmc_error *error);
/* NULL for another kind of event, or on failure, which costs only time. */
struct pmc_tracepoint *pmc_tracepoint_hold(struct pmc_tracepoints *tracepoints,
                                           const struct perf_event_attr *event);
void pmc_tracepoint_release(struct pmc_tracepoints *tracepoints, struct pmc_tracepoint *tracepoint);
/* For the exit: it leaves the events that are still open to the kernel. */
void pmc_tracepoints_end(struct pmc_tracepoints *tracepoints);
