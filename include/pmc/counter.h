/*
 * The one reader of counters, for groups and observe slices. For the loop's thread alone, unless a
 * function says otherwise.
 *
 *     set ---- counter ---- row of totals ---- handle
 *     what     for whom     on which CPU       what its back end has open there
 */
#pragma once

#include <sys/queue.h>

#include "pmc/event.h"
#include "pmc/object.h"
#include "pmc/totals.h"

/* What all counters share: threads, the pair behind the defaults, and the turns on the PMU. */
struct pmc_counters;

/* Borrows both. Free it after every set and counter. */
struct pmc_counters *pmc_counters_new(struct pmc_host *host, struct pmc_catalogue *catalogue,
                                      struct pmc_error *error);
void pmc_counters_free(struct pmc_counters *counters);
/* Before any set is open: how many descriptors may wait to be closed by another thread. */
void pmc_counters_set_closing_room(struct pmc_counters *counters, size_t descriptors);

/* The ways to open and read a set. */
struct pmc_backend;
/* One perf_event group for each handle. */
extern const struct pmc_backend pmc_perf_backend;
/* The same, less or only what happens in interrupts and idle time. It needs `boundaries`. */
extern const struct pmc_backend pmc_irq_filter_backend;
/* A whole CPU's instructions and then cycles, from the source that takes least from the PMU. */
extern const struct pmc_backend pmc_ipc_backend;

enum { PMC_INSTRUCTIONS, PMC_CYCLES, PMC_PAIR };

/* Those two events, on the core PMU that this CPU has. */
bool pmc_ipc_encodings(struct pmc_catalogue *catalogue, unsigned levels, int cpu,
                       struct pmc_encoding encodings[PMC_PAIR], struct pmc_error *error);
/* The events that pmc_ipc_backend really opens: a new {"instructions": ..., "cycles": ...}. */
json_t *pmc_ipc_source(struct pmc_counters *counters);

/* Events of one PMU that are counted together. Its owner fills it, and it stays where it is. */
struct pmc_set {
    struct pmc_counters *counters;
    const struct pmc_backend *backend;
    const struct pmc_object *owner; /* for hints to name */
    const struct pmc_pmu *pmu;
    struct pmc_set_event {
        const struct perf_event_attr *attr;
        bool snapshot;
        void *data;     /* the owner's */
        unsigned width; /* as in its encoding */
    } * events;
    size_t count;
    bool has_leader; /* the first event is `slots`, under which alone the others open */
    size_t siblings; /* other sets of the owner, with which it takes turns */
    const struct pmc_boundaries *boundaries;
    struct pmc_bpf_program *program;
    bool sampled;       /* another thread reads it too; set before its counters have rows */
    bool slow_to_close; /* so another thread closes its handles, if there is room */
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

enum pmc_filter { PMC_INCLUDE, PMC_EXCLUDE, PMC_ONLY };

/* This host's tracepoints for the two filters, for the caller to free(). */
struct pmc_boundaries *pmc_boundaries_new(struct pmc_catalogue *catalogue,
                                          enum pmc_filter interrupts, enum pmc_filter idle,
                                          struct pmc_error *error);
size_t pmc_boundaries_count(const struct pmc_boundaries *boundaries);
enum { PMC_RING_SIZE = 4 << 20, PMC_RING_READER_DESCRIPTORS = 2 };

/*
 * Closing the last event on a tracepoint takes the kernel tens of milliseconds. A reference makes
 * sure that no counter's is the last, and is released on another thread. Starts zeroed.
 */
struct pmc_tracepoint_refs {
    struct pmc_tracepoint **held;
    size_t count;
};

/* Adds the set's tracepoints. A failure costs only time. */
void pmc_tracepoints_hold(struct pmc_tracepoint_refs *refs, const struct pmc_set *set);
void pmc_tracepoints_release(struct pmc_tracepoint_refs *refs, struct pmc_counters *counters);

/* The rows that one series adds up: a CPU's, a socket's, or all. */
struct pmc_scope {
    struct pmc_scope *next; /* by rising id */
    uint64_t id;
    struct pmc_totals *rows;
    struct pmc_labels *labels; /* the owner's to set; freed with the counter */
};

/* One set, counted for one target. Its owner fills the first three and zeroes the rest. */
struct pmc_counter {
    const struct pmc_set *set;
    const char *cgroup; /* that is counted, or where the process lives; NULL for the whole host */
    bool of_process;

    struct pmc_totals *rows;
    struct pmc_scope *scopes;
    bool running;

    /* The rotation's. */
    bool claims;      /* it is on the rotation's list */
    bool takes_turns; /* with a process's counter, or as one */
    bool yields;      /* it is off the PMU for a process's turn */
    LIST_ENTRY(pmc_counter) link;
};

#define pmc_rows_foreach(row, counter)                                                             \
    for (struct pmc_totals * (row) = (counter)->rows; (row); (row) = (row)->next)

/* Closes it and frees its rows. */
void pmc_counter_clear(struct pmc_counter *counter);
/* The row of this CPU and scope, which is made if need be. NULL without memory. */
struct pmc_totals *pmc_counter_row(struct pmc_counter *counter, int cpu, uint64_t scope);

/*
 * Opens one more handle for a row, running if the counter is. On failure errno says why, and
 * `culprit` is the index of the event that was refused, or at least the set's count if none was.
 */
bool pmc_counter_attach(struct pmc_counter *counter, struct pmc_totals *row,
                        struct pmc_perf_target target, size_t *culprit);
/* Closes the handles of one thread, or all for 0, without reading them. */
void pmc_counter_detach(struct pmc_counter *counter, struct pmc_totals *row, pid_t thread);

void pmc_counter_run(struct pmc_counter *counter, bool running);
/* Asks for turns on the PMU, as running does, ahead of an exec that is to start the counter. */
void pmc_counter_claim(struct pmc_counter *counter, bool wanted);

/* How a read went, as bits. */
enum pmc_read_news {
    PMC_READ_CLOSED = 1 << 0, /* its CPU has been offline, so the row's handles are now closed */
    PMC_READ_FAILED = 1 << 1,
    PMC_READ_LOST = 1 << 2, /* a filter missed records */
};

/* Reads a row's handles into its totals, or for `keep` false drops what they have counted. */
unsigned pmc_counter_read(struct pmc_counter *counter, struct pmc_totals *row, bool keep);
/*
 * The same from any thread, for a counter that the caller has to itself. Handles that have died
 * stay open, and each later call says PMC_READ_CLOSED again, until the loop detaches them.
 */
unsigned pmc_counter_gather(struct pmc_counter *counter, struct pmc_totals *row, bool keep);

enum pmc_sample_state {
    PMC_SAMPLE_WHOLE,
    PMC_SAMPLE_ABSENT, /* nothing is open */
    PMC_SAMPLE_BROKEN, /* a read failed, records were lost, or the set had no turn on the PMU */
};

/*
 * From any thread, for a set that is `sampled`: reads every row, and gives each event's scaled
 * growth since the last sample, over all CPUs. The rows show it after their next pmc_counter_read.
 */
enum pmc_sample_state pmc_counter_sample(struct pmc_counter *counter, double *counts);

/* How long the counter may have to wait for its turn on the PMU. */
int64_t pmc_counter_round(const struct pmc_counter *counter);
/* Gives an error about starvation the hint that names what holds the PMU's counters. */
void pmc_counter_blame(const struct pmc_counter *counter, struct pmc_error *error);

/* An object that pins counters of its own, for such hints to name. */
struct pmc_pinner {
    const struct pmc_object *object; /* NULL while it pins none */
    LIST_ENTRY(pmc_pinner) link;
};

void pmc_pinner_set(struct pmc_pinner *pinner, struct pmc_counters *counters,
                    const struct pmc_object *object);
