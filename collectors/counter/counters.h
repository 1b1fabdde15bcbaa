/* What all counters share. */
#pragma once

#include "pmc/background.h"
#include "pmc/counter.h"
#include "ring_thread.h"
#include "tracepoint_refs.h"

struct pmc_counters {
    struct pmc_host *host;
    struct pmc_catalogue *catalogue;
    size_t cpu_count; /* one more than the highest possible CPU */

    struct pmc_shared_set *sets; /* by their events */
    struct pmc_rotation *rotation;
    struct pmc_attribution *attribution; /* or NULL */
    struct pmc_ring_thread rings;
    struct pmc_tracepoints tracepoints;

    /* The handles for the next fetch, in a list for each CPU and one more for those on none. */
    struct pmc_handle **queued;
    uint64_t fetches;

    /* Running handles whose registers would wrap twice, or saturate, if no one read them. */
    LIST_HEAD(, pmc_handle) narrow;
    struct pmc_timer narrow_timer;

    struct pmc_background *closer;
    size_t closing_room; /* for more descriptors */

    bool looked_for_registers;
    struct pmc_event *ipc_registers[PMC_PAIR]; /* each may be NULL */
};
