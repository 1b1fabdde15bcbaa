/* Counts and times, in the shape in which the kernel gives them for a group. */
#pragma once

#include "pmc/util.h"

enum { PMC_MAX_EVENTS = 320, PMC_MAX_BOUNDARIES = 32 };

/* Only the first few values are ever touched, so leave one uninitialised and fill those. */
struct pmc_sample {
    uint64_t count;
    uint64_t enabled; /* nanoseconds for which counting was wanted */
    uint64_t running; /* and those of them spent on the PMU */
    uint64_t values[PMC_MAX_EVENTS + PMC_MAX_BOUNDARIES];
};

static inline size_t pmc_sample_size(size_t count)
{
    return offsetof(struct pmc_sample, values) + count * sizeof(uint64_t);
}

/* Moves a high-water mark up to `now`, never down, and returns how far it went. */
static inline uint64_t pmc_advance(uint64_t *mark, uint64_t now)
{
    uint64_t step = now > *mark ? now - *mark : 0;
    *mark += step;
    return step;
}

/* What happened since the last look. */
struct pmc_delta {
    struct pmc_sample sample;
    uint64_t unseen; /* nanoseconds of `running` for which a filter had no records */
    uint64_t lost;   /* those records */
};
