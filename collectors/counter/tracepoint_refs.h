/*
 * Closing the last event on a tracepoint takes the kernel tens of milliseconds, and a group may
 * have hundreds. So each gets an ref: a stopped event, held by a mapping and no descriptor,
 * which outlasts the group's counters and is let go by the releaser.
 */
#pragma once

#include <linux/perf_event.h>
#include <pthread.h>

#include "pmc/util.h"

struct pmc_tracepoint_ref;

/* One thread for all groups, while there are refs to let go. Starts zeroed but for the lock. */
struct pmc_releaser {
    pthread_mutex_t lock; /* covers the next two */
    struct pmc_tracepoint_ref *refs;
    bool busy;
    bool joinable;
    pthread_t thread;
};

/* Adds to a list that starts as NULL, if the event is a tracepoint. A failure costs only time. */
void pmc_tracepoint_refs_add(struct pmc_tracepoint_ref **refs, const struct perf_event_attr *event,
                             int cpu);
/* Empties the list, without waiting for the kernel. */
void pmc_tracepoint_refs_drop(struct pmc_tracepoint_ref **refs, struct pmc_releaser *releaser);
/* Lets go of what is left, and waits for that. */
void pmc_releaser_end(struct pmc_releaser *releaser);
