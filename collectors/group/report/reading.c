/* A group's totals as a reading, and its plan as the report of a dry run. */
#include "collectors/group/core/target.h"
#include "collectors/group/core/times.h"
#include "metrics.h"
#include "pmc/text.h"
#include "report.h"

/* What one event has counted since the last reset, on some CPUs. */
struct since_reset {
    struct pmc_coverage coverage;
    __uint128_t raw, scaled;
};

/* Fills the entry for one event of one set. A NULL target stands for all of many together. */
typedef void fill_entry(json_t *entry, const struct pmc_group *group,
                        const struct pmc_target *target, size_t set, size_t index);

static void add_row(struct since_reset *sum, const struct pmc_totals *row, size_t index)
{
    pmc_coverage_add(&sum->coverage, row, true);
    if (row->events[index].snapshot && !row->handles)
        return;
    sum->raw += pmc_total_since(&row->events[index].raw, true);
    sum->scaled += pmc_total_since(&row->events[index].scaled, true);
}

static void put_reason(json_t *entry, enum pmc_error_kind fault)
{
    struct pmc_error cause = {.kind = fault};

    json_object_set_new(entry, "reason", json_string(pmc_error_reason(&cause)));
}

static json_t *count_json(__uint128_t count, double scale)
{
    return scale == 1 && count <= UINT64_MAX ? pmc_json_count((uint64_t)count)
                                             : json_real((double)count * scale);
}

static void put_value(json_t *entry, const struct pmc_target *target, const struct since_reset *sum,
                      double scale)
{
    enum pmc_error_kind fault =
        target ? pmc_target_fault(target, &sum->coverage) : pmc_coverage_fault(&sum->coverage);

    if (fault) {
        put_reason(entry, fault);
        return;
    }
    json_object_set_new(entry, "value", count_json(sum->scaled, scale));
    json_object_set_new(entry, "raw", count_json(sum->raw, 1));
}

static json_t *list_cpus(const struct pmc_target *target, size_t set, size_t index, double scale)
{
    json_t *cpus = json_array();

    pmc_rows_foreach(row, &target->counters[set]) {
        struct since_reset sum = {0};

        if (row->cpu < 0)
            continue;
        json_t *cpu = json_pack("{s:i}", "cpu", row->cpu);
        add_row(&sum, row, index);
        put_value(cpu, target, &sum, scale);
        json_array_append_new(cpus, cpu);
    }
    return cpus;
}

static void add_target(struct since_reset *sum, const struct pmc_target *target, size_t set,
                       size_t index)
{
    pmc_rows_foreach(row, &target->counters[set])
        add_row(sum, row, index);
}

static void put_counts(json_t *entry, const struct pmc_group *group,
                       const struct pmc_target *target, size_t set, size_t index)
{
    double scale = pmc_event_at(&group->sets[set].set, index)->scale;
    struct since_reset sum = {0};

    if (target)
        add_target(&sum, target, set, index);
    else
        pmc_targets_foreach(each, group)
            if (!each->hidden && !each->nested)
                add_target(&sum, each, set, index);

    put_value(entry, target, &sum, scale);
    json_object_update_new(
        entry,
        json_pack("{s:f, s:f, s:o*}", "enabled_seconds", (double)sum.coverage.enabled / PMC_SECOND,
                  "running_seconds", (double)sum.coverage.running / PMC_SECOND, "cpus",
                  target && !target->path ? list_cpus(target, set, index, scale) : NULL));
}

static void put_plan(json_t *entry, const struct pmc_group *group,
                     const struct pmc_target *target PMC_UNUSED, size_t set, size_t index)
{
    const struct pmc_group_set *planned = &group->sets[set];
    struct pmc_encoding encoding = {.pmu = planned->set.pmu,
                                    .attr = *planned->set.events[index].attr};
    struct pmc_cpus cpus;

    json_object_set_new(entry, "encoding", pmc_encoding_json(&encoding));
    if (planned->anywhere)
        return;
    pmc_group_set_cpus(group, planned, &cpus);
    json_object_set_new(entry, "cpus", pmc_cpus_json(&cpus));
}

static json_t *add_entry(json_t *entries, const struct pmc_group *group,
                         const struct pmc_group_event *event, const struct pmc_pmu *pmu)
{
    json_t *entry =
        json_pack("{s:s, s:o*, s:s*, s:o*}", "event", event->name, "set",
                  group->names_sets ? pmc_json_count(event->list) : NULL, "pmu",
                  pmu && group->names_pmus ? pmu->name : NULL, "unit",
                  pmu && *event->event->unit ? pmc_json_text(event->event->unit) : NULL);
    return json_array_append_new(entries, entry) == 0 ? entry : NULL;
}

/* Many cgroups together have lasted as long as the oldest. */
static void put_time(json_t *entry, const struct pmc_group *group, const struct pmc_target *target,
                     enum pmc_tool tool)
{
    enum pmc_error_kind fault = PMC_NO_ERROR;
    __uint128_t time = 0, duration = 0;

    for (const struct pmc_target *each = target ? target : TAILQ_FIRST(&group->targets); each;
         each = target ? NULL : TAILQ_NEXT(each, link)) {
        if (!target && (each->hidden || each->nested))
            continue;
        time += pmc_total_since(&each->times->events[pmc_time_index(tool)].raw, true);
        duration = PMC_MAX(duration, pmc_total_since(&each->times->enabled, true));
        fault = PMC_MAX(fault, pmc_time_fault(each, tool));
    }
    if (tool == PMC_TOOL_DURATION)
        time = duration;
    if (fault)
        put_reason(entry, fault);
    else
        json_object_update_new(entry, json_pack("{s:o, s:o, s:f, s:f}", "value",
                                                count_json(time, 1), "raw", count_json(time, 1),
                                                "enabled_seconds", (double)duration / PMC_SECOND,
                                                "running_seconds", (double)duration / PMC_SECOND));
}

/* A set has none where the chosen CPUs are all of another kind. */
static bool has_rows(const struct pmc_group *group, const struct pmc_target *target, size_t set)
{
    return target ? target->counters[set].rows != NULL : group->sets[set].probed;
}

/* An entry for each event on each of its PMUs, in the user's order. */
static json_t *list_events(const struct pmc_group *group, const struct pmc_target *target,
                           fill_entry *fill)
{
    json_t *entries = json_array();

    pmc_events_foreach(event, group) {
        size_t before = json_array_size(entries);

        for (size_t number = 0; number < group->set_count; number++) {
            const struct pmc_set *set = &group->sets[number].set;

            for (size_t i = 0; has_rows(group, target, number) && i < set->count; i++)
                if (pmc_event_at(set, i) == event)
                    fill(add_entry(entries, group, event, set->pmu), group, target, number, i);
        }
        if (json_array_size(entries) > before)
            continue;
        json_t *entry = add_entry(entries, group, event, NULL);
        if (!event->tool)
            put_reason(entry, event->fault ? event->fault : PMC_LOST);
        else if (fill == put_counts)
            put_time(entry, group, target, event->tool);
    }
    return entries;
}

static json_t *list_cgroups(const struct pmc_group *group)
{
    json_t *entries = json_array();

    pmc_targets_foreach(target, group) {
        json_t *entry = target->hidden ? NULL : json_object();

        if (!entry)
            continue;
        for (const char **pair = target->labels->pairs; *pair; pair += 2)
            json_object_set_new(entry, pair[0], pmc_json_text(pair[1]));
        if (target->gone)
            json_object_set_new(entry, "gone", json_true());
        json_object_set_new(entry, "events", list_events(group, target, put_counts));
        if (group->metrics)
            json_object_set_new(entry, "metrics", pmc_metrics_describe(group, target));
        json_array_append_new(entries, entry);
    }
    return entries;
}

static void describe(const struct pmc_group *group, fill_entry *fill, json_t *document)
{
    json_object_set_new(document, "events", list_events(group, pmc_only_target(group), fill));
    if (group->metrics)
        json_object_set_new(document, "metrics",
                            pmc_metrics_describe(group, pmc_only_target(group)));
    if (group->type->describe)
        group->type->describe(group, document);
}

void pmc_group_describe(const struct pmc_group *group, json_t *reading)
{
    describe(group, put_counts, reading);
    if (!pmc_only_target(group))
        json_object_set_new(reading, "cgroups", list_cgroups(group));
}

void pmc_group_explain(const struct pmc_group *group, json_t *report)
{
    json_t *paths = pmc_only_target(group) ? NULL : json_array();

    describe(group, put_plan, report);
    pmc_targets_foreach(target, group)
        if (target->path)
            json_array_append_new(paths, pmc_json_text(target->path));
    if (!paths)
        return;
    /* The matches have only now been added to its needs. */
    json_object_update_new(report,
                           json_pack("{s:I, s:I, s:o}", "descriptors",
                                     (json_int_t)group->object->needs.descriptors, "series",
                                     (json_int_t)group->object->needs.series, "matches", paths));
}
