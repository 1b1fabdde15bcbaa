/*
 * perf_event's counters, for groups and observe slices. For the loop's thread alone, unless a
 * function says otherwise.
 *
 *     set ---- counter ---- row of totals ---- cursor ---- handle
 *     what     for whom     on which CPU       a baseline  the kernel's events
 *
 * Sets with the same events share one handle on each whole CPU, which is on while any of their
 * counters runs. A count takes two steps: a fetch reads handles, and a fold adds what each has
 * gained since a cursor's baseline to that cursor's row.
 */
#pragma once

#include <sys/queue.h>

#include "pmc/event.h"
#include "pmc/object.h"
#include "pmc/totals.h"

/* What all counters share: the handles, some threads, and the turns on the PMU. */
struct pmc_counters;

/* Borrows both. Free it after every set and counter. */
struct pmc_counters *pmc_counters_new(struct pmc_host *host, struct pmc_catalogue *catalogue,
                                      struct pmc_error *error);
void pmc_counters_free(struct pmc_counters *counters);
/* Before any set is open: how many descriptors may wait to be closed by another thread. */
void pmc_counters_set_closing_room(struct pmc_counters *counters, size_t descriptors);
/* Reads each handle that was queued once, and all of one CPU's together. */
void pmc_counters_fetch(struct pmc_counters *counters);

enum { PMC_INSTRUCTIONS, PMC_CYCLES, PMC_PAIR };

/* Those two events, on the core PMU that this CPU has. */
bool pmc_ipc_encodings(struct pmc_catalogue *catalogue, unsigned levels, int cpu,
                       struct pmc_encoding encodings[PMC_PAIR], struct pmc_error *error);
/* What counts the two where registers are preferred: a new {"instructions": ..., "cycles": ...}. */
json_t *pmc_ipc_source(struct pmc_counters *counters);
/* Whether a register then counts the cycles, and only the instructions need a counter. */
bool pmc_ipc_takes_one_counter(struct pmc_counters *counters);

struct pmc_set_event {
    const struct pmc_encoding *encoding;
    bool snapshot;
    void *data;    /* the owner's */
    size_t member; /* set by pmc_set_open: its place in the kernel's group */
};

/* Events that are counted together, led by the first. Its owner fills all but the last member. */
struct pmc_set {
    struct pmc_counters *counters;
    const struct pmc_object *owner; /* for hints to name */
    struct pmc_set_event *events;
    size_t count;
    size_t siblings; /* other sets of the owner, with which it takes turns */
    const struct pmc_boundaries *boundaries; /* to filter interrupts and idle time; or NULL */
    bool slow_to_close; /* so another thread closes its handles, if there is room */

    struct pmc_shared_set *shared; /* while it is open */
};

/* The pid, cpu and flags of perf_event_open. Zeroed, it is all of CPU 0. */
struct pmc_perf_target {
    enum { PMC_ON_CPU, PMC_ON_CGROUP, PMC_ON_THREAD } kind;
    int id;  /* the cgroup's descriptor, or the thread's id */
    int cpu; /* -1: wherever the thread runs */
    bool at_exec;
};

/* The event that counts nothing, and needs no privilege of its own. */
extern const struct perf_event_attr pmc_dummy_event;

/* The most that one handle can come to hold. */
size_t pmc_set_descriptors(const struct pmc_set *set, struct pmc_perf_target target);
/*
 * Whether the kernel takes these events together and, beside the NMI watchdog, can ever run them.
 * It starts nothing, so what is counting stays as it is. It fails as pmc_counter_attach does.
 */
bool pmc_set_probe(const struct pmc_set *set, struct pmc_perf_target target, size_t *culprit);
/* Whether the NMI watchdog holds one of the counters that this set needs. */
bool pmc_set_meets_watchdog(const struct pmc_set *set);
/* Gives a set of those two events, at all levels, the free-running registers that this host has. */
void pmc_ipc_prefer_registers(struct pmc_set *set);
/* Fixes its events, before any counter is attached. False without memory. */
bool pmc_set_open(struct pmc_set *set);
/* After its counters. Safe on a set that is not open. */
void pmc_set_close(struct pmc_set *set);
/* As pmc_table_row, with a column for each of its events. */
struct pmc_totals *pmc_set_row(const struct pmc_set *set, struct pmc_table *table, int cpu,
                               uint64_t scope);
/* How long it may have to wait for its turn on the PMU. Any thread may call. */
int64_t pmc_set_round(const struct pmc_set *set);

enum pmc_filter { PMC_INCLUDE, PMC_EXCLUDE, PMC_ONLY };

/* This host's tracepoints for the two filters, for the caller to free(). */
struct pmc_boundaries *pmc_boundaries_new(struct pmc_catalogue *catalogue,
                                          enum pmc_filter interrupts, enum pmc_filter idle,
                                          struct pmc_error *error);
size_t pmc_boundaries_count(const struct pmc_boundaries *boundaries);
enum { PMC_RING_SIZE = 4 << 20, PMC_RING_THREAD_DESCRIPTORS = 2 };

/* What went wrong in a fold, as bits. */
enum pmc_problem {
    PMC_READ_FAILED = 1 << 0,
    PMC_HANDLE_DEAD = 1 << 1,  /* it counts no more, as after its CPU was offline: open it anew */
    PMC_RECORDS_LOST = 1 << 2, /* by a filter */
    PMC_COUNT_STUCK = 1 << 3,  /* a register stood still while its CPU worked */
};

/* One set, counted for one target. Its owner fills the first five and zeroes the rest. */
struct pmc_counter {
    const struct pmc_set *set;
    struct pmc_table *table;
    const char *cgroup; /* that is counted, or where the process lives; NULL for the whole host */
    bool of_process;
    bool awaits_exec; /* the kernel is to switch its handles on */

    bool running;
    unsigned problems;           /* for the next fold to return */
    struct pmc_samples *samples; /* or NULL */

    /* The rotation's, for a process. */
    bool takes_turns;
    LIST_ENTRY(pmc_counter) link;
};

/*
 * Gives a row one more handle, running if the counter is. On failure errno says why, and `culprit`
 * is the index of the event that was refused, or the set's count if none was.
 */
bool pmc_counter_attach(struct pmc_counter *counter, struct pmc_totals *row,
                        struct pmc_perf_target target, size_t *culprit);
/* Takes a row's handles of one thread away, or all for 0, without folding them. */
void pmc_counter_detach(struct pmc_counter *counter, struct pmc_totals *row, pid_t thread);
/* Stops it and detaches everything. The table is left to its owner. */
void pmc_counter_close(struct pmc_counter *counter);
/* For a process, with a row on one CPU: whether any task that inherited its handles lives. */
bool pmc_counter_has_tasks(const struct pmc_counter *counter);
bool pmc_row_is_dead(const struct pmc_totals *row);

/* A start leaves out all that came before, and a stop folds all that came since. */
void pmc_counter_run(struct pmc_counter *counter, bool running);
/* Ends `awaits_exec`. */
void pmc_counter_executed(struct pmc_counter *counter);

/* Has the next pmc_counters_fetch read its handles, if they have anything for it. */
void pmc_counter_queue(struct pmc_counter *counter);
/*
 * Reads all its handles at once, running or not. False if a read failed. Like the next, any thread
 * may call it for a counter that it has to itself.
 */
bool pmc_counter_fetch(struct pmc_counter *counter);
/* Adds what was fetched to its rows. Returns enum pmc_problem. */
unsigned pmc_counter_fold(struct pmc_counter *counter);

enum pmc_sample_state {
    PMC_SAMPLE_WHOLE,
    PMC_SAMPLE_ABSENT, /* nothing is open */
    PMC_SAMPLE_BROKEN, /* a read failed, counts were lost, or the set had no turn on the PMU */
};

/* Before anything is attached: lets another thread take samples. False without memory. */
bool pmc_counter_allow_samples(struct pmc_counter *counter);
/*
 * From any thread: each event's scaled growth since the last sample, over all CPUs. Samples have
 * baselines of their own, and never touch the table.
 */
enum pmc_sample_state pmc_samples_take(struct pmc_samples *samples, double *counts);

/* Gives an error about starvation the hint that names what holds the PMU's counters. */
void pmc_counter_blame(const struct pmc_counter *counter, struct pmc_error *error);

/* An object that pins counters of its own, for such hints to name. */
struct pmc_pinner {
    const struct pmc_object *object; /* NULL while it pins none */
    LIST_ENTRY(pmc_pinner) link;
};

void pmc_pinner_set(struct pmc_pinner *pinner, struct pmc_counters *counters,
                    const struct pmc_object *object);
