/* What has series of its own: the host, a cgroup or a process. */
#pragma once

#include "group.h"

/* How one of many cgroups is shown. Its type owns it. */
struct pmc_listing {
    struct pmc_labels *labels;
    int64_t gone;              /* since when, or 0 */
    bool nested;               /* in another of them */
    bool sandbox;              /* the container that only holds a pod's namespaces */
    struct pmc_naming *naming; /* while it awaits its names, and so has no series yet */
};

/* Where a target is while it exists. */
struct pmc_presence {
    int64_t since; /* on pmc_now's clock; 0 while it does not exist */
    bool is_new;   /* it had used nothing before then */
    struct pmc_perf_target where;
};

struct pmc_target {
    TAILQ_ENTRY(pmc_target) link;
    struct pmc_group *group;
    const char *cgroup; /* that is counted, or where the process lives; NULL for the host */
    struct pmc_listing *listing; /* NULL for a group's only target */
    struct pmc_presence presence;
    enum pmc_error_kind fault; /* why it has no values, as long as it has measured none */
    int64_t created;           /* on the wall clock: when its totals were zero */

    /* For the reports. Each is made when it is first needed. */
    struct pmc_labels *labels; /* of the series that have no scope */
    struct pmc_window *windows;
    struct pmc_neighbours *neighbours;

    struct pmc_target_feed {
        struct pmc_table table;
        void *state; /* of the feed's type */
    } feeds[];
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

#define pmc_targets_foreach(target, group)                                                         \
    for (struct pmc_target * (target) = TAILQ_FIRST(&(group)->targets); (target);                  \
         (target) = TAILQ_NEXT(target, link))

static inline struct pmc_table *pmc_table_of(const struct pmc_feed *feed,
                                             const struct pmc_target *target)
{
    return (struct pmc_table *)&target->feeds[feed->index].table;
}

static inline void *pmc_state_of(const struct pmc_feed *feed, const struct pmc_target *target)
{
    return target->feeds[feed->index].state;
}

/* A new target at the end of the group's, which does not exist yet. It borrows `cgroup`. */
struct pmc_target *pmc_target_new(struct pmc_group *group, const char *cgroup,
                                  struct pmc_error *error);
void pmc_target_free(struct pmc_target *target);

/* NULL for a group of a type that has many. */
static inline struct pmc_target *pmc_only_target(const struct pmc_group *group)
{
    return group->type->has_many ? NULL : TAILQ_FIRST(&group->targets);
}

/* Why a target has no value for some of its rows together. */
static inline enum pmc_error_kind pmc_target_fault(const struct pmc_target *target,
                                                   const struct pmc_coverage *coverage)
{
    if (target->fault == PMC_PERMISSION || (target->fault && !coverage->measured))
        return target->fault;
    return pmc_coverage_fault(coverage);
}

/* A match that has gone may have done all its work in the part that was missed. */
static inline bool pmc_target_zero_is_doubtful(const struct pmc_target *target)
{
    return target->fault == PMC_LOST && target->listing && target->listing->gone;
}

/* Why it has no value for a row of times. */
static inline enum pmc_error_kind pmc_times_fault(const struct pmc_target *target,
                                                  const struct pmc_totals *row)
{
    return row->fault || row->enabled.now ? row->fault : target->fault;
}

/* Whether its totals show that any of its tasks has run. */
bool pmc_target_has_run(const struct pmc_target *target);
/* Gives one of BPF's rows to each of its feeds. */
void pmc_target_take(struct pmc_target *target, const struct pmc_cgroup_counts *counts);

/* New labels for a target's series. `set`, `pmu` and `scope` may each be NULL. */
struct pmc_labels *pmc_target_labels(const struct pmc_target *target, const char *set,
                                     const char *pmu, const uint64_t *scope);
/* Those with none of the three, which it keeps; or NULL. */
struct pmc_labels *pmc_target_own_labels(struct pmc_target *target);
/* A label's value, or NULL if the object has a label of that name, which wins. */
const char *pmc_unless_labelled(const struct pmc_group *group, const char *name, const char *value);

/* The CPUs on which a PMU's feed should count now. */
void pmc_feed_cpus(const struct pmc_feed *feed, struct pmc_cpus *cpus);
/* The id of the scope that a CPU's counts go to: the CPU, its socket, or 0. */
uint64_t pmc_group_scope(const struct pmc_group *group, int cpu);
/* Explains the errno of a failed pmc_counter_attach or pmc_set_probe, and yields false. */
bool pmc_feed_refusal(const struct pmc_feed *feed, const char *cgroup, size_t culprit,
                      struct pmc_error *error);
