/* A group's targets, and where their counters belong. */
#pragma once

#include "group.h"

/*
 * A new target at the end of the group's, with no rows yet. It borrows `cgroup`: the one that is
 * counted, or where the process lives.
 */
struct pmc_target *pmc_target_new(struct pmc_group *group, const char *cgroup,
                                  struct pmc_error *error);
void pmc_target_free(struct pmc_group *group, struct pmc_target *target);
/* Closes the handles of one thread, or all for 0, without reading them. */
void pmc_target_detach(const struct pmc_group *group, struct pmc_target *target, pid_t thread);

/* New labels for a target's series. `set`, `pmu` and `scope` may each be NULL. */
struct pmc_labels *pmc_target_labels(const struct pmc_group *group, const struct pmc_target *target,
                                     const char *set, const char *pmu, const uint64_t *scope);

/* NULL for a group of a type that has many. */
static inline struct pmc_target *pmc_only_target(const struct pmc_group *group)
{
    return group->type->restore ? NULL : TAILQ_FIRST(&group->targets);
}

/* Why a target has no value for some of its rows together. */
static inline enum pmc_error_kind pmc_target_fault(const struct pmc_target *target,
                                                   const struct pmc_coverage *coverage)
{
    if (target->fault == PMC_PERMISSION || (target->fault && !coverage->measured))
        return target->fault;
    return pmc_coverage_fault(coverage);
}

/* The CPUs on which a set should count now. */
void pmc_group_set_cpus(const struct pmc_group *group, const struct pmc_group_set *set,
                        struct pmc_cpus *cpus);
/* The id of the scope that a CPU's counts go to: the CPU, its socket, or 0. */
uint64_t pmc_group_scope(const struct pmc_group *group, int cpu);
/* Explains the errno of a failed pmc_counter_attach or pmc_set_probe, and yields false. */
bool pmc_group_refusal(const struct pmc_group *group, const struct pmc_counter *counter,
                       size_t culprit, struct pmc_error *error);
