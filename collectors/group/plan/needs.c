#include "needs.h"

#include "collectors/group/core/target.h"

/* pmc_group_info and the lost records, and the gaps for CPUs, the target and those records. */
enum { SERIES_OF_ANY_GROUP = 5 };

static bool check_cpus(const struct pmc_group *group, struct pmc_error *error)
{
    const struct pmc_host *host = group->module->host;

    pmc_cpus_foreach(cpu, &group->spec->cpus) {
        if (group->object->from_config || pmc_cpus_has(&host->online, cpu))
            continue;
        if (pmc_cpus_has(&host->possible, cpu))
            pmc_error_set(error, PMC_OFFLINE, "", "CPU %d is offline", cpu);
        else
            pmc_error_set(error, PMC_UNSUPPORTED, "", "this host has no CPU %d", cpu);
        pmc_error_hint(error, "choose among the online CPUs: %s", host->online_text);
        return pmc_fail_within(error, "cpus");
    }
    return true;
}

static bool plan_filters(struct pmc_group *group, struct pmc_error *error)
{
    const struct pmc_group_spec *spec = group->spec;
    const char *cgroup = group->object->needs.cgroup;
    /* The idle task lives in the root cgroup, so any other leaves it out already. */
    enum pmc_filter idle = cgroup && cgroup[1] ? PMC_INCLUDE : spec->idle;

    if (spec->interrupts == PMC_INCLUDE && idle == PMC_INCLUDE)
        return true;
    group->boundaries = pmc_boundaries_new(group->module->catalogue, spec->interrupts, idle, error);
    pmc_sets_foreach(set, group) {
        set->set.backend = &pmc_irq_filter_backend;
        set->set.boundaries = group->boundaries;
    }
    group->object->needs.descriptors += PMC_RING_READER_DESCRIPTORS;
    return group->boundaries;
}

/* Intel's `any` bit counts the whole core, with whatever runs on its other thread. */
static bool counts_sibling(const struct perf_event_attr *attr PMC_UNUSED)
{
#ifdef __x86_64__
    return attr->type != PERF_TYPE_HARDWARE && attr->type != PERF_TYPE_HW_CACHE &&
           attr->config >> 21 & 1;
#else
    return false;
#endif
}

/* What in the group could tell of more than its target, or NULL. */
static const char *beyond_the_job(const struct pmc_group *group)
{
    const struct pmc_needs *needs = &group->object->needs;

    if (!needs->cgroup)
        return needs->why ? needs->why : "a group with no cgroup or pid";
    if (pmc_group_spec_filters(group->spec))
        return "a filter on interrupts or idle time";

    pmc_sets_foreach(set, group) {
        if (set->set.pmu->class == PMC_PMU_TRACEPOINT)
            return "a tracepoint";
        if (set->set.pmu->class == PMC_PMU_OTHER)
            return "an event that is neither the core PMU's nor the software's";
        for (size_t i = 0; i < set->set.count; i++)
            if (counts_sibling(set->set.events[i].attr))
                return "an event that counts both threads of a core";
    }
    return NULL;
}

static size_t count_scopes(const struct pmc_group *group, const struct pmc_cpus *cpus)
{
    struct pmc_cpus scopes = {0};

    pmc_cpus_foreach(cpu, cpus)
        pmc_cpus_add(&scopes, pmc_group_scope(group, cpu) % PMC_MAX_CPUS);
    return pmc_cpus_count(&scopes);
}

/* Any CPU that is offline now may come to need a row, but a process's rows are fixed. */
static void add_up(struct pmc_group *group, size_t handles_each, struct pmc_needs *needs)
{
    const struct pmc_host *host = group->module->host;
    bool by_thread = group->type->by_thread;
    struct pmc_cpus cpus = host->possible;

    if (pmc_cpus_count(&group->spec->cpus))
        pmc_cpus_intersect(&cpus, &group->spec->cpus);
    pmc_cpus_subtract(&cpus, &host->online);
    size_t latecomers = by_thread ? 0 : pmc_cpus_count(&cpus), most_scopes = 0;

    pmc_sets_foreach(set, group) {
        struct pmc_perf_target where = {by_thread ? PMC_ON_THREAD : PMC_ON_CPU,
                                        .cpu = set->anywhere ? -1 : 0};

        pmc_group_set_cpus(group, set, &cpus);
        size_t rows = set->anywhere ? 1 : pmc_cpus_count(&cpus) + latecomers;
        size_t scopes = group->spec->aggregate == PMC_BY_HOST ? 1
                        : group->spec->aggregate == PMC_BY_CPU
                            ? rows
                            : count_scopes(group, &cpus) + (latecomers > 0);

        group->descriptors_each += rows * handles_each * pmc_set_descriptors(&set->set, where);
        group->counters_each += rows * set->set.count;
        group->series_each += scopes * (set->set.count + 2); /* and two times */
        most_scopes += scopes;
    }
    if (group->spec->aggregate == PMC_BY_HOST)
        most_scopes = 1;
    most_scopes = PMC_MIN(most_scopes, pmc_cpus_count(&host->possible));
    group->series_each += group->metrics ? most_scopes * group->metrics->count : 0;
    pmc_events_foreach(event, group)
        group->series_each += event->tool != PMC_TOOL_NONE;
    needs->descriptors += group->descriptors_each;
    needs->inherited = pmc_group_inherited(group, group->threads);
    needs->series +=
        SERIES_OF_ANY_GROUP + group->object->gaps.count + group->set_count + group->series_each;
}

bool pmc_group_plan_needs(struct pmc_group *group, struct pmc_error *error)
{
    struct pmc_needs *needs = &group->object->needs;

    /* What has ended only shows its totals. */
    if (group->object->phase == PMC_PHASE_FINISHED) {
        add_up(group, 0, needs);
        return true;
    }
    if (!check_cpus(group, error) || (group->type->plan && !group->type->plan(group, error)) ||
        !plan_filters(group, error))
        return false;

    const char *why = beyond_the_job(group);
    needs->cpu = why ? PMC_CPU_SYSTEM : PMC_CPU_JOB;
    needs->why = why ? why : "a counter group";
    needs->events += group->event_count;
    needs->spec_bytes = group->metrics ? group->metrics->size : 0;
    add_up(group, group->type->by_thread ? pmc_group_most_threads(group) : 1, needs);
    return true;
}
