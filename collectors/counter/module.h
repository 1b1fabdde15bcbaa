/* What all counters share. */
#pragma once

#include "closer.h"
#include "ring_reader.h"
#include "rotation.h"
#include "tracepoint_refs.h"

struct pmc_counters {
    struct pmc_host *host;
    struct pmc_catalogue *catalogue;
    struct pmc_ring_reader rings;
    struct pmc_tracepoints tracepoints;
    struct pmc_closer closer;
    struct pmc_rotation rotation;
    /*
     * Covers the sampled sets: the lists of their rows and handles, calls on those handles, and the
     * rows `ahead`. It is recursive, since a handle may read another counter. Attaching and
     * detaching open and close without it, since that can take the kernel milliseconds.
     */
    pthread_mutex_t lock;

    bool looked_for_free_running;
    struct pmc_event
        *free_running[PMC_PAIR];     /* the events that need no counter, where there are any */
    struct pmc_ipc_pair **ipc_pairs; /* by CPU, while in use */
};

static inline void pmc_set_lock(const struct pmc_set *set)
{
    if (set->sampled)
        pthread_mutex_lock(&set->counters->lock);
}

static inline void pmc_set_unlock(const struct pmc_set *set)
{
    if (set->sampled)
        pthread_mutex_unlock(&set->counters->lock);
}
