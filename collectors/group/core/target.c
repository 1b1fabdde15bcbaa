#include "target.h"

#include <errno.h>
#include <stdlib.h>

#include "pmc/file.h"
#include "pmc/text.h"
#include "times.h"

struct pmc_target *pmc_target_new(struct pmc_group *group, const char *cgroup,
                                  struct pmc_error *error)
{
    struct pmc_target *target =
        calloc(1, sizeof *target + group->set_count * sizeof *target->counters);
    bool has_times = group->metrics || group->has_tools;
    struct pmc_totals *times =
        has_times ? calloc(1, sizeof *times + PMC_TIMES * sizeof *times->events) : NULL;

    if (!target || (has_times && !times)) {
        free(target);
        free(times);
        pmc_fail_memory(error);
        return NULL;
    }
    for (size_t i = 0; i < group->set_count; i++)
        target->counters[i] =
            (struct pmc_counter){&group->sets[i].set, cgroup, .of_process = group->type->by_thread};
    if ((target->times = times))
        times->count = PMC_TIMES;
    target->created = pmc_wall_clock();
    TAILQ_INSERT_TAIL(&group->targets, target, link);
    return target;
}

void pmc_target_free(struct pmc_group *group, struct pmc_target *target)
{
    pmc_counters_foreach(counter, target, group)
        pmc_counter_clear(counter);
    TAILQ_REMOVE(&group->targets, target, link);
    for (struct pmc_window *window; (window = target->windows); free(window)) {
        target->windows = window->next;
        pmc_labels_free(window->labels);
    }
    pmc_labels_free(target->labels);
    pmc_labels_free(target->time_labels);
    free(target->times);
    free(target);
}

void pmc_target_detach(const struct pmc_group *group, struct pmc_target *target, pid_t thread)
{
    pmc_counters_foreach(counter, target, group)
        pmc_rows_foreach(row, counter)
            pmc_counter_detach(counter, row, thread);
}

struct pmc_labels *pmc_target_labels(const struct pmc_group *group, const struct pmc_target *target,
                                     const char *set, const char *pmu, const uint64_t *scope)
{
    static const char *const scope_names[] = {"cpu", "socket", NULL};
    enum { OWN = 8, MOST = OWN + 2 * 6 + 1 };
    const char *pairs[MOST] = {
        "group", group->object->name, "job_id", group->object->job, "set", set, "pmu", pmu};
    char id[PMC_DECIMAL_SIZE];
    size_t count = OWN;

    for (size_t i = 0; target->labels && target->labels->pairs[i]; i++)
        pairs[count++] = target->labels->pairs[i];
    /* A host has no label of its own: its NULL name ends the list. */
    pairs[count++] = scope_names[group->spec->aggregate];
    pairs[count] = scope ? pmc_decimal(id, *scope) : NULL;
    return pmc_labels_from(pairs);
}

void pmc_group_set_cpus(const struct pmc_group *group, const struct pmc_group_set *set,
                        struct pmc_cpus *cpus)
{
    pmc_pmu_cpus_for(group->module->catalogue, set->set.pmu, &group->spec->cpus, cpus);
}

uint64_t pmc_group_scope(const struct pmc_group *group, int cpu)
{
    uint64_t socket;

    if (group->spec->aggregate != PMC_BY_SOCKET)
        return group->spec->aggregate == PMC_BY_CPU ? cpu : 0;
    bool known = pmc_read_u64(&socket, "%s/devices/system/cpu/cpu%d/topology/physical_package_id",
                              group->module->host->sysfs, cpu);
    return known ? socket : 0;
}

bool pmc_group_refusal(const struct pmc_group *group, const struct pmc_counter *counter,
                       size_t culprit, struct pmc_error *error)
{
    const struct pmc_set *set = counter->set;
    int number = errno;

    if (number == ENOBUFS && set->boundaries)
        return pmc_fail(error, PMC_LIMIT,
                        "give the daemon CAP_IPC_LOCK, raise its limit on locked memory "
                        "(LimitMEMLOCK=, or ulimit -l), or name fewer cpus",
                        "a filter on interrupts or idle time locks %d MiB for each CPU, and the "
                        "limit is reached",
                        PMC_RING_SIZE >> 20);

    if (number == ENOENT && counter->cgroup && !counter->of_process)
        return pmc_fail(error, PMC_UNSUPPORTED,
                        "write any controller, such as +pids, to the root's "
                        "cgroup.subtree_control; or mount perf_event's version 1 hierarchy",
                        "the perf_event controller does not know the cgroup %s", counter->cgroup);

    const char *what = culprit < set->count ? pmc_event_at(set, culprit)->name
                       : set->boundaries    ? "the tracepoints that the filter needs"
                                            : pmc_event_at(set, 0)->name;
    return pmc_host_refusal(group->module->host, what, number, error);
}
