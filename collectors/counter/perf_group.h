/* One of the kernel's event groups, open on one CPU or one thread, and read with one call. */
#pragma once

#include "irq_filter.h"

/* Where the time for which counting was wanted comes from. */
enum pmc_timing {
    PMC_TIMING_KERNEL,
    /* The PMU is never shared, so it is the running time. */
    PMC_TIMING_EXACT,
    /*
     * For a thread on one CPU, the kernel includes the time spent on every other CPU. The running
     * time of a software event in the same place does not.
     */
    PMC_TIMING_WITNESS,
};

/* What each counter of a bundle is made of. */
struct pmc_attrs {
    const struct perf_event_attr **events;
    size_t count;
    const struct pmc_boundaries *boundaries; /* or NULL */
    enum pmc_timing timing;
    bool mortal; /* it dies when its CPU goes offline */
};

struct pmc_perf_target {
    enum { PMC_ON_CPU, PMC_ON_CGROUP, PMC_ON_THREAD } kind;
    int target; /* the cgroup's descriptor, or the thread's id */
    int cpu;    /* -1: wherever the thread runs */
    bool at_exec;
};

struct pmc_perf_group {
    struct pmc_perf_group *next; /* for its owner */
    struct pmc_perf_target place;
    struct pmc_irq_filter *filter;
    int witness;
    size_t opened;
    int *fds;                            /* the leader first */
    uint64_t enabled, running, values[]; /* as last read */
};

enum pmc_outcome { PMC_READ_DONE, PMC_READ_LAST, PMC_READ_FAILED };

/* The event that counts nothing, and needs no privilege of its own. */
extern const struct perf_event_attr pmc_dummy_event;

size_t pmc_attrs_descriptors(const struct pmc_attrs *attrs);

/*
 * A new counter, stopped. On failure errno says why, and `culprit` is the index of the event that
 * was refused, or at least the attrs's count if it was none of them.
 */
struct pmc_perf_group *pmc_perf_group_open(const struct pmc_attrs *attrs,
                                           struct pmc_perf_target place, size_t *culprit);
void pmc_perf_group_close(struct pmc_perf_group *counter);
void pmc_perf_group_run(struct pmc_perf_group *counter, bool running);

/* Adds to `delta`. After PMC_READ_LAST the counter is dead: its CPU has been offline. */
enum pmc_outcome pmc_perf_group_read(struct pmc_perf_group *counter, const struct pmc_attrs *attrs,
                                     struct pmc_delta *delta);
