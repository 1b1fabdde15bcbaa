/* What all counters share. */
#pragma once

#include "ring_reader.h"
#include "rotation.h"
#include "tracepoint_refs.h"

struct pmc_counters {
    struct pmc_host *host;
    struct pmc_catalogue *catalogue;
    struct pmc_ring_reader rings;
    struct pmc_tracepoints tracepoints;
    struct pmc_rotation rotation;

    bool looked_for_free_running;
    struct pmc_event
        *free_running[PMC_PAIR];     /* the events that need no counter, where there are any */
    struct pmc_ipc_pair **ipc_pairs; /* by CPU, while in use */
};
