#include "needs.h"

#include <stdio.h>
#include <string.h>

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
    group->plan.boundaries =
        pmc_boundaries_new(group->module->catalogue, spec->interrupts, idle, error);
    pmc_feeds_foreach(feed, group)
        feed->set.boundaries = group->plan.boundaries;
    group->object->needs.descriptors += PMC_RING_THREAD_DESCRIPTORS;
    return group->plan.boundaries != NULL;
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

/* These count only while the target runs, and tell no more than its cycles and instructions do. */
static bool is_own_clock(const struct pmc_encoding *encoding)
{
    enum { MSR_TSC, MSR_APERF, MSR_MPERF, MSR_IRPERF = 6 };
    uint64_t config = encoding->attr.config;

    return strcmp(encoding->pmu->name, "msr") == 0 && (config <= MSR_MPERF || config == MSR_IRPERF);
}

/* What an event is, if it could tell of more than its target; or NULL. */
static const char *revealing_kind(const struct pmc_encoding *encoding)
{
    if (encoding->pmu->class == PMC_PMU_TRACEPOINT)
        return "a tracepoint";
    if (encoding->pmu->class == PMC_PMU_OTHER && !is_own_clock(encoding))
        return "an event that is neither the core PMU's nor the software's";
    return counts_sibling(&encoding->attr) ? "an event that counts both threads of a core" : NULL;
}

/* What in the group could tell of more than its target, or NULL. */
static const char *beyond_the_job(struct pmc_group *group)
{
    const struct pmc_needs *needs = &group->object->needs;
    char *text = group->plan.beyond_the_job;

    if (!needs->cgroup)
        return needs->why ? needs->why : "a group with no cgroup or pid";
    if (pmc_group_spec_filters(group->spec))
        return "a filter on interrupts or idle time";

    pmc_feeds_foreach(feed, group) {
        for (size_t i = 0; feed->pmu && i < feed->set.count; i++) {
            const char *kind = revealing_kind(feed->set.events[i].encoding);

            if (!kind)
                continue;
            snprintf(text, sizeof group->plan.beyond_the_job, "%s (%.60s)", kind,
                     pmc_event_at(feed, i)->name);
            return text;
        }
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
static size_t count_latecomers(const struct pmc_group *group)
{
    const struct pmc_host *host = group->module->host;
    struct pmc_cpus cpus = host->possible;

    if (pmc_cpus_count(&group->spec->cpus))
        pmc_cpus_intersect(&cpus, &group->spec->cpus);
    pmc_cpus_subtract(&cpus, &host->online);
    return group->type->by_thread ? 0 : pmc_cpus_count(&cpus);
}

/* Returns its scopes. */
static size_t add_up_feed(const struct pmc_feed *feed, size_t handles_each, size_t latecomers)
{
    enum { TIMES = 2 };
    struct pmc_group *group = feed->group;
    struct pmc_perf_target where = {group->type->by_thread ? PMC_ON_THREAD : PMC_ON_CPU,
                                    .cpu = feed->anywhere ? -1 : 0};
    struct pmc_cpus cpus;
    size_t scopes = 1;

    pmc_feed_cpus(feed, &cpus);
    size_t rows = feed->anywhere ? 1 : pmc_cpus_count(&cpus) + latecomers;
    if (group->spec->aggregate == PMC_BY_CPU)
        scopes = rows;
    else if (group->spec->aggregate == PMC_BY_SOCKET)
        scopes = count_scopes(group, &cpus) + (latecomers ? 1 : 0);

    group->plan.descriptors_each += rows * handles_each * pmc_set_descriptors(&feed->set, where);
    group->plan.counters_each += rows * feed->set.count;
    group->plan.series_each += scopes * (feed->set.count + TIMES);
    return scopes;
}

static void add_up(struct pmc_group *group, size_t handles_each, struct pmc_needs *needs)
{
    enum { NEIGHBOURS = 3 };
    struct pmc_group_plan *plan = &group->plan;
    size_t latecomers = count_latecomers(group), scopes = 0, sets = 0;

    pmc_feeds_foreach(feed, group) {
        if (feed->pmu) {
            scopes += add_up_feed(feed, handles_each, latecomers);
            sets++;
        } else {
            plan->series_each += feed->set.count;
        }
    }
    if (group->spec->aggregate == PMC_BY_HOST || !scopes)
        scopes = 1;
    scopes = PMC_MIN(scopes, pmc_cpus_count(&group->module->host->possible));
    if (plan->metrics)
        plan->series_each += scopes * plan->metrics->count;
    if (plan->has_waits)
        plan->series_each += NEIGHBOURS;

    needs->descriptors += plan->descriptors_each;
    needs->inherited = pmc_group_inherited(group, plan->threads);
    needs->series += SERIES_OF_ANY_GROUP + group->object->gaps.count + sets;
    if (!group->type->has_many) /* or else each asks for its own when it is found */
        needs->series += plan->series_each;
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
    needs->events += group->plan.event_count;
    needs->spec_bytes = group->plan.metrics ? group->plan.metrics->size : 0;
    add_up(group, group->type->by_thread ? pmc_group_most_threads(group) : 1, needs);
    return true;
}
