/* One of the kernel's event groups, open on one CPU or one thread, and read with one call. */
#pragma once

#include "pmc/counter.h"

enum { PMC_MAX_BOUNDARIES = 32 };

/* A read, as the kernel gives it. Only the first few values are ever touched. */
struct pmc_sample {
    uint64_t count;
    uint64_t enabled, running;
    uint64_t values[PMC_MAX_EVENTS + PMC_MAX_BOUNDARIES];
};

enum pmc_group_state {
    PMC_GROUP_OFF,
    PMC_GROUP_ON,
    /* It takes turns with a process's counter. The time of both states counts as enabled. */
    PMC_GROUP_HAS_TURN,
    PMC_GROUP_YIELDS,
};

struct pmc_perf_group {
    const struct pmc_pmu *pmu;
    struct pmc_perf_target target;

    /*
     * A software event in the same place, or -1. Where the kernel's time enabled is not the one
     * that we want, we take this event's running time for it.
     */
    int enabled_clock;
    uint64_t clock_offset; /* keeps that time whole when the clock comes or goes */

    size_t events; /* those that were asked for */
    size_t count;  /* with the members that follow them */
    int fds[];
};

/*
 * Moves a baseline up to `now` and returns how far it went, modulo 2^width or, for 0, 2^64. A read
 * that lies a little behind the baseline, as one can while a child exits, moves nothing.
 */
static inline uint64_t pmc_advance(uint64_t *baseline, uint64_t now, unsigned width)
{
    uint64_t mask = width ? (UINT64_C(1) << width) - 1 : UINT64_MAX;
    uint64_t behind = (*baseline - now) & mask;
    uint64_t step = behind <= mask / 256 ? 0 : (now - *baseline) & mask;

    *baseline += step;
    return step;
}

/* Whether events can have to wait for their turn on this PMU. */
bool pmc_pmu_multiplexes(const struct pmc_pmu *pmu);
/* Whether the group's last member counts the time for which it is on the PMU. */
bool pmc_perf_group_has_running_clock(const struct pmc_pmu *pmu, size_t boundaries,
                                      struct pmc_perf_target target);
size_t pmc_perf_group_descriptors(const struct pmc_pmu *pmu, size_t events, size_t boundaries,
                                  struct pmc_perf_target target);

/* A new group, off. `attrs` has the events and then the boundaries. Fails as pmc_counter_attach. */
struct pmc_perf_group *pmc_perf_group_open(const struct pmc_pmu *pmu,
                                           const struct perf_event_attr *const *attrs,
                                           size_t events, size_t boundaries,
                                           struct pmc_perf_target target, size_t *culprit);
/* Any thread may call it. Keeps errno. */
void pmc_perf_group_close(struct pmc_perf_group *group);
void pmc_perf_group_switch(struct pmc_perf_group *group, enum pmc_group_state state);
/* Returns enum pmc_problem. Unless the read failed, the sample has each event's value. */
unsigned pmc_perf_group_read(const struct pmc_perf_group *group, struct pmc_sample *sample);
/* The time enabled that goes with the kernel's two times, for a group with no `enabled_clock`. */
uint64_t pmc_perf_group_enabled(const struct pmc_perf_group *group, uint64_t enabled,
                                uint64_t running);

/* Whether the kernel takes these events as one group. None of them is ever started. */
bool pmc_perf_events_fit(const struct perf_event_attr *const *events, size_t count,
                         struct pmc_perf_target target, size_t *culprit);
