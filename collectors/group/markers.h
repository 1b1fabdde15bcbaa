/*
 * The tracepoints that mark where interrupts and idle time begin and end. As members of a kernel
 * group, each one writes a record with the group's counts whenever it fires.
 */
#pragma once

#include "drain.h"
#include "pmc/event.h"
#include "sample.h"

enum { PMC_RING_SIZE = 4 << 20 };

/* What a CPU is in. A hard interrupt can come inside a soft one, and either in the idle task. */
enum pmc_context { PMC_IN_IDLE = 1 << 0, PMC_IN_SOFT = 1 << 1, PMC_IN_HARD = 1 << 2 };

enum pmc_filter { PMC_INCLUDE, PMC_EXCLUDE, PMC_ONLY };

struct pmc_marker {
    struct perf_event_attr attr;
    const char *condition; /* a tracepoint filter, or NULL */
    enum pmc_context context;
    bool enters;
};

struct pmc_markers {
    enum pmc_filter interrupts, idle;
    struct pmc_drain *drain;
    size_t count;
    struct pmc_marker items[PMC_MAX_MARKERS];
};

/* This host's markers for the two filters, for the caller to free(). */
struct pmc_markers *pmc_markers_new(struct pmc_catalogue *catalogue, struct pmc_drain *drain,
                                    enum pmc_filter interrupts, enum pmc_filter idle,
                                    struct pmc_error *error);

/* Whether the filters keep what happens in these contexts. */
static inline bool pmc_markers_keep(const struct pmc_markers *markers, unsigned contexts)
{
    bool interrupted = contexts & (PMC_IN_SOFT | PMC_IN_HARD);
    return !(contexts & PMC_IN_IDLE) && interrupted == (markers->interrupts == PMC_ONLY);
}
