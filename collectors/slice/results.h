/* What a slice has measured, and how it is shown. The pool's lock covers all of it. */
#pragma once

#include <jansson.h>

#include "workload/measure.h"

/* Two decades, in steps of 8%. */
enum { PMC_BUCKETS = 61 };

struct pmc_buckets {
    double bounds[PMC_BUCKETS];
    uint64_t counts[PMC_BUCKETS + 1];
    double sum;
};

struct pmc_sums {
    uint64_t runs, ticks, errors, preempted, skipped;
    uint64_t counted; /* the runs that added to `counts` */
    uint64_t counts[PMC_PAIR];
};

/* One CPU's part. */
struct pmc_cpu_results {
    int cpu;
    struct pmc_labels *labels; /* NULL, and nothing shown, until the CPU is first used */
    struct pmc_sums total;
    struct pmc_sums reading; /* since the last reset */
    /* Two copies of the totals. When the later is old enough, it becomes the earlier. */
    struct pmc_sums earlier, later;
    int64_t later_at;
    uint64_t last_ticks;
    bool unreachable; /* the latest run could not be had there */
};

struct pmc_results {
    const struct pmc_run_spec *run_spec;
    struct pmc_labels *labels;
    double hertz;    /* of the ticks; the owner keeps it up to date */
    int64_t created; /* when the totals were 0, on the wall clock; 0 if that is not known */
    int64_t reset_at;
    bool has_ipc;
    struct pmc_buckets ipc, duration;

    struct pmc_run *recent; /* a ring */
    size_t room, written;

    size_t count;
    struct pmc_cpu_results cpus[];
};

/* The most series that such a slice can have. */
size_t pmc_results_series(size_t cpus);

/* Borrows the run spec. */
struct pmc_results *pmc_results_new(const struct pmc_run_spec *run_spec,
                                    const struct pmc_cpus *cpus, const char *name, const char *job);
void pmc_results_free(struct pmc_results *results);

void pmc_results_add(struct pmc_results *results, struct pmc_cpu_results *cpu_results,
                     const struct pmc_run *run);
void pmc_results_reset(struct pmc_results *results);

/* As pmc_kind's `save` and `restore`. */
json_t *pmc_results_save(const struct pmc_results *results);
bool pmc_results_restore(struct pmc_results *results, json_t *saved);

/* Adds `cpus` and `recent` to a reading. With `totals`, `cpus` also has what came before a reset.
 */
void pmc_results_describe(const struct pmc_results *results, bool totals, json_t *reading);
/* See pmc_slice_earlier_totals. */
json_t *pmc_results_describe_earlier(const struct pmc_results *results);
void pmc_results_collect(const struct pmc_results *results, struct pmc_scrape *scrape);
