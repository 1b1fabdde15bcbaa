#include "sets.h"

#include <stdlib.h>
#include <string.h>

#include "lists.h"
#include "pmc/text.h"

/* To tell why a name fails takes milliseconds, and a refusal shows only one cause. */
enum { MOST_LACKING = 8 };

bool pmc_group_do_without(struct pmc_group *group, struct pmc_group_event *event,
                          struct pmc_error *error)
{
    pmc_spec_place_blame(event->place, error);
    if (!group->object->from_config || !pmc_error_is_hosts(error))
        return false;
    event->fault = error->kind;
    pmc_gaps_set(&group->object->gaps, event->name, error);
    return true;
}

static struct pmc_group_set *set_for(struct pmc_group *group, size_t list,
                                     const struct pmc_pmu *pmu)
{
    const struct pmc_group_spec *spec = group->spec;

    pmc_sets_foreach(set, group)
        if (set->list == list && set->set.pmu == pmu)
            return set;

    struct pmc_group_set *sets = reallocarray(group->sets, group->set_count + 1, sizeof *sets);
    if (!sets)
        return NULL;
    group->sets = sets;
    size_t room = json_array_size(json_array_get(group->lists, list)) + 1;
    struct pmc_set_event *events = calloc(room, sizeof *events);
    if (!events)
        return NULL;
    sets[group->set_count] = (struct pmc_group_set){
        .set = {group->module->counters, &pmc_perf_backend, group->object, pmu, events,
                .siblings = json_array_size(group->lists) - 1},
        .list = list,
        .anywhere = group->type->by_thread && spec->aggregate == PMC_BY_HOST && !pmu->hybrid &&
                    !pmc_cpus_count(&spec->cpus),
    };
    group->names_pmus |= pmu != sets[0].set.pmu;
    return &sets[group->set_count++];
}

/* Takes `resolved`. An event that is `slots` goes to the front of its set, which it must lead. */
static bool add_event(struct pmc_group *group, struct pmc_group_event *event,
                      struct pmc_event *resolved)
{
    event->event = resolved;
    event->scale = resolved->scale;
    event->labels =
        pmc_labels_new("event", event->name, "unit", *resolved->unit ? resolved->unit : NULL);

    for (size_t i = 0; i < resolved->count; i++) {
        const struct pmc_encoding *encoding = &resolved->encodings[i];
        struct pmc_set *set = (struct pmc_set *)set_for(group, event->list, encoding->pmu);
        if (!set)
            return false;

        bool leads = encoding->topdown == PMC_TOPDOWN_SLOTS && !set->has_leader;
        size_t at = leads ? 0 : set->count;
        memmove(set->events + at + 1, set->events + at, (set->count++ - at) * sizeof *set->events);
        set->events[at] =
            (struct pmc_set_event){&encoding->attr, resolved->snapshot, event, encoding->width};
        set->has_leader |= leads;
    }
    return event->labels;
}

static bool add_tool(struct pmc_group *group, struct pmc_group_event *event,
                     struct pmc_error *error)
{
    group->has_tools = true;
    group->wants_cpu_times |= event->tool != PMC_TOOL_DURATION;
    event->labels = pmc_labels_new("set", group->names_sets ? PMC_DECIMAL(event->list) : NULL,
                                   "event", event->name);
    return event->labels || pmc_fail_memory(error);
}

static bool resolve(struct pmc_group *group, struct pmc_group_event *event, struct pmc_error *error)
{
    const struct pmc_group_spec *spec = group->spec;
    struct pmc_event *resolved = pmc_event_resolve(group->module->catalogue, event->name,
                                                   pmc_group_spec_levels(spec), error);
    if (!resolved)
        return false;
    if (resolved->encodings[0].pmu->per_package &&
        (group->type->field || pmc_group_spec_filters(spec))) {
        free(resolved);
        return pmc_fail(error, PMC_UNSUPPORTED,
                        "count it in a group with no cgroup, pid, interrupts or idle",
                        "%s counts for a whole package, whatever runs on it", event->name);
    }
    return add_event(group, event, resolved) || pmc_fail_memory(error);
}

/* What is wrong on any host is reported ahead of what this one lacks. */
static bool resolve_all(struct pmc_group *group, struct pmc_error *error)
{
    bool tolerant = group->object->from_config;
    size_t lacking = 0;

    pmc_events_foreach(event, group) {
        struct pmc_error cause;

        if ((event->tool ? add_tool : resolve)(group, event, &cause))
            continue;
        pmc_group_do_without(group, event, &cause);
        if (!lacking || !pmc_error_is_hosts(&cause))
            *error = cause;
        if (!pmc_error_is_hosts(&cause) || (++lacking == MOST_LACKING && !tolerant))
            return false;
    }
    return !lacking || (tolerant && group->set_count);
}

/* As perf does: top-down events open only under `slots`, so a set that lacks it gains it. */
static bool add_slots(struct pmc_group *group, const struct pmc_group_event *follower,
                      const struct pmc_encoding *encoding, struct pmc_error *error)
{
    const struct pmc_group_set *set = set_for(group, follower->list, encoding->pmu);

    if (set && set->set.has_leader)
        return true;
    if (group->event_count == PMC_MAX_EVENTS)
        return pmc_fail(error, PMC_INVALID, "put the rest in another group",
                        "a group holds at most %d events, with the slots that %s needs",
                        PMC_MAX_EVENTS, follower->name);

    struct pmc_event *slots = calloc(1, sizeof *slots + sizeof *slots->encodings);
    if (!slots)
        return pmc_fail_memory(error);
    slots->scale = 1;
    slots->count = 1;
    slots->encodings[0] = pmc_encoding_slots(encoding);

    struct pmc_group_event *event = &group->events[group->event_count++];
    *event =
        (struct pmc_group_event){.name = "slots", .list = follower->list, .place = follower->place};
    return add_event(group, event, slots) || pmc_fail_memory(error);
}

static bool label_metrics(struct pmc_group *group, struct pmc_error *error)
{
    size_t count = group->metrics ? group->metrics->count : 0;

    if (count && !(group->metric_labels = calloc(count, sizeof *group->metric_labels)))
        return pmc_fail_memory(error);
    for (size_t i = 0; i < count; i++) {
        const struct pmc_metric *metric = &group->metrics->list[i];

        group->metric_labels[i] = pmc_labels_new("pmu", metric->pmu, "metric", metric->name, "unit",
                                                 *metric->unit ? metric->unit : NULL);
        if (!group->metric_labels[i])
            return pmc_fail_memory(error);
    }
    return true;
}

bool pmc_group_plan_sets(struct pmc_group *group, struct pmc_error *error)
{
    if (!pmc_group_plan_lists(group, error) || !resolve_all(group, error) ||
        !label_metrics(group, error))
        return false;
    pmc_events_foreach(event, group)
        for (size_t i = 0; event->event && i < event->event->count; i++)
            if (event->event->encodings[i].topdown == PMC_TOPDOWN_METRIC &&
                !add_slots(group, event, &event->event->encodings[i], error))
                return false;
    return true;
}
