#include "lists.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "pmc/preset.h"

/* The place among the user's items of the one that a name came from. */
static int item_of(json_t *items, const char *name)
{
    int within = -1;
    json_t *item;
    size_t i;

    json_array_foreach(items, i, item) {
        if (strcmp(json_string_value(item), name) == 0)
            return (int)i;
        if (within < 0 && strstr(json_string_value(item), name))
            within = (int)i;
    }
    return within;
}

/* Takes `lists`, which came from `field`, or from that one of its `sets`. */
static bool add_lists(struct pmc_group *group, json_t *lists, const char *field, int set,
                      json_t *items, struct pmc_error *error)
{
    size_t number, index, count = group->plan.event_count;
    json_t *list, *name;

    json_array_foreach(lists, number, list)
        count += json_array_size(list);
    size_t first = json_array_size(group->plan.lists);
    bool added = json_array_extend(group->plan.lists, lists) == 0;
    json_decref(lists);
    if (count > PMC_MAX_EVENTS) {
        pmc_error_set(error, PMC_INVALID, "put the rest in another group",
                      "a group holds at most %d events", PMC_MAX_EVENTS);
        return pmc_fail_within(error, "%s", field);
    }

    /* Each list may yet gain slots. */
    struct pmc_group_event *events =
        added ? reallocarray(group->plan.events, count + json_array_size(group->plan.lists) + 1,
                             sizeof *events)
              : NULL;
    if (!events)
        return pmc_fail_memory(error);
    group->plan.events = events;
    for (number = first; (list = json_array_get(group->plan.lists, number)); number++) {
        json_array_foreach(list, index, name) {
            const char *text = json_string_value(name);

            events[group->plan.event_count++] = (struct pmc_group_event){
                text, number, {field, set, item_of(items, text)}, .tool = pmc_event_tool(text)};
        }
    }
    return true;
}

static bool add_named(struct pmc_group *group, json_t *items, const char *field, int set,
                      struct pmc_error *error)
{
    json_t *lists = pmc_event_list_sets(group->module->catalogue, items, PMC_MAX_EVENTS, error);

    if (!lists)
        return pmc_spec_place_blame((struct pmc_spec_place){field, set, -1}, error);
    return add_lists(group, lists, field, set, items, error);
}

/* The events' encodings for one PMU, led by `slots` if any of them needs that. */
static size_t gather(const struct pmc_pmu *pmu, const struct pmc_event *const *events, size_t count,
                     struct pmc_set_event members[PMC_MAX_EVENTS], struct pmc_encoding *slots)
{
    bool needs_slots = false;
    size_t found = 0;

    for (size_t i = 0; i < count; i++) {
        for (size_t k = 0; k < events[i]->count; k++) {
            const struct pmc_encoding *encoding = &events[i]->encodings[k];

            if (encoding->pmu != pmu)
                continue;
            if (encoding->topdown != PMC_TOPDOWN_SLOTS && found < PMC_MAX_EVENTS - 1)
                members[found++].encoding = encoding;
            if (encoding->topdown != PMC_TOPDOWN_NONE) {
                *slots = pmc_encoding_slots(encoding);
                needs_slots = true;
            }
        }
    }
    if (!needs_slots)
        return found;
    memmove(members + 1, members, found * sizeof *members);
    members[0].encoding = slots;
    return found + 1;
}

static bool fits_on(const struct pmc_group *group, const struct pmc_pmu *pmu,
                    const struct pmc_event *const *events, size_t count)
{
    struct pmc_set_event members[PMC_MAX_EVENTS];
    struct pmc_encoding slots;
    struct pmc_set set = {group->module->counters, .events = members,
                          .count = gather(pmu, events, count, members, &slots)};
    struct pmc_cpus cpus;
    size_t culprit;

    pmc_pmu_cpus(group->module->catalogue, pmu, &cpus);
    struct pmc_perf_target where = {group->type->by_thread ? PMC_ON_THREAD : PMC_ON_CPU,
                                    .cpu = pmc_cpus_next(&cpus, 0), .at_exec = true};
    if (set.count < 2 || pmc_set_probe(&set, where, &culprit))
        return true;
    /* Any other refusal is not about room, and is reported when the group is opened. */
    return errno != EINVAL || culprit == 0;
}

static bool contains(const struct pmc_pmu *const *pmus, size_t count, const struct pmc_pmu *pmu)
{
    for (size_t i = 0; i < count; i++)
        if (pmus[i] == pmu)
            return true;
    return false;
}

static bool fits(void *group, const struct pmc_event *const *events, size_t count)
{
    const struct pmc_pmu *asked[PMC_MAX_EVENTS];
    size_t asked_count = 0;

    for (size_t i = 0; i < count; i++) {
        /* The boxes of an uncore PMU are alike, so the first stands for all. */
        size_t kinds = events[i]->encodings[0].pmu->hybrid ? events[i]->count : 1;

        for (size_t k = 0; k < kinds && asked_count < PMC_MAX_EVENTS; k++) {
            const struct pmc_pmu *pmu = events[i]->encodings[k].pmu;
            bool has_counters = pmu->class != PMC_PMU_SOFTWARE && pmu->class != PMC_PMU_TRACEPOINT;

            if (!has_counters || contains(asked, asked_count, pmu))
                continue;
            asked[asked_count++] = pmu;
            if (!fits_on(group, pmu, events, count))
                return false;
        }
    }
    return true;
}

static bool add_metrics(struct pmc_group *group, const char *preset, struct pmc_error *error)
{
    const struct pmc_group_spec *spec = group->spec;
    const struct pmc_metrics_request request = {
        .names = spec->metrics,
        .formulas = spec->formulas,
        .preset = preset,
        .levels = pmc_group_spec_levels(spec),
        .per_task = group->type->field || pmc_group_spec_filters(spec),
        .cpus = &spec->cpus,
        .aggregate = spec->aggregate,
        .tolerant = group->object->from_config,
        .fits = fits,
        .context = group,
    };

    if (pmc_group_spec_window(spec) < PMC_SECOND)
        return pmc_fail_field(error, "window", "a metric's window is at least 1s",
                              "lengthen it, or leave it out");
    group->plan.first_input = group->plan.event_count;
    if (!(group->plan.metrics = pmc_metrics_new(group->module->catalogue, &request, error)))
        return false;
    for (size_t i = 0; i < group->plan.metrics->count; i++) {
        const struct pmc_metric *metric = &group->plan.metrics->list[i];
        const struct pmc_error *fault = metric->fault ? metric->fault : metric->series_fault;

        if (fault)
            pmc_gaps_set(&group->object->gaps, metric->name, fault);
    }

    const char *field = spec->formulas ? "formulas" : "preset";
    return add_lists(group, json_incref(group->plan.metrics->sets),
                     spec->metrics ? "metrics" : field, -1, NULL, error);
}

static bool add_preset(struct pmc_group *group, struct pmc_error *error)
{
    json_t *lists = pmc_preset_sets(group->module->catalogue, group->spec->preset, error);

    return lists ? add_lists(group, lists, "preset", -1, NULL, error)
                 : pmc_fail_within(error, "preset");
}

bool pmc_group_plan_lists(struct pmc_group *group, struct pmc_error *error)
{
    const struct pmc_group_spec *spec = group->spec;
    const char *of_metrics =
        spec->preset && pmc_preset_has_metrics(spec->preset) ? spec->preset : NULL;
    json_t *items;
    size_t set;

    group->plan.lists = json_array();
    if (spec->events && !add_named(group, spec->events, "events", -1, error))
        return false;
    json_array_foreach(spec->sets, set, items)
        if (!add_named(group, items, "sets", (int)set, error))
            return false;
    if (spec->preset && !of_metrics && !add_preset(group, error))
        return false;
    if ((of_metrics || spec->metrics || spec->formulas) && !add_metrics(group, of_metrics, error))
        return false;

    group->plan.names_sets = spec->sets || json_array_size(group->plan.lists) > 1;
    return spec->idle == PMC_INCLUDE || json_array_size(group->plan.lists) < 2 ||
           pmc_fail_field(error, "idle", "a set that waits for its turn cannot see its CPU go idle",
                          "count one list at a time, with events");
}
