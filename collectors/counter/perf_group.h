/* One of the kernel's event groups, open on one CPU or one thread, and read with one call. */
#pragma once

#include "backend.h"

enum { PMC_MAX_BOUNDARIES = 32 };

/* A read, as the kernel gives it. Only the first few values are ever touched. */
struct pmc_sample {
    uint64_t count;
    uint64_t enabled, running;
    uint64_t values[PMC_MAX_EVENTS + PMC_MAX_BOUNDARIES];
};

struct pmc_perf_group {
    struct pmc_handle handle;
    const struct pmc_set *set;
    struct pmc_perf_target target;
    size_t opened;
    int *fds; /* the leader first */

    /* A software event in the same place. Where there is one, its running time is ours enabled. */
    int witness;
    uint64_t offset; /* keeps that time whole when a witness comes or goes */

    uint64_t enabled, running, values[]; /* as last read */
};

/*
 * Moves a mark up to `now` and returns how far it went, modulo 2^64 since the kernel's counts wrap.
 * A read that lies a little behind the mark, as one can while a child exits, moves nothing.
 */
static inline uint64_t pmc_advance(uint64_t *mark, uint64_t now)
{
    uint64_t step = *mark - now < UINT64_C(1) << 56 ? 0 : now - *mark;

    *mark += step;
    return step;
}

/* The same for a count that falls back at `width` bits, or never for 0. */
static inline uint64_t pmc_advance_count(uint64_t *mark, uint64_t now, unsigned width)
{
    unsigned spare = width ? 64 - width : 0;
    uint64_t shifted = *mark << spare;
    uint64_t step = pmc_advance(&shifted, now << spare) >> spare;

    *mark += step;
    return step;
}

/* For a group with so many members behind the set's own. */
size_t pmc_perf_group_descriptors(const struct pmc_set *set, struct pmc_perf_target target,
                                  size_t extras);
/* A new group, off. Fails as pmc_counter_attach does. */
struct pmc_perf_group *pmc_perf_group_open(const struct pmc_set *set, struct pmc_perf_target target,
                                           const struct perf_event_attr *extras, size_t count,
                                           size_t *culprit);
/* Keeps errno. */
void pmc_perf_group_close(struct pmc_perf_group *group);
void pmc_perf_group_run(struct pmc_perf_group *group, enum pmc_set_state state);

/* Returns enum pmc_read_news. Unless it failed, the sample has each of the set's values. */
unsigned pmc_perf_group_read(const struct pmc_perf_group *group, struct pmc_sample *sample);
/* Adds the growth from the last sample to this one. */
void pmc_perf_group_advance(struct pmc_perf_group *group, const struct pmc_sample *sample,
                            struct pmc_delta *delta);

/* Whether the kernel takes these events as one group. None of them is ever started. */
bool pmc_perf_events_fit(const struct perf_event_attr *const *events, size_t count,
                         struct pmc_perf_target target, size_t *culprit);
