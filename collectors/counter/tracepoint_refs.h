/*
 * References to tracepoints. Each tracepoint in use has one stopped event, held by a mapping and no
 * descriptor. When its last reference goes, a thread closes that event and waits for the kernel.
 */
#pragma once

#include <pthread.h>

#include "pmc/counter.h"

/* Starts zeroed but for the lock. */
struct pmc_tracepoints {
    pthread_mutex_t lock; /* covers the next two, and each tracepoint */
    struct pmc_tracepoint *by_id;
    bool busy; /* the thread has yet to find that nothing is left to close */
    bool joinable;
    pthread_t thread;
};

/* Adds to `refs` if the event is a tracepoint. */
void pmc_tracepoint_ref(struct pmc_tracepoints *tracepoints, struct pmc_tracepoint_refs *refs,
                        const struct perf_event_attr *event, int cpu);
/* Empties `refs`, without waiting for the kernel. */
void pmc_tracepoint_unref_all(struct pmc_tracepoints *tracepoints,
                              struct pmc_tracepoint_refs *refs);
/* For the exit. Closes what is left, or leaves that to a child process if the kernel is slow. */
void pmc_tracepoints_end(struct pmc_tracepoints *tracepoints);
