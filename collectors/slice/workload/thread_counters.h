/* The instructions and cycles of one thread's user space, which the thread reads by itself. */
#pragma once

#include "pmc/counter.h"

enum pmc_counter_choice { PMC_COUNTER_AUTO, PMC_COUNTER_RDPMC, PMC_COUNTER_READ, PMC_COUNTER_NONE };

struct pmc_counts {
    uint64_t enabled, running; /* nanoseconds; by `read` only */
    uint64_t values[PMC_PAIR];
};

/* Zeroed, it is closed. */
struct pmc_thread_counters {
    int opened;
    int fds[PMC_PAIR];
    struct perf_event_mmap_page *pages[PMC_PAIR];
};

/* What to open. The pair is pinned, so it never takes turns on the PMU. */
struct pmc_thread_counters_plan {
    struct perf_event_attr attrs[PMC_PAIR];
};

/* For the loop's thread alone. A hybrid machine's encodings depend on the CPU. */
bool pmc_thread_counters_plan(struct pmc_thread_counters_plan *plan,
                              struct pmc_catalogue *catalogue, int cpu, struct pmc_error *error);
/* Starts counting, or fails with errno and stays closed. */
bool pmc_thread_counters_open(struct pmc_thread_counters *counters,
                              const struct pmc_thread_counters_plan *plan);
void pmc_thread_counters_close(struct pmc_thread_counters *counters);

/* False when the pair is off the PMU for good: open it anew. */
bool pmc_thread_counters_read(const struct pmc_thread_counters *counters,
                              enum pmc_counter_choice how, struct pmc_counts *counts);

/*
 * For the loop's thread alone. Tries a pair without displacing any other, and gives the best way to
 * read it. With less than RDPMC, the error says why.
 */
enum pmc_counter_choice pmc_thread_counters_probe(const struct pmc_host *host,
                                                  struct pmc_catalogue *catalogue, int cpu,
                                                  struct pmc_error *error);
/* Fills the error for a pmc_thread_counters_open that failed with `number`; yields false. */
bool pmc_thread_counters_refusal(const struct pmc_host *host, int number, struct pmc_error *error);
/* The same for a pair that opened and then did not get the PMU. */
bool pmc_thread_counters_starved(struct pmc_error *error);
/* The same for a pair that counts, but not for RDPMC to see. */
bool pmc_thread_counters_rdpmc_denied(struct pmc_error *error);
