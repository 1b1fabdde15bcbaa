/* Measures one run of a workload, on the calling thread. */
#pragma once

#include "arch.h"
#include "thread_counters.h"
#include "workload.h"

/* What to run and how to measure it, with nothing left at `auto`. */
struct pmc_run_spec {
    const struct pmc_workload *workload;
    uint64_t iterations;
    unsigned variant;
    enum pmc_clock clock;
    enum pmc_counter_choice counter;
};

/* One run of a workload, or one period of an observed CPU. */
struct pmc_run {
    int64_t began; /* on pmc_now's clock */
    int64_t time;  /* its end, on the wall clock */
    uint64_t ticks;
    uint64_t counts[PMC_PAIR];
    int cpu;
    bool counted; /* there are `counts` */
    bool scaled;  /* up, from the part of the period that they had the PMU */
    bool preempted;
    bool wrong;
};

/* Fills all of the run but its CPU. The counters are this thread's, or closed. */
void pmc_measure_run(const struct pmc_run_spec *run_spec,
                     const struct pmc_thread_counters *counters, const atomic_bool *cancelled,
                     struct pmc_run *run);

/* Three back to back, since an interrupt may fall between two; and the last after the work. */
enum { PMC_READINGS = 4 };

/* What passed between the last two readings, less the least cost of one; at least 0. */
uint64_t pmc_measure_net(const uint64_t readings[PMC_READINGS]);
