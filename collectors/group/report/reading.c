/* A group's totals as a reading, and its plan as the report of a dry run. */
#include <stdlib.h>
#include <string.h>

#include "collectors/group/core/target.h"
#include "metrics.h"
#include "pmc/json.h"
#include "pmc/text.h"
#include "report.h"
#include "waited_for.h"

/* What one event has counted on some CPUs. */
struct event_sum {
    struct pmc_coverage coverage;
    __uint128_t raw, scaled;
};

/* Fills the entry for one column of a feed. A NULL target stands for all of many together. */
typedef void fill_entry(json_t *entry, const struct pmc_feed *feed, size_t column,
                        const struct pmc_target *target);

static void add_row(struct event_sum *sum, const struct pmc_feed *feed,
                    const struct pmc_totals *row, size_t column)
{
    enum pmc_span span = pmc_reading_span(feed->group);

    pmc_coverage_add(&sum->coverage, row, span);
    if (row->events[column].snapshot && !row->cursors)
        return;
    sum->raw += pmc_total_since(&row->events[column].raw, span == PMC_SINCE_RESET);
    sum->scaled += pmc_total_since(&row->events[column].scaled, span == PMC_SINCE_RESET);
}

static void add_target(struct event_sum *sum, const struct pmc_feed *feed,
                       const struct pmc_target *target, size_t column)
{
    pmc_rows_foreach(row, pmc_table_of(feed, target))
        add_row(sum, feed, row, column);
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

static void put_sum(json_t *entry, const struct event_sum *sum, enum pmc_error_kind fault,
                    double scale)
{
    if (fault) {
        put_reason(entry, fault);
    } else {
        json_object_set_new(entry, "value", count_json(sum->scaled, scale));
        json_object_set_new(entry, "raw", count_json(sum->raw, 1));
    }
    json_object_set_new(entry, "enabled_seconds",
                        json_real((double)sum->coverage.enabled / PMC_SECOND));
    json_object_set_new(entry, "running_seconds",
                        json_real((double)sum->coverage.running / PMC_SECOND));
}

static json_t *list_cpus(const struct pmc_feed *feed, size_t column,
                         const struct pmc_target *target)
{
    json_t *cpus = json_array();

    pmc_rows_foreach(row, pmc_table_of(feed, target)) {
        struct event_sum sum = {0};

        if (row->cpu < 0)
            continue;
        json_t *cpu = json_pack("{s:i}", "cpu", row->cpu);
        add_row(&sum, feed, row, column);
        put_sum(cpu, &sum, pmc_target_fault(target, &sum.coverage),
                pmc_event_at(feed, column)->scale);
        json_array_append_new(cpus, cpu);
    }
    return cpus;
}

static void put_counts(json_t *entry, const struct pmc_feed *feed, size_t column,
                       const struct pmc_target *target)
{
    double scale = pmc_event_at(feed, column)->scale;
    struct event_sum sum = {0};

    if (!target) {
        pmc_targets_foreach(each, feed->group)
            if (!each->listing->nested)
                add_target(&sum, feed, each, column);
        put_sum(entry, &sum, pmc_coverage_fault(&sum.coverage), scale);
        return;
    }
    add_target(&sum, feed, target, column);
    bool doubtful = !sum.scaled && pmc_target_zero_is_doubtful(target);
    put_sum(entry, &sum, doubtful ? PMC_LOST : pmc_target_fault(target, &sum.coverage), scale);
    if (!target->listing)
        json_object_set_new(entry, "cpus", list_cpus(feed, column, target));
}

/* Many cgroups together have lasted as long as the oldest. */
static void put_times(json_t *entry, const struct pmc_feed *feed, size_t column,
                      const struct pmc_target *target)
{
    enum pmc_error_kind fault = PMC_NO_ERROR;
    struct event_sum sum = {0};

    if (target) {
        add_target(&sum, feed, target, column);
        put_sum(entry, &sum, pmc_times_fault(target, pmc_table_of(feed, target)->rows), 1);
        return;
    }
    pmc_targets_foreach(each, feed->group) {
        struct event_sum one = {0};

        if (each->listing->nested)
            continue;
        add_target(&one, feed, each, column);
        sum.raw += one.raw;
        sum.coverage.enabled = PMC_MAX(sum.coverage.enabled, one.coverage.enabled);
        fault = PMC_MAX(fault, pmc_table_of(feed, each)->rows->fault);
    }
    if (pmc_event_at(feed, column)->tool == PMC_TOOL_DURATION)
        sum.raw = sum.coverage.enabled;
    sum.scaled = sum.raw;
    sum.coverage.running = sum.coverage.enabled;
    put_sum(entry, &sum, fault, 1);
}

static void put_totals(json_t *entry, const struct pmc_feed *feed, size_t column,
                       const struct pmc_target *target)
{
    if (feed->pmu)
        put_counts(entry, feed, column, target);
    else
        put_times(entry, feed, column, target);
}

static void put_plan(json_t *entry, const struct pmc_feed *feed, size_t column,
                     const struct pmc_target *target PMC_UNUSED)
{
    struct pmc_cpus cpus;

    if (!feed->pmu)
        return;
    json_object_set_new(entry, "encoding", pmc_encoding_json(feed->set.events[column].encoding));
    if (feed->anywhere)
        return;
    pmc_feed_cpus(feed, &cpus);
    json_object_set_new(entry, "cpus", pmc_cpus_json(&cpus));
}

static json_t *add_entry(json_t *entries, const struct pmc_group *group,
                         const struct pmc_group_event *event, const struct pmc_pmu *pmu)
{
    json_t *entry =
        json_pack("{s:s, s:o*, s:s*, s:o*}", "event", event->name, "set",
                  group->plan.names_sets ? pmc_json_count(event->list) : NULL, "pmu",
                  pmu && group->plan.names_pmus ? pmu->name : NULL, "unit",
                  pmu && *event->event->unit ? pmc_json_text(event->event->unit) : NULL);
    return json_array_append_new(entries, entry) == 0 ? entry : NULL;
}

/* A set has none where the chosen CPUs are all of another kind. */
static bool has_rows(const struct pmc_feed *feed, const struct pmc_target *target)
{
    return target ? pmc_table_of(feed, target)->rows != NULL : feed->probed || !feed->pmu;
}

/* An entry for each event on each of its PMUs, in the user's order. */
static json_t *list_events(const struct pmc_group *group, const struct pmc_target *target,
                           fill_entry *fill)
{
    json_t *entries = json_array();

    pmc_events_foreach(event, group) {
        size_t before = json_array_size(entries);

        pmc_feeds_foreach(feed, group) {
            if (feed->pmu && feed->list != event->list)
                continue;
            for (size_t i = 0; has_rows(feed, target) && i < feed->set.count; i++)
                if (pmc_event_at(feed, i) == event)
                    fill(add_entry(entries, group, event, feed->pmu), feed, i, target);
        }
        if (json_array_size(entries) == before)
            put_reason(add_entry(entries, group, event, NULL),
                       event->fault ? event->fault : PMC_LOST);
    }
    return entries;
}

static void describe_target(const struct pmc_group *group, const struct pmc_target *target,
                            fill_entry *fill, json_t *document)
{
    json_object_set_new(document, "events", list_events(group, target, fill));
    if (group->plan.metrics)
        json_object_set_new(document, "metrics", pmc_metrics_describe(group, target));
    if (target && group->plan.has_waits && !group->object->job)
        json_object_set_new(document, "waited_for", pmc_waited_for_describe(target));
}

static json_t *list_cgroups(const struct pmc_group *group)
{
    json_t *entries = json_array();

    pmc_targets_foreach(target, group) {
        json_t *entry = json_object();

        for (const char **pair = target->listing->labels->pairs; *pair; pair += 2)
            json_object_set_new(entry, pair[0], pmc_json_text(pair[1]));
        if (target->listing->sandbox)
            json_object_set_new(entry, "sandbox", json_true());
        if (target->listing->gone)
            json_object_set_new(entry, "gone", json_true());
        describe_target(group, target, put_totals, entry);
        json_array_append_new(entries, pmc_json_render(entry));
    }
    return entries;
}

static void describe(const struct pmc_group *group, fill_entry *fill, json_t *document)
{
    describe_target(group, pmc_only_target(group), fill, document);
    if (group->plan.uses_ipc_registers)
        json_object_set_new(document, "source", pmc_ipc_source(group->module->counters));
    if (group->type->describe)
        group->type->describe(group, document);
}

void pmc_group_describe(const struct pmc_group *group, json_t *reading)
{
    describe(group, put_totals, reading);
    if (group->type->has_many)
        json_object_set_new(reading, "cgroups", list_cgroups(group));
}

static int compare_paths(const void *first, const void *second)
{
    return strcmp(*(const char *const *)first, *(const char *const *)second);
}

/* Sorted, since the order in which they were found depends on what else is armed. */
static json_t *list_paths(const struct pmc_group *group)
{
    size_t count = 0;

    pmc_targets_foreach(target, group)
        count++;
    const char **paths = calloc(count + 1, sizeof *paths), **end = paths;
    if (!paths)
        return NULL;
    pmc_targets_foreach(target, group)
        *end++ = target->cgroup;
    qsort(paths, count, sizeof *paths, compare_paths);

    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, pmc_json_text(paths[i]));
    free(paths);
    return list;
}

void pmc_group_explain(const struct pmc_group *group, json_t *report)
{
    const struct pmc_needs *needs = &group->object->needs;

    describe(group, put_plan, report);
    if (!group->type->has_many)
        return;
    /* The matches have only now been added to its needs. */
    json_object_update_new(
        report, json_pack("{s:I, s:I, s:o}", "descriptors", (json_int_t)needs->descriptors,
                          "series", (json_int_t)needs->series, "matches", list_paths(group)));
}
