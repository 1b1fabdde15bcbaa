/* One of the kernel's event groups, open on one CPU or one thread, and read with one call. */
#pragma once

#include "sieve.h"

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
struct pmc_lineup {
    const struct perf_event_attr **events;
    size_t count;
    const struct pmc_markers *markers; /* or NULL */
    enum pmc_timing timing;
    bool mortal; /* it dies when its CPU goes offline */
};

struct pmc_place {
    enum { PMC_PLACE_CPU, PMC_PLACE_CGROUP, PMC_PLACE_THREAD } kind;
    int target; /* the cgroup's descriptor, or the thread's id */
    int cpu;    /* -1: wherever the thread runs */
    bool at_exec;
};

struct pmc_counter {
    struct pmc_counter *next; /* for its owner */
    struct pmc_place place;
    struct pmc_sieve *sieve;
    int witness;
    size_t opened;
    int *fds;                            /* the leader first */
    uint64_t enabled, running, values[]; /* as last read */
};

enum pmc_outcome { PMC_READ_DONE, PMC_READ_LAST, PMC_READ_FAILED };

/* The event that counts nothing, and needs no privilege of its own. */
extern const struct perf_event_attr pmc_dummy_event;

size_t pmc_lineup_descriptors(const struct pmc_lineup *lineup);

/*
 * A new counter, stopped. On failure errno says why, and `culprit` is the index of the event that
 * was refused, or at least the lineup's count if it was none of them.
 */
struct pmc_counter *pmc_counter_open(const struct pmc_lineup *lineup, struct pmc_place place,
                                     size_t *culprit);
void pmc_counter_close(struct pmc_counter *counter);
void pmc_counter_run(struct pmc_counter *counter, bool running);

/* Adds to `delta`. After PMC_READ_LAST the counter is dead: its CPU has been offline. */
enum pmc_outcome pmc_counter_read(struct pmc_counter *counter, const struct pmc_lineup *lineup,
                                  struct pmc_delta *delta);
