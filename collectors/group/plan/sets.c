#include "sets.h"

#include <stdlib.h>
#include <string.h>

#include "collectors/group/feed/types.h"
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

static struct pmc_feed *add_feed(struct pmc_group *group, const struct pmc_feed_type *type,
                                 size_t most_columns)
{
    struct pmc_group_plan *plan = &group->plan;
    struct pmc_feed *feeds = reallocarray(plan->feeds, plan->feed_count + 1, sizeof *feeds);

    if (!feeds)
        return NULL;
    plan->feeds = feeds;
    struct pmc_set_event *columns = calloc(most_columns, sizeof *columns);
    if (!columns)
        return NULL;
    feeds[plan->feed_count] =
        (struct pmc_feed){type, group, plan->feed_count,
                          .set = {group->module->counters, group->object, .events = columns}};
    return &feeds[plan->feed_count++];
}

void pmc_group_drop_feed(struct pmc_group *group, struct pmc_feed *dropped)
{
    struct pmc_group_plan *plan = &group->plan;

    free(dropped->set.events);
    plan->feed_count--;
    for (size_t i = dropped->index; i < plan->feed_count; i++) {
        plan->feeds[i] = plan->feeds[i + 1];
        plan->feeds[i].index = i;
    }
}

static struct pmc_feed *feed_of_pmu(struct pmc_group *group, size_t list, const struct pmc_pmu *pmu)
{
    const struct pmc_group_spec *spec = group->spec;

    pmc_feeds_foreach(feed, group)
        if (feed->list == list && feed->pmu == pmu)
            return feed;

    size_t with_slots = json_array_size(json_array_get(group->plan.lists, list)) + 1;
    struct pmc_feed *feed = add_feed(group, &pmc_perf_feed, with_slots);
    if (!feed)
        return NULL;
    feed->pmu = pmu;
    feed->list = list;
    feed->set.siblings = json_array_size(group->plan.lists) - 1;
    feed->anywhere = group->type->by_thread && spec->aggregate == PMC_BY_HOST && !pmu->hybrid &&
                     !pmc_cpus_count(&spec->cpus);
    group->plan.names_pmus |= pmu != group->plan.feeds[0].pmu;
    return feed;
}

/* An event that is `slots` goes to the front of its set, which it must lead. */
static void add_column(struct pmc_feed *feed, struct pmc_set_event column)
{
    struct pmc_set *set = &feed->set;
    bool leads = column.encoding->topdown == PMC_TOPDOWN_SLOTS && !pmc_feed_has_slots(feed);
    size_t at = leads ? 0 : set->count;

    memmove(set->events + at + 1, set->events + at, (set->count - at) * sizeof *set->events);
    set->events[at] = column;
    set->count++;
}

/* Takes `resolved`. */
static bool add_event(struct pmc_group *group, struct pmc_group_event *event,
                      struct pmc_event *resolved)
{
    event->event = resolved;
    event->scale = resolved->scale;
    event->labels =
        pmc_labels_new("event", event->name, "unit", *resolved->unit ? resolved->unit : NULL);

    for (size_t i = 0; i < resolved->count; i++) {
        const struct pmc_encoding *encoding = &resolved->encodings[i];
        struct pmc_feed *feed = feed_of_pmu(group, event->list, encoding->pmu);

        if (!feed)
            return false;
        add_column(feed, (struct pmc_set_event){encoding, resolved->snapshot, .data = event});
    }
    return event->labels != NULL;
}

static const struct pmc_feed_type *type_of_tool(enum pmc_tool tool)
{
    if (tool == PMC_TOOL_DURATION)
        return &pmc_duration_feed;
    return tool == PMC_TOOL_USER || tool == PMC_TOOL_SYSTEM ? &pmc_cpu_times_feed : &pmc_waits_feed;
}

static struct pmc_feed *feed_of_times(struct pmc_group *group, const struct pmc_feed_type *type)
{
    pmc_feeds_foreach(feed, group)
        if (feed->type == type)
            return feed;
    return add_feed(group, type, group->plan.event_count + 1);
}

static bool check_tool(const struct pmc_group *group, const struct pmc_group_event *event,
                       struct pmc_error *error)
{
    if (type_of_tool(event->tool) != &pmc_waits_feed || group->type->is_cgroup)
        return true;
    return pmc_fail(error, PMC_INVALID, "count it in a group with cgroup or cgroups",
                    "%s is kept only for cgroups", event->name);
}

static bool add_times(struct pmc_group *group)
{
    if (group->plan.metrics && !feed_of_times(group, &pmc_duration_feed))
        return false;
    pmc_events_foreach(event, group) {
        if (!event->tool)
            continue;
        struct pmc_feed *feed = feed_of_times(group, type_of_tool(event->tool));

        event->scale = 1;
        event->labels = pmc_labels_new(
            "set", group->plan.names_sets ? PMC_DECIMAL(event->list) : NULL, "event", event->name);
        if (!feed || !event->labels)
            return false;
        feed->set.events[feed->set.count++].data = event;
        group->plan.has_waits |= feed->type == &pmc_waits_feed;
    }
    return true;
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

        if (event->tool ? check_tool(group, event, &cause) : resolve(group, event, &cause))
            continue;
        pmc_group_do_without(group, event, &cause);
        if (!lacking || !pmc_error_is_hosts(&cause))
            *error = cause;
        lacking++;
        if (!pmc_error_is_hosts(&cause) || (lacking == MOST_LACKING && !tolerant))
            return false;
    }
    return !lacking || (tolerant && group->plan.feed_count);
}

/* As perf does: top-down events open only under `slots`, so a set that lacks it gains it. */
static bool add_slots(struct pmc_group *group, const struct pmc_group_event *follower,
                      const struct pmc_encoding *encoding, struct pmc_error *error)
{
    const struct pmc_feed *feed = feed_of_pmu(group, follower->list, encoding->pmu);

    if (feed && pmc_feed_has_slots(feed))
        return true;
    if (group->plan.event_count == PMC_MAX_EVENTS)
        return pmc_fail(error, PMC_INVALID, "put the rest in another group",
                        "a group holds at most %d events, with the slots that %s needs",
                        PMC_MAX_EVENTS, follower->name);

    struct pmc_event *slots = calloc(1, sizeof *slots + sizeof *slots->encodings);
    if (!slots)
        return pmc_fail_memory(error);
    slots->scale = 1;
    slots->count = 1;
    slots->encodings[0] = pmc_encoding_slots(encoding);

    struct pmc_group_event *event = &group->plan.events[group->plan.event_count++];
    *event =
        (struct pmc_group_event){.name = "slots", .list = follower->list, .place = follower->place};
    return add_event(group, event, slots) || pmc_fail_memory(error);
}

static bool label_metrics(struct pmc_group *group, struct pmc_error *error)
{
    size_t count = group->plan.metrics ? group->plan.metrics->count : 0;

    if (count && !(group->plan.metric_labels = calloc(count, sizeof *group->plan.metric_labels)))
        return pmc_fail_memory(error);
    for (size_t i = 0; i < count; i++) {
        const struct pmc_metric *metric = &group->plan.metrics->list[i];

        group->plan.metric_labels[i] = pmc_labels_new("pmu", metric->pmu, "metric", metric->name,
                                                      "unit", *metric->unit ? metric->unit : NULL);
        if (!group->plan.metric_labels[i])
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
    return add_times(group) || pmc_fail_memory(error);
}

struct pmc_feed *pmc_group_waits_feed(struct pmc_group *group)
{
    return feed_of_times(group, &pmc_waits_feed);
}

bool pmc_group_do_without_waits(struct pmc_group *group, const struct pmc_error *why,
                                struct pmc_error *error)
{
    struct pmc_feed *feed = pmc_group_waits_feed(group);

    for (size_t i = 0; i < feed->set.count; i++) {
        struct pmc_group_event *event = pmc_event_at(feed, i);

        pmc_error_set(error, why->kind, why->hint, "%s needs BPF: %s", event->name, why->detail);
        if (!pmc_group_do_without(group, event, error))
            return false;
    }
    pmc_group_drop_feed(group, feed);
    group->plan.has_waits = false;
    return group->plan.feed_count > 0;
}

void pmc_group_plan_free(struct pmc_group_plan *plan)
{
    for (size_t i = 0; i < plan->feed_count; i++)
        free(plan->feeds[i].set.events);
    for (size_t i = 0; i < plan->event_count; i++) {
        free(plan->events[i].event);
        pmc_labels_free(plan->events[i].labels);
    }
    for (size_t i = 0; plan->metric_labels && i < plan->metrics->count; i++)
        pmc_labels_free(plan->metric_labels[i]);
    free(plan->metric_labels);
    pmc_metrics_free(plan->metrics);
    free(plan->feeds);
    free(plan->events);
    free(plan->boundaries);
    json_decref(plan->lists);
    pmc_labels_free(plan->labels);
    pmc_labels_free(plan->info);
}
