/*
 * The tracepoints at which interrupts and idle time begin and end. As members of a perf_event
 * group, each one writes a record with the group's counts whenever it fires.
 */
#pragma once

#include "perf_group.h"

/* What a CPU is in. A hard interrupt can come inside a soft one, and either in the idle task. */
enum pmc_cpu_context { PMC_IN_IDLE = 1 << 0, PMC_IN_SOFT = 1 << 1, PMC_IN_HARD = 1 << 2 };

struct pmc_boundaries {
    enum pmc_filter interrupts, idle;
    size_t count;
    struct perf_event_attr attrs[PMC_MAX_BOUNDARIES];
    struct pmc_boundary {
        const char *condition; /* a tracepoint filter, or NULL */
        enum pmc_cpu_context context;
        bool enters;
        struct pmc_tracepoint *tracepoint; /* held by an open set */
    } items[PMC_MAX_BOUNDARIES];
};
