/*
 * A group from the inside. Its events are the columns of its feeds: one for each list and PMU, and
 * one for each source of times. Each of its targets has a table of totals for each feed.
 */
#pragma once

#include "collectors/group/cgroup/follower.h"
#include "collectors/group/cgroup/pod_names.h"
#include "collectors/group/cgroup/watch.h"
#include "pmc/counter.h"
#include "pmc/metric.h"
#include "spec.h"

enum {
    PMC_ITEM_SIZE = 96,
    PMC_MARKS = 4, /* in a window: so a series covers from three quarters of it to all of it */
};

struct pmc_group;
struct pmc_target;

/* What all groups share. */
struct pmc_groups {
    struct pmc_host *host;
    struct pmc_catalogue *catalogue;
    struct pmc_counters *counters;
    struct pmc_sampler *sampler;
    struct pmc_host_listener listener;
    struct pmc_cgroup_watcher watcher;
    struct pmc_cgroup_follower follower;
    struct pmc_pod_names pod_names;
    struct pmc_task_records *task_records;      /* while a job counts a process */
    size_t tenants_series, tenants_descriptors; /* of all tenants' cgroups, in all groups */
    struct pmc_owner *owners;                   /* of those cgroups and of root's, by tenant */
    LIST_HEAD(, pmc_group) open;
    json_t *bpf_check; /* kept, since loading the programs takes a tenth of a second */
};

/* One event as the user named it. It is the `data` of each feed's column that counts it. */
struct pmc_group_event {
    const char *name;
    size_t list; /* which of the group's `lists` has it */
    struct pmc_spec_place place;
    enum pmc_tool tool;
    struct pmc_event *event;   /* NULL for a tool event, or if this host has none such */
    enum pmc_error_kind fault; /* why a configured group does without it, on some PMU or on all */
    struct pmc_labels *labels;
    double scale; /* the event's, here so that a scrape need not fetch the event */
};

/* The CPUs on which something is not counted, and why if not because they are offline. */
struct pmc_uncounted {
    struct pmc_cpus cpus;
    struct pmc_error *error;
    bool failed;
};

/* A source of some columns. Nothing that shows totals knows what type it is. */
struct pmc_feed {
    const struct pmc_feed_type *type;
    struct pmc_group *group;
    size_t index;              /* among the group's */
    struct pmc_set set;        /* its columns. Only those of a PMU have encodings */
    const struct pmc_pmu *pmu; /* NULL for times, which have one row for a whole target */
    size_t list;               /* the `set` label */
    bool anywhere;             /* one row follows the process from CPU to CPU */
    bool probed;               /* the kernel has accepted it on one of its CPUs */

    /* The type's, while it is open. */
    void *state;
    const struct pmc_table *cpu_table; /* the CPUs' own totals, if no target has them */
};

/* Only `add` and `run` are required. Those without a target act on all that the group has. */
struct pmc_feed_type {
    const char *name; /* of a source of times, in saved totals */
    size_t target_state_size;

    bool (*open)(struct pmc_feed *feed, struct pmc_error *error);
    /* Called after a failed `open` too, and when every target has ended. */
    void (*close)(struct pmc_feed *feed);
    /* The target is new: sets up its state, and gives it rows. False without memory. */
    bool (*add)(struct pmc_feed *feed, struct pmc_target *target);
    /* It has come to exist. False if that calls for a repair. */
    bool (*begin)(struct pmc_feed *feed, struct pmc_target *target);
    /* It has ceased to, or is being freed. With `keep`, its last counts are folded. */
    void (*end)(struct pmc_feed *feed, struct pmc_target *target, bool keep);
    void (*remove)(struct pmc_feed *feed, struct pmc_target *target);

    /* A stop folds all that was counted up to it. */
    void (*run)(struct pmc_feed *feed, bool running);
    /* Opens what is missing or dead on the CPUs that are online, and closes it on the others. */
    void (*repair)(struct pmc_feed *feed, struct pmc_uncounted *uncounted);

    /* Says what the next pmc_counters_fetch is to read. */
    void (*queue)(struct pmc_feed *feed);
    /* Adds what has been fetched to the targets' rows. Returns enum pmc_problem. */
    unsigned (*fold)(struct pmc_feed *feed);
    /* The same for one of BPF's rows, which come at the end of anyone's fetch. */
    void (*take)(struct pmc_feed *feed, struct pmc_target *target,
                 const struct pmc_cgroup_counts *counts);
    /* As pmc_samples_take, on the sampler's thread. */
    enum pmc_sample_state (*sample)(const struct pmc_feed *feed, const struct pmc_target *target,
                                    double *counts);
};

/* What a group counts. Once the group is open, it does not change. */
struct pmc_group_plan {
    json_t *lists; /* arrays of names */
    struct pmc_group_event *events;
    size_t event_count;
    struct pmc_feed *feeds; /* those of PMUs come first */
    size_t feed_count;
    struct pmc_boundaries *boundaries;
    bool names_sets, names_pmus; /* whether those labels tell anything apart */
    bool uses_ipc_registers;
    bool has_waits;
    bool wants_bpf;

    struct pmc_metrics *metrics;
    struct pmc_labels **metric_labels;
    size_t first_input; /* among the events */

    struct pmc_labels *labels, *info;
    size_t series_each, descriptors_each; /* of one target */
    size_t threads, counters_each;        /* of a process when it was planned, and on each thread */
    char beyond_the_job[128];             /* for needs.why */
};

/* Only run.c writes it. */
struct pmc_run_state {
    bool open;
    bool running;
    int64_t started; /* for the first time, or 0 */
    struct pmc_timer repair;
    char missing[PMC_ITEM_SIZE];    /* the item of the gap for CPUs, if there is one */
    enum pmc_error_kind *feed_gaps; /* by feed: the reason that the group's gaps now give */
};

/* When a running group last noted where its totals stood. Only marks.c writes it. */
struct pmc_marks {
    struct pmc_timer timer;
    size_t count; /* the oldest mark is at this index, modulo PMC_MARKS */
    int64_t times[PMC_MARKS];
};

struct pmc_group {
    struct pmc_object *object;
    struct pmc_groups *module;
    const struct pmc_group_spec *spec;
    const struct pmc_target_type *type;
    void *state; /* the type's own */
    LIST_ENTRY(pmc_group) link;

    struct pmc_group_plan plan;
    TAILQ_HEAD(, pmc_target) targets;
    struct pmc_run_state run;
    struct pmc_marks marks;
    struct pmc_group_sampling *sampling; /* NULL without a period */
    struct pmc_group_listener *listener; /* NULL unless it listens to the cgroup tree */
};

/* A kind of target. Of its functions, only `open` and `cpu_times` are required. */
struct pmc_target_type {
    const char *field; /* of the spec, which chooses it; NULL for the whole host */
    size_t state_size;
    bool by_thread; /* its handles are on threads, so they outlast every CPU */
    bool has_many;  /* each target then has a `listing` */
    bool is_cgroup;

    /* Adds to `needs`, and for a process sets the plan's `threads`. */
    bool (*plan)(struct pmc_group *group, struct pmc_error *error);
    /* Opens the feeds and makes the targets, or leaves the group pending. */
    bool (*open)(struct pmc_group *group, struct pmc_error *error);
    /* Before each read: takes in what the loop has yet to deliver. It opens nothing. */
    void (*poll)(struct pmc_group *group);
    /* Tries again what could not be done, before a repair and before any request but a scrape. */
    void (*review)(struct pmc_group *group);
    /* There are new names of pods. */
    void (*rename)(struct pmc_group *group);
    /* Brings the user and system time that a target has used up to date, in nanoseconds. */
    bool (*cpu_times)(const struct pmc_group *group, const struct pmc_target *target,
                      uint64_t used[2]);
    bool (*covers)(const struct pmc_group *group, pid_t pid);
    /* Adds what is particular to it to a reading, to the report of a dry run, or to a scrape. */
    void (*describe)(const struct pmc_group *group, json_t *document);
    void (*collect)(const struct pmc_group *group, struct pmc_scrape *scrape);

    /* With `has_many`: each adds to what is saved of a target, or of the group for NULL. */
    void (*save)(const struct pmc_group *group, const struct pmc_target *target, json_t *saved);
    /* The target that is to take those totals, or NULL. */
    struct pmc_target *(*restore_target)(struct pmc_group *group, json_t *saved);
    /* After them all. */
    void (*restore)(struct pmc_group *group, json_t *saved);

    /* Lets go of what it watches; may be called without `open`, and again after it finished. */
    void (*release)(struct pmc_group *group);
    /* Frees what `state` points to, once the targets are gone. */
    void (*destroy)(struct pmc_group *group);
};

#define pmc_feeds_foreach(feed, group)                                                             \
    for (struct pmc_feed * (feed) = (group)->plan.feeds;                                           \
         (feed) - (group)->plan.feeds < (ptrdiff_t)(group)->plan.feed_count; (feed)++)
#define pmc_events_foreach(event, group)                                                           \
    for (struct pmc_group_event * (event) = (group)->plan.events;                                  \
         (event) - (group)->plan.events < (ptrdiff_t)(group)->plan.event_count; (event)++)

/* What a reading covers. */
static inline enum pmc_span pmc_reading_span(const struct pmc_group *group)
{
    return group->object->reads_totals ? PMC_SINCE_START : PMC_SINCE_RESET;
}

static inline struct pmc_group_event *pmc_event_at(const struct pmc_feed *feed, size_t column)
{
    return feed->set.events[column].data;
}

/* A process may start a few more threads before its counters are attached. */
static inline size_t pmc_group_most_threads(const struct pmc_group *group)
{
    return group->plan.threads + group->plan.threads / 4 + 3;
}

/* The copies of its counters when a process has so many tasks, offspring included. */
static inline size_t pmc_group_inherited(const struct pmc_group *group, size_t tasks)
{
    return tasks ? (tasks - 1) * group->plan.counters_each : 0;
}
