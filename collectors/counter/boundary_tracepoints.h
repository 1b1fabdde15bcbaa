/*
 * The tracepoints that mark where interrupts and idle time begin and end. As members of a kernel
 * group, each one writes a record with the group's counts whenever it fires.
 */
#pragma once

#include "pmc/event.h"
#include "ring_reader.h"
#include "sample.h"

enum { PMC_RING_SIZE = 4 << 20 };

/* What a CPU is in. A hard interrupt can come inside a soft one, and either in the idle task. */
enum pmc_context { PMC_IN_IDLE = 1 << 0, PMC_IN_SOFT = 1 << 1, PMC_IN_HARD = 1 << 2 };

enum pmc_filter { PMC_INCLUDE, PMC_EXCLUDE, PMC_ONLY };

struct pmc_boundary {
    struct perf_event_attr attr;
    const char *condition; /* a tracepoint filter, or NULL */
    enum pmc_context context;
    bool enters;
};

struct pmc_boundaries {
    enum pmc_filter interrupts, idle;
    struct pmc_ring_reader *reader;
    size_t count;
    struct pmc_boundary items[PMC_MAX_BOUNDARIES];
};

/* This host's boundaries for the two filters, for the caller to free(). */
struct pmc_boundaries *pmc_boundaries_new(struct pmc_catalogue *catalogue,
                                          struct pmc_ring_reader *reader,
                                          enum pmc_filter interrupts, enum pmc_filter idle,
                                          struct pmc_error *error);

/* Whether the filters keep what happens in these contexts. */
static inline bool pmc_boundaries_keep(const struct pmc_boundaries *boundaries, unsigned contexts)
{
    bool interrupted = contexts & (PMC_IN_SOFT | PMC_IN_HARD);
    return !(contexts & PMC_IN_IDLE) && interrupted == (boundaries->interrupts == PMC_ONLY);
}
