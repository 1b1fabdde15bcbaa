/*
 * A slice from the inside. Each tick visits its CPUs by the pattern; a visit either reads the CPU's
 * counters or posts a run to the CPU's thread. Ticks may come on the sampler's thread, so they hold
 * the pool's lock and only note what they find. A review, on the loop's thread, acts on that.
 */
#pragma once

#include "pmc/history.h"
#include "pmc/sampler.h"
#include "pmc/slice.h"
#include "pmc/token_bucket.h"
#include "results.h"
#include "timebase.h"
#include "workload/worker_pool.h"

/* Loads are whole numbers, so that booking and releasing them leaves no residue. */
#define PMC_WHOLE_CPU 1e9

enum pmc_pattern { PMC_PATTERN_ALL, PMC_PATTERN_ROUND_ROBIN, PMC_PATTERN_RANDOM };

struct pmc_slices {
    struct pmc_host *host;
    struct pmc_catalogue *catalogue;
    struct pmc_counters *counters;
    struct pmc_pool *pool;
    struct pmc_sampler *sampler;
    struct pmc_timebase timebase;
    int64_t booked[]; /* by CPU: the `load` of all its slices, running or not */
};

struct pmc_slice_spec {
    struct pmc_common_spec common;
    enum pmc_workload_id workload;
    unsigned variant;
    int64_t period; /* 0 for a burn-in */
    int64_t history;
    int64_t iterations;
    struct pmc_cpus cpus; /* empty unless named */
    enum pmc_pattern pattern;
    enum pmc_clock clock;
    enum pmc_counter_choice counter;
};

/* A burn-in needs no ticks to run, only to move on by its pattern and to follow hotplug. */
static inline int64_t pmc_slice_period(const struct pmc_slice_spec *spec)
{
    return spec->period ? spec->period : 250 * PMC_MILLISECOND;
}

/* An observed CPU, as it was at the last visit. */
struct pmc_observation {
    struct pmc_encoding encodings[PMC_PAIR];
    struct pmc_set_event events[PMC_PAIR];
    struct pmc_set set;
    struct pmc_table table; /* has a row while it counts */
    struct pmc_counter counter;
    uint64_t ticks;
    int64_t time;
    bool starved, stuck;
    bool uncounted; /* a visit found no counter, or a dead one */
};

/* A CPU that is given work. The pool's lock covers it. */
struct pmc_workload_run {
    struct pmc_pool_task task;
    struct pmc_token_rate share;      /* of the CPU, that is this slice's */
    struct pmc_token_bucket cpu_time; /* in nanoseconds */
    struct pmc_run_outcome last;
    bool overdrawn; /* why a run was last skipped */
    int skip_memory;
    bool error_logged; /* a wrong answer is in the log */
};

struct pmc_slice_cpu {
    struct pmc_slice *slice;
    struct pmc_cpu_results *cpu_results;
    int cpu;
    bool entered; /* ticks visit it; changed under the pool's lock */
    bool has_gap;
    union {
        struct pmc_observation observation;
        struct pmc_workload_run work;
    };
};

/* The two ways to measure a CPU. */
struct pmc_method {
    bool (*enter)(struct pmc_slice_cpu *slice_cpu, struct pmc_error *error);
    /* Each period, for every CPU that was entered; `chosen` is the pattern's word. Locked. */
    void (*visit)(struct pmc_slice_cpu *slice_cpu, bool chosen);
    void (*leave)(struct pmc_slice_cpu *slice_cpu);
    /* Acts on what visits and runs have found, and brings the CPU's gap up to date. */
    void (*review)(struct pmc_slice_cpu *slice_cpu);
};

extern const struct pmc_method pmc_observe_method, pmc_workload_method;

struct pmc_slice {
    struct pmc_object *object;
    struct pmc_slices *slices;
    const struct pmc_slice_spec *spec;
    const struct pmc_method *method;
    struct pmc_run_spec run_spec;
    struct pmc_results *results;
    struct pmc_labels *info;
    struct pmc_pinner pinner;

    int64_t cost; /* the nanoseconds that one run should take */
    int64_t load; /* the billionths of each of its CPUs that it has booked */

    bool running;
    struct pmc_sampler_task *task; /* or NULL, if the timer ticks as well as reviews */
    struct pmc_timer timer;
    struct pmc_host_listener listener;
    int64_t due; /* the next tick, on the wall clock */

    /* Under the pool's lock. */
    bool aligned;             /* the first tick, which ends no whole period, is over */
    struct pmc_sums recorded; /* the totals of all CPUs, as far as the history has them */
    size_t turn;
    unsigned short random[3];

    size_t count;
    struct pmc_slice_cpu cpus[];
};

/* observe.c: whether this CPU's instructions and cycles can be counted. */
bool pmc_observe_probe(const struct pmc_slice *slice, int cpu, struct pmc_error *error);

/* history.c */
bool pmc_slice_history_plan(struct pmc_object *object, size_t cpus, struct pmc_error *error);
bool pmc_slice_history_open(struct pmc_slice *slice, struct pmc_error *error);
/* Both locked. The second adds the growth of the totals. */
void pmc_slice_history_start(struct pmc_slice *slice);
void pmc_slice_history_add(struct pmc_slice *slice, struct pmc_moment now);

/* schedule.c */
void pmc_schedule_start(struct pmc_slice *slice);
void pmc_schedule_stop(struct pmc_slice *slice);
/* Brings the CPUs and their gaps up to date with the host and the threads. */
void pmc_schedule_review(struct pmc_slice *slice);
/* Lets ticks visit a CPU, or takes it from them. */
void pmc_slice_cpu_set_entered(struct pmc_slice_cpu *slice_cpu, bool entered);
/* Opens the CPU's gap, or closes it for NULL. */
void pmc_slice_cpu_gap(struct pmc_slice_cpu *slice_cpu, const struct pmc_error *cause);

/* cpu_share.c */
/* Books the slice's load on its CPUs, or refuses. `replaced` may be NULL. */
bool pmc_share_book(struct pmc_slice *slice, const struct pmc_slice *replaced,
                    struct pmc_error *error);
void pmc_share_release(struct pmc_slice *slice);
/* The part of the CPU that is this slice's, in nanoseconds. */
struct pmc_token_rate pmc_share_of(const struct pmc_slice_cpu *slice_cpu);
