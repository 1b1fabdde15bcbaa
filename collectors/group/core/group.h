/*
 * A group from the inside. Its events fall into sets, one for each list and PMU. Each of its
 * targets has a counter for each set.
 */
#pragma once

#include "collectors/group/cgroup/watch.h"
#include "pmc/counter.h"
#include "pmc/metric.h"
#include "spec.h"

enum { PMC_ITEM_SIZE = 96 };

/* What all groups share. */
struct pmc_groups {
    struct pmc_host *host;
    struct pmc_catalogue *catalogue;
    struct pmc_counters *counters;
    struct pmc_sampler *sampler;
    struct pmc_cgroup_watcher watcher;
    int uevents; /* or -1 */
    struct pmc_watch hotplug;
    struct pmc_task_records *task_records; /* while a job counts a process */
    LIST_HEAD(, pmc_group) all;
    json_t *bpf_check; /* kept, since loading the programs takes a tenth of a second */
};

/* One event as the user named it. It is the `data` of each set's event that counts it. */
struct pmc_group_event {
    const char *name;
    size_t list; /* which of the group's `lists` has it */
    struct pmc_spec_place place;
    enum pmc_tool tool;        /* such an event is in no set */
    struct pmc_event *event;   /* NULL if this host has none such */
    enum pmc_error_kind fault; /* why a configured group does without it, on some PMU or on all */
    struct pmc_labels *labels;
    double scale; /* the event's, here so that a scrape need not fetch the event */
};

struct pmc_group_set {
    struct pmc_set set;
    size_t list;             /* the `set` label */
    bool anywhere;           /* one row follows the process from CPU to CPU */
    bool probed;             /* the kernel has accepted it on one of its CPUs */
    enum pmc_error_kind gap; /* the reason that the group's gaps now give for it */
};

/* Where the inputs of a group's metrics stood in one scope, at each of the last few marks. */
struct pmc_window {
    struct pmc_window *next; /* by rising scope */
    uint64_t scope;
    struct pmc_labels *labels;
    struct pmc_input_sum {
        double count, enabled, running;
    } marks[];
};

/* What has series of its own: the host, a cgroup or a process. */
struct pmc_target {
    TAILQ_ENTRY(pmc_target) link;
    struct pmc_perf_target where;
    bool attached;             /* it is to have a handle at `where` on each CPU */
    enum pmc_error_kind fault; /* why it has no values, as long as it has measured none */
    int64_t created;           /* on the wall clock: when its totals were zero */

    /* For a group with metrics or tool events. */
    struct pmc_totals *times;
    struct pmc_labels *time_labels;
    int64_t ticked;   /* when `times` was last added to; 0 while it stands still */
    uint64_t used[2]; /* the user and system time by then */
    struct pmc_window *windows;

    /* For one of many cgroups. */
    const char *path;
    struct pmc_labels *labels;
    int64_t gone;     /* since when, or 0 */
    bool nested;      /* in another of them */
    bool through_bpf; /* its rows have no handles, and are fed by the type */
    bool hidden;      /* it only has the handles that feed those */

    struct pmc_counter counters[];
};

struct pmc_group {
    struct pmc_object *object;
    struct pmc_groups *module;
    const struct pmc_group_spec *spec;
    const struct pmc_target_type *type;
    void *state; /* the type's own */
    LIST_ENTRY(pmc_group) link;

    json_t *lists; /* arrays of names */
    struct pmc_group_event *events;
    size_t event_count;
    struct pmc_group_set *sets;
    size_t set_count;
    TAILQ_HEAD(, pmc_target) targets;
    struct pmc_boundaries *boundaries;
    struct pmc_tracepoint_refs tracepoints;
    struct pmc_group_sampling *sampling; /* NULL without a period */
    bool names_sets, names_pmus;         /* whether those labels tell anything apart */
    struct pmc_labels *labels, *info;
    size_t series_each, descriptors_each; /* of one target */
    size_t threads, counters_each;        /* of a process when it was planned, and on each thread */

    struct pmc_metrics *metrics;
    struct pmc_labels **metric_labels;
    size_t first_input; /* among the events */
    struct pmc_timer marker;
    size_t marks;
    bool has_tools, wants_cpu_times;

    bool opened, running;
    bool settled;    /* nothing has been counted since the last read */
    bool stale;      /* the handles may not be where they should */
    int64_t started; /* for the first time, or 0 */
    unsigned generation;
    char missing[PMC_ITEM_SIZE]; /* the item of the gap for CPUs, if there is one */
};

/* A kind of target. Of its functions, only `open` and `cpu_times` are required. */
struct pmc_target_type {
    const char *field; /* of the spec, which chooses it; NULL for the whole host */
    size_t state_size;
    bool by_thread; /* its handles are on threads, so they outlast every CPU */

    /* Adds to `needs`, and for a process sets the group's `threads`. */
    bool (*plan)(struct pmc_group *group, struct pmc_error *error);
    /* Makes the targets and opens their handles, or leaves the group pending. */
    bool (*open)(struct pmc_group *group, struct pmc_error *error);
    /* Catches up with news that the loop has yet to deliver. */
    void (*poll)(struct pmc_group *group);
    /* After the handles are read, feeds the rows that have none. False if that failed. */
    bool (*gather)(struct pmc_group *group);
    /* Only for a type with many targets: the one to take the saved totals of a path, or NULL. */
    struct pmc_target *(*restore)(struct pmc_group *group, const char *path, int64_t gone);
    /* The user and the system time that a target has used, in nanoseconds. */
    bool (*cpu_times)(const struct pmc_group *group, const struct pmc_target *target,
                      uint64_t used[2]);
    bool (*covers)(const struct pmc_group *group, pid_t pid);
    /* Adds what is particular to it to a reading, or to the report of a dry run. */
    void (*describe)(const struct pmc_group *group, json_t *document);
    /* Lets go of what it watches; may be called without `open`, and again after it finished. */
    void (*release)(struct pmc_group *group);
    /* Frees what `state` points to, once the targets are gone. */
    void (*destroy)(struct pmc_group *group);
};

#define pmc_sets_foreach(set, group)                                                               \
    for (struct pmc_group_set * (set) = (group)->sets;                                             \
         (set) - (group)->sets < (ptrdiff_t)(group)->set_count; (set)++)
#define pmc_events_foreach(event, group)                                                           \
    for (struct pmc_group_event * (event) = (group)->events;                                       \
         (event) - (group)->events < (ptrdiff_t)(group)->event_count; (event)++)
#define pmc_targets_foreach(target, group)                                                         \
    for (struct pmc_target * (target) = TAILQ_FIRST(&(group)->targets); (target);                  \
         (target) = TAILQ_NEXT(target, link))
#define pmc_counters_foreach(counter, target, group)                                               \
    for (struct pmc_counter * (counter) = (target)->counters;                                      \
         (counter) < (target)->counters + (group)->set_count; (counter)++)

static inline const struct pmc_group_set *pmc_set_of(const struct pmc_counter *counter)
{
    return (const struct pmc_group_set *)counter->set;
}

static inline struct pmc_group_event *pmc_event_at(const struct pmc_set *set, size_t index)
{
    return set->events[index].data;
}

/* A process may start a few more threads before its counters are attached. */
static inline size_t pmc_group_most_threads(const struct pmc_group *group)
{
    return group->threads + group->threads / 4 + 3;
}

/* The copies of its counters when a process has so many tasks, offspring included. */
static inline size_t pmc_group_inherited(const struct pmc_group *group, size_t tasks)
{
    return tasks ? (tasks - 1) * group->counters_each : 0;
}
