/*
 * A group from the inside.
 *
 *     group -> bundles -> cells -> counters
 *
 * A bundle is the events of one set that share a PMU. It has a cell of totals for each CPU, fed by
 * the kernel's counters there, and a scope for each series, which adds up some of those cells.
 */
#pragma once

#include "anchors.h"
#include "cell.h"
#include "hierarchy.h"
#include "pmc/group.h"
#include "spec.h"
#include "task.h"

enum { PMC_ITEM_SIZE = 96 };

struct pmc_groups {
    struct pmc_host *host;
    struct pmc_catalogue *catalogue;
    struct pmc_hierarchy hierarchy;
    struct pmc_drain drain;
    struct pmc_reaper reaper;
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
    struct pmc_cell *cells;
    struct pmc_labels *labels;
};

struct pmc_bundle {
    struct pmc_bundle *next;
    size_t set;
    const struct pmc_pmu *pmu;
    struct pmc_lineup lineup;
    struct pmc_member **members; /* beside the lineup's events */
    bool anywhere;               /* one cell follows the process from CPU to CPU */
    bool tried;                  /* the kernel has accepted it on one of its CPUs */
    struct pmc_cell *cells;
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
    struct pmc_bundle *bundles;
    struct pmc_markers *markers;
    struct pmc_anchor *anchors;
    bool names_sets, names_pmus; /* whether those labels tell anything apart */
    struct pmc_labels *labels, *info;

    bool opened, running;
    bool settled;    /* nothing has been counted since the last read */
    bool stale;      /* the counters may not be where they should */
    int64_t started; /* for the first time, or 0 */
    unsigned generation;
    char missing[PMC_ITEM_SIZE]; /* the item of the gap for CPUs, if there is one */

    struct pmc_place place;
    struct pmc_trail trail;
    bool unsure; /* the last look at the cgroup failed */
    struct pmc_task task;
    size_t thread_limit;
    char *home; /* the cgroup of the target process */
};

/* What is counted: the whole system, a cgroup or a process. Only `open` is required. */
struct pmc_target {
    /* Adds to `needs`; `copies` is how many counters each cell may come to have. */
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

#define pmc_bundles_foreach(bundle, group)                                                         \
    for (struct pmc_bundle * (bundle) = (group)->bundles; (bundle); (bundle) = (bundle)->next)
#define pmc_cells_foreach(cell, bundle)                                                            \
    for (struct pmc_cell * (cell) = (bundle)->cells; (cell); (cell) = (cell)->next)

/* plan.c: from the spec to members, bundles and needs. */
bool pmc_group_plan(struct pmc_group *group, struct pmc_error *error);
/* A configured group notes why it must do without an event, and goes on. Any other fails. */
bool pmc_group_do_without(struct pmc_group *group, struct pmc_member *member,
                          struct pmc_error *error);

/* bundle.c */
bool pmc_bundle_enrol(struct pmc_group *group, struct pmc_member *member,
                      const struct pmc_encoding *encoding);
void pmc_bundle_free(struct pmc_bundle *bundle);
/* The CPUs on which it should count now. */
void pmc_bundle_cpus(const struct pmc_group *group, const struct pmc_bundle *bundle,
                     struct pmc_cpus *cpus);
/* Makes the cells for these CPUs, and their scopes, where it has none. */
bool pmc_bundle_cover(const struct pmc_group *group, struct pmc_bundle *bundle,
                      const struct pmc_cpus *cpus);

/* trial.c: asks the kernel which events it will count together. */
bool pmc_group_try(struct pmc_group *group, struct pmc_error *error);
/* Explains the errno of a failed pmc_counter_open, and yields false. */
bool pmc_group_refusal(const struct pmc_group *group, const struct pmc_bundle *bundle,
                       size_t culprit, struct pmc_error *error);

/* spread.c: brings the cells, and the counters of a live group, into line with the online CPUs. */
bool pmc_group_spread(struct pmc_group *group, struct pmc_error *error);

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
