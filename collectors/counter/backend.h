/* A back end: it opens a set for one target on one CPU, and says what that has counted. */
#pragma once

#include "pmc/counter.h"

enum pmc_set_state {
    PMC_SET_OFF,
    PMC_SET_ON,
    /* It takes turns with a process's counter. The time of both states counts as enabled. */
    PMC_SET_HAS_TURN,
    PMC_SET_YIELDS,
};

/* What a back end's own struct starts with. The caller fills it. */
struct pmc_handle {
    struct pmc_handle *next;
    pid_t thread; /* or 0 */
};

struct pmc_backend {
    size_t (*descriptors)(const struct pmc_set *set, struct pmc_perf_target target);
    /* A new handle, off. Fails as pmc_counter_attach does. */
    struct pmc_handle *(*open)(const struct pmc_set *set, struct pmc_perf_target target,
                               size_t *culprit);
    void (*run)(struct pmc_handle *handle, enum pmc_set_state state);
    /*
     * Adds the growth since the last read to `delta`, and returns enum pmc_read_news. A sampler's
     * thread may call it, so it must lock whatever its handle shares with others.
     */
    unsigned (*read)(struct pmc_handle *handle, struct pmc_delta *delta);
    void (*close)(struct pmc_handle *handle);
    bool indirect; /* its handles read another counter, which takes the turns for them */
};

static inline enum pmc_set_state pmc_counter_state(const struct pmc_counter *counter)
{
    if (!counter->running)
        return PMC_SET_OFF;
    if (counter->of_process || !counter->takes_turns)
        return PMC_SET_ON;
    return counter->yields ? PMC_SET_YIELDS : PMC_SET_HAS_TURN;
}

/* Brings every handle to the counter's state. */
void pmc_counter_apply(const struct pmc_counter *counter);
