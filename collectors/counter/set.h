/* What all the sets with the same events have in common. */
#pragma once

#include <uthash.h>

#include "pmc/counter.h"

/* One event of the kernel's group. */
struct pmc_member {
    struct pmc_encoding encoding;
    bool snapshot;
    struct pmc_tracepoint *tracepoint;
};

/* It does not change while it has users, but for `on_cpu`. */
struct pmc_shared_set {
    struct pmc_counters *counters;
    size_t users;
    const struct pmc_pmu *pmu;         /* the one whose counters it needs */
    struct pmc_boundaries *boundaries; /* or NULL */
    struct pmc_handle **on_cpu;        /* by CPU: the handle that counts all of it, or NULL */
    UT_hash_handle hh;
    size_t count;
    struct pmc_member members[]; /* in the order of its first user */
};

/* The PMU whose counters a set needs. A free-running register beside them needs none. */
const struct pmc_pmu *pmc_set_pmu(const struct pmc_set *set);
