/* Fixed pieces of work that check their own answers. Any thread may call. */
#pragma once

#include <stdatomic.h>

#include "pmc/util.h"

enum pmc_workload_id {
    PMC_WORKLOAD_OBSERVE,
    PMC_WORKLOAD_NOP,
    PMC_WORKLOAD_ATOMIC,
    PMC_WORKLOAD_CRC32,
    PMC_WORKLOAD_CONIC,
    PMC_WORKLOAD_TURBO,
    PMC_WORKLOAD_MONTE_CARLO,
    PMC_WORKLOADS,
};

struct pmc_work_order {
    uint64_t iterations;          /* 0 does nothing, successfully */
    unsigned variant;             /* an index in pmc_surface_names */
    const atomic_bool *cancelled; /* ends the work within microseconds, and voids its verdict */
};

struct pmc_workload {
    bool (*run)(const struct pmc_work_order *work); /* whether every answer was right */
    int64_t iterations;                             /* the default: about a millisecond */
    unsigned cycles;                                /* of one iteration, where that is known */
    bool exclusive;                                 /* runs on one CPU at a time */
    bool has_variants;
};

/* By id. The row of `observe` is empty. */
extern const struct pmc_workload pmc_workloads[PMC_WORKLOADS];
extern const char *const pmc_workload_names[]; /* by id, then NULL */
extern const char *const pmc_surface_names[];  /* then NULL */

/* The nanoseconds of CPU time that this much work should take, from a trial of under 1 ms. */
double pmc_workload_estimate(const struct pmc_workload *workload, unsigned variant,
                             uint64_t iterations);
