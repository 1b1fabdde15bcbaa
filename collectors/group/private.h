/*
 * A group from the inside.
 *
 *     group -> bundles -> rows -> counters
 *
 * A bundle is the events of one set that share a PMU. It has a row of totals for each CPU, fed by
 * the kernel's counters there, and a scope for each series, which adds up some of those rows.
 */
#pragma once

#include "collectors/counter/totals.h"
#include "collectors/counter/tracepoint_refs.h"
#include "hierarchy.h"
#include "pmc/group.h"
#include "spec.h"
#include "task.h"

enum { PMC_ITEM_SIZE = 96 };

struct pmc_groups {
    struct pmc_host *host;
    struct pmc_catalogue *catalogue;
    struct pmc_hierarchy hierarchy;
    struct pmc_ring_reader reader;
    struct pmc_releaser releaser;
    int uevents; /* or -1 */
    struct pmc_watch hotplug;
    LIST_HEAD(, pmc_group) all;
};

/* One event as the user named it. */
struct pmc_member {
    const char *name;
    size_t set, index;
    struct pmc_event *event;   /* NULL if this host has none such */
    enum pmc_error_kind fault; /* why a configured group does without it, on some PMU or on all */
    struct pmc_labels *labels;
    double scale; /* the event's, here so that a scrape need not fetch the event */
};

struct pmc_scope {
    struct pmc_scope *next;
    uint64_t id; /* of the CPU or the socket */
    struct pmc_totals *rows;
    struct pmc_labels *labels;
};

struct pmc_group_set {
    struct pmc_group_set *next;
    size_t set;
    const struct pmc_pmu *pmu;
    struct pmc_attrs attrs;
    struct pmc_member **members; /* beside the attrs's events */
    bool anywhere;               /* one row follows the process from CPU to CPU */
    bool tried;                  /* the kernel has accepted it on one of its CPUs */
    struct pmc_totals *rows;
    struct pmc_scope *scopes;
    enum pmc_error_kind gap; /* the reason that the group's gaps now give for it */
};

struct pmc_group {
    struct pmc_object *object;
    struct pmc_groups *module;
    const struct pmc_group_spec *spec;
    const struct pmc_target *target;
    LIST_ENTRY(pmc_group) link;

    json_t *sets; /* arrays of names */
    struct pmc_member *members;
    size_t member_count;
    struct pmc_group_set *bundles;
    struct pmc_boundaries *boundaries;
    struct pmc_tracepoint_ref *refs;
    bool names_sets, names_pmus; /* whether those labels tell anything apart */
    struct pmc_labels *labels, *info;

    bool opened, running;
    bool settled;    /* nothing has been counted since the last read */
    bool stale;      /* the counters may not be where they should */
    int64_t started; /* for the first time, or 0 */
    unsigned generation;
    char missing[PMC_ITEM_SIZE]; /* the item of the gap for CPUs, if there is one */

    struct pmc_perf_target place;
    struct pmc_cgroup_watch cgroup;
    bool unsure; /* the last look at the cgroup failed */
    struct pmc_task task;
    size_t thread_limit;
    char *home; /* the cgroup of the target process */
};

/* What is counted: the whole system, a cgroup or a process. Only `open` is required. */
struct pmc_target {
    /* Adds to `needs`; `copies` is how many counters each row may come to have. */
    bool (*plan)(struct pmc_group *group, size_t *copies, struct pmc_error *error);
    /* Opens the counters, or makes the group pending. */
    bool (*open)(struct pmc_group *group, struct pmc_error *error);
    /* Catches up with news that the loop has yet to deliver. */
    void (*poll)(struct pmc_group *group);
    bool (*covers)(const struct pmc_group *group, pid_t pid);
    /* Lets go of the target; may be called twice, or without `open`. */
    void (*release)(struct pmc_group *group);
};

extern const struct pmc_target pmc_cgroup_target, pmc_process_target;

#define pmc_sets_foreach(bundle, group)                                                            \
    for (struct pmc_group_set * (bundle) = (group)->bundles; (bundle); (bundle) = (bundle)->next)
#define pmc_totals_foreach(row, bundle)                                                            \
    for (struct pmc_totals * (row) = (bundle)->rows; (row); (row) = (row)->next)

/* plan.c: from the spec to members, bundles and needs. */
bool pmc_group_plan(struct pmc_group *group, struct pmc_error *error);
/* A configured group notes why it must do without an event, and goes on. Any other fails. */
bool pmc_group_do_without(struct pmc_group *group, struct pmc_member *member,
                          struct pmc_error *error);

/* bundle.c */
bool pmc_group_set_enrol(struct pmc_group *group, struct pmc_member *member,
                         const struct pmc_encoding *encoding);
void pmc_group_set_free(struct pmc_group_set *bundle);
/* The CPUs on which it should count now. */
void pmc_group_set_cpus(const struct pmc_group *group, const struct pmc_group_set *bundle,
                        struct pmc_cpus *cpus);
/* Makes the rows for these CPUs, and their scopes, where it has none. */
bool pmc_group_set_cover(const struct pmc_group *group, struct pmc_group_set *bundle,
                         const struct pmc_cpus *cpus);

/* trial.c: asks the kernel which events it will count together. */
bool pmc_group_probe(struct pmc_group *group, struct pmc_error *error);
/* Explains the errno of a failed pmc_perf_group_open, and yields false. */
bool pmc_group_refusal(const struct pmc_group *group, const struct pmc_group_set *bundle,
                       size_t culprit, struct pmc_error *error);

/* spread.c: brings the rows, and the counters of a live group, into line with the online CPUs. */
bool pmc_group_follow_cpus(struct pmc_group *group, struct pmc_error *error);

/* update.c: brings the totals and the gaps up to date. False if a read failed. */
bool pmc_group_update(struct pmc_group *group);
/* Starts or stops every counter. */
void pmc_group_switch(struct pmc_group *group, bool running);
/* Reads every counter and drops what it has counted. False if a read failed. */
bool pmc_group_discard(struct pmc_group *group);
/* Closes the counters of one thread, or all for 0. */
void pmc_group_detach(struct pmc_group *group, pid_t thread);
/* Takes the last counts and closes every counter. */
void pmc_group_wind_up(struct pmc_group *group);
/* The same for good, since the target has ended. */
void pmc_group_finish(struct pmc_group *group);

/* report.c */
void pmc_group_collect(const struct pmc_group *group, struct pmc_scrape *scrape);
void pmc_group_describe(const struct pmc_group *group, json_t *reading);
void pmc_group_explain(const struct pmc_group *group, json_t *report);
