/* From a spec to what it would take, without opening a counter. */
#include <stdlib.h>

#include "private.h"

/* pmc_group_info and the lost records, and the gaps for CPUs, the target and those records. */
enum { SERIES_OF_ANY_GROUP = 5 };
enum { RING_READER_DESCRIPTORS = 2 };
/* To tell why a name fails takes milliseconds, and a refusal shows only one cause. */
enum { MOST_LACKING = 8 };

bool pmc_group_do_without(struct pmc_group *group, struct pmc_member *member,
                          struct pmc_error *error)
{
    pmc_group_spec_blame(group->spec, member->set, member->index, error);
    if (!group->object->from_config || !pmc_error_is_hosts(error))
        return false;
    member->fault = error->kind;
    pmc_gaps_set(&group->object->gaps, member->name, error);
    return true;
}

static bool list_members(struct pmc_group *group, struct pmc_error *error)
{
    const struct pmc_group_spec *spec = group->spec;
    size_t total = 0, set, index;
    json_t *list, *name;

    if (spec->preset) {
        group->sets = pmc_preset_sets(group->module->catalogue, spec->preset, error);
        if (!group->sets)
            return pmc_fail_within(error, "preset");
    } else {
        group->sets = spec->sets ? json_incref(spec->sets) : json_pack("[O]", spec->events);
    }
    group->names_sets = spec->sets || json_array_size(group->sets) > 1;

    json_array_foreach(group->sets, set, list)
        total += json_array_size(list);
    if (!total || !(group->members = calloc(total, sizeof *group->members)))
        return pmc_fail_memory(error);
    json_array_foreach(group->sets, set, list)
        json_array_foreach(list, index, name)
            group->members[group->member_count++] =
                (struct pmc_member){.name = json_string_value(name), .set = set, .index = index};
    return true;
}

static bool is_filtered(const struct pmc_group_spec *spec)
{
    return spec->interrupts != PMC_INCLUDE || spec->idle != PMC_INCLUDE;
}

static bool resolve(struct pmc_group *group, struct pmc_member *member, struct pmc_error *error)
{
    const struct pmc_group_spec *spec = group->spec;
    struct pmc_event *event = pmc_event_resolve(group->module->catalogue, member->name,
                                                pmc_group_spec_levels(spec), error);
    if (!event)
        return false;
    if (event->encodings[0].pmu->per_package && (spec->cgroup || spec->pid || is_filtered(spec))) {
        free(event);
        return pmc_fail(error, PMC_UNSUPPORTED,
                        "count it in a group with no cgroup, pid, interrupts or idle",
                        "%s counts for a whole package, whatever runs on it", member->name);
    }

    member->event = event;
    member->scale = event->scale;
    member->labels =
        pmc_labels_new("event", member->name, "unit", *event->unit ? event->unit : NULL);
    for (size_t i = 0; i < event->count; i++)
        if (!pmc_group_set_enrol(group, member, &event->encodings[i]))
            return pmc_fail_memory(error);
    return member->labels || pmc_fail_memory(error);
}

/* What is wrong on any host is reported ahead of what this one lacks. */
static bool resolve_all(struct pmc_group *group, struct pmc_error *error)
{
    size_t lacking = 0;

    for (struct pmc_member *member = group->members; member < group->members + group->member_count;
         member++) {
        struct pmc_error cause;

        if (resolve(group, member, &cause))
            continue;
        pmc_group_do_without(group, member, &cause);
        if (!lacking || !pmc_error_is_hosts(&cause))
            *error = cause;
        if (!pmc_error_is_hosts(&cause) ||
            (++lacking == MOST_LACKING && !group->object->from_config))
            return false;
    }
    return !lacking || (group->object->from_config && group->bundles);
}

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
    /* The idle task lives in the root cgroup, so any other leaves it out already. */
    enum pmc_filter idle = spec->cgroup && spec->cgroup[1] ? PMC_INCLUDE : spec->idle;

    if (spec->pid && is_filtered(spec)) {
        pmc_error_set(error, PMC_UNSUPPORTED, "put the process in a cgroup, and count that",
                      "the kernel cannot filter the counts of a process");
        return pmc_fail_within(error, spec->interrupts != PMC_INCLUDE ? "interrupts" : "idle");
    }
    if (spec->interrupts == PMC_INCLUDE && idle == PMC_INCLUDE)
        return true;

    group->boundaries = pmc_boundaries_new(group->module->catalogue, &group->module->reader,
                                           spec->interrupts, idle, error);
    pmc_sets_foreach(bundle, group)
        bundle->attrs.boundaries = group->boundaries;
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
    if (!group->object->needs.cgroup)
        return group->spec->pid ? "a process outside the daemon's cgroup namespace"
                                : "a group with no cgroup or pid";
    if (is_filtered(group->spec))
        return "a filter on interrupts or idle time";

    pmc_sets_foreach(bundle, group) {
        if (bundle->pmu->class == PMC_PMU_TRACEPOINT)
            return "a tracepoint";
        if (bundle->pmu->class == PMC_PMU_OTHER)
            return "an event that is neither the core PMU's nor the software's";
        for (size_t i = 0; i < bundle->attrs.count; i++)
            if (counts_sibling(bundle->attrs.events[i]))
                return "an event that counts both threads of a core";
    }
    return NULL;
}

/* Any CPU that is offline now may come to need a row, but a process's rows are fixed. */
static void add_up_needs(const struct pmc_group *group, size_t copies, struct pmc_needs *needs)
{
    const struct pmc_host *host = group->module->host;
    struct pmc_cpus cpus = host->possible;

    if (pmc_cpus_count(&group->spec->cpus))
        pmc_cpus_intersect(&cpus, &group->spec->cpus);
    pmc_cpus_subtract(&cpus, &host->online);
    size_t latecomers = group->spec->pid ? 0 : pmc_cpus_count(&cpus);

    needs->descriptors += group->boundaries ? RING_READER_DESCRIPTORS : 0;
    needs->series = SERIES_OF_ANY_GROUP + group->object->gaps.count;
    pmc_sets_foreach(bundle, group) {
        pmc_group_set_cpus(group, bundle, &cpus);
        size_t rows = bundle->anywhere ? 1 : pmc_cpus_count(&cpus) + latecomers;
        size_t scopes = group->spec->aggregate == PMC_BY_HOST ? 1 : rows;

        needs->descriptors += rows * copies * pmc_attrs_descriptors(&bundle->attrs);
        needs->series += scopes * (bundle->attrs.count + 2) + 1; /* two times, and a gap */
    }
}

bool pmc_group_plan(struct pmc_group *group, struct pmc_error *error)
{
    struct pmc_needs *needs = &group->object->needs;
    size_t copies = 1;

    if (!list_members(group, error) || !resolve_all(group, error) || !plan_filters(group, error) ||
        !check_cpus(group, error) ||
        (group->target->plan && !group->target->plan(group, &copies, error)))
        return false;

    const char *why = beyond_the_job(group);
    needs->cpu = why ? PMC_CPU_SYSTEM : PMC_CPU_JOB;
    needs->why = why ? why : "a counter group";
    add_up_needs(group, copies, needs);
    return true;
}
