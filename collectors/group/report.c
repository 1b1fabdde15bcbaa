/* A group's totals as series, as a reading, and as the report of a dry run. */
#include <string.h>

#include "pmc/duration.h"
#include "pmc/text.h"
#include "private.h"

static const struct pmc_family events_family = {
    "pmc_group_events_total", PMC_COUNTER,
    "Events counted, scaled up for the time that they waited for the PMU."};
static const struct pmc_family enabled_family = {"pmc_group_enabled_seconds_total", PMC_COUNTER,
                                                 "Time for which the events were to be counted."};
static const struct pmc_family running_family = {"pmc_group_running_seconds_total", PMC_COUNTER,
                                                 "Time for which the events really were counted."};
static const struct pmc_family lost_family = {
    "pmc_group_lost_records_total", PMC_COUNTER,
    "Records of interrupts and idle time that the kernel had no room for."};
static const struct pmc_family info_family = {"pmc_group_info", PMC_GAUGE,
                                              "What a group counts, in its labels."};

static void collect_scope(const struct pmc_group_set *bundle, const struct pmc_scope *scope,
                          struct pmc_scrape *scrape)
{
    size_t events = bundle->attrs.count;
    struct pmc_verdict verdict = {0};
    uint64_t sums[PMC_MAX_EVENTS];

    memset(sums, 0, events * sizeof *sums);
    for (const struct pmc_totals *row = scope->rows; row; row = row->next_in_scope) {
        pmc_verdict_weigh(&verdict, row, false);
        for (size_t i = 0; i < events; i++)
            sums[i] += row->counts[i].scaled.now;
    }

    scrape->seconds(scrape, &enabled_family, scope->labels, NULL, verdict.enabled);
    scrape->seconds(scrape, &running_family, scope->labels, NULL, verdict.running);
    if (pmc_verdict_fault(&verdict) != PMC_NO_ERROR)
        return;

    for (size_t i = 0; i < events; i++) {
        const struct pmc_member *member = bundle->members[i];

        if (member->scale == 1)
            scrape->count(scrape, &events_family, scope->labels, member->labels, sums[i]);
        else
            scrape->real(scrape, &events_family, scope->labels, member->labels,
                         (double)sums[i] * member->scale);
    }
}

void pmc_group_collect(const struct pmc_group *group, struct pmc_scrape *scrape)
{
    uint64_t lost = 0;

    scrape->count(scrape, &info_family, group->info, NULL, 1);
    pmc_sets_foreach(bundle, group)
        for (const struct pmc_scope *scope = bundle->scopes; scope; scope = scope->next)
            collect_scope(bundle, scope, scrape);

    if (!group->boundaries)
        return;
    pmc_sets_foreach(bundle, group)
        pmc_totals_foreach(row, bundle)
            lost += row->lost;
    scrape->count(scrape, &lost_family, group->labels, NULL, lost);
}

/* What was counted since the last reset, on some CPUs. */
struct stopwatch {
    struct pmc_verdict verdict;
    uint64_t raw, scaled;
};

static void add_totals(struct stopwatch *stopwatch, const struct pmc_totals *row, size_t index)
{
    const struct pmc_count *count = &row->counts[index];

    pmc_verdict_weigh(&stopwatch->verdict, row, true);
    stopwatch->raw += count->raw.now - count->raw.base;
    stopwatch->scaled += count->scaled.now - count->scaled.base;
}

static void put_reason(json_t *row, enum pmc_error_kind fault)
{
    struct pmc_error cause = {.kind = fault};
    json_object_set_new(row, "reason", json_string(pmc_error_reason(&cause)));
}

static void put_value(json_t *row, const struct stopwatch *stopwatch, double scale)
{
    enum pmc_error_kind fault = pmc_verdict_fault(&stopwatch->verdict);

    if (fault != PMC_NO_ERROR) {
        put_reason(row, fault);
        return;
    }
    json_object_set_new(row, "value",
                        scale == 1 ? pmc_json_count(stopwatch->scaled)
                                   : json_real((double)stopwatch->scaled * scale));
    json_object_set_new(row, "raw", pmc_json_count(stopwatch->raw));
}

static void put_counts(json_t *row, const struct pmc_group_set *bundle, size_t index)
{
    double scale = bundle->members[index]->scale;
    struct stopwatch all = {0};
    json_t *cpus = json_array();

    pmc_totals_foreach(totals, bundle) {
        struct stopwatch one = {0};

        add_totals(&all, totals, index);
        if (totals->cpu < 0)
            continue;
        json_t *cpu = json_pack("{s:i}", "cpu", totals->cpu);
        add_totals(&one, totals, index);
        put_value(cpu, &one, scale);
        json_array_append_new(cpus, cpu);
    }
    put_value(row, &all, scale);
    json_object_update_new(row,
                           json_pack("{s:f, s:f, s:o}", "enabled_seconds",
                                     (double)all.verdict.enabled / PMC_SECOND, "running_seconds",
                                     (double)all.verdict.running / PMC_SECOND, "cpus", cpus));
}

static void put_plan(json_t *row, const struct pmc_group_set *bundle, size_t index)
{
    struct pmc_encoding encoding = {bundle->pmu, *bundle->attrs.events[index]};
    struct pmc_cpus cpus = {0};

    json_object_set_new(row, "encoding", pmc_encoding_json(&encoding));
    if (bundle->anywhere)
        return;
    pmc_totals_foreach(totals, bundle)
        pmc_cpus_add(&cpus, totals->cpu);
    json_object_set_new(row, "cpus", pmc_cpus_json(&cpus));
}

static json_t *add_row(json_t *rows, const struct pmc_group *group, const struct pmc_member *member,
                       const struct pmc_pmu *pmu)
{
    json_t *row =
        json_pack("{s:s, s:o*, s:s*, s:o*}", "event", member->name, "set",
                  group->names_sets ? pmc_json_count(member->set) : NULL, "pmu",
                  pmu && group->names_pmus ? pmu->name : NULL, "unit",
                  pmu && *member->event->unit ? pmc_json_text(member->event->unit) : NULL);
    return json_array_append_new(rows, row) == 0 ? row : NULL;
}

/* A row for each event on each of its PMUs, in the user's order. */
static json_t *list_events(const struct pmc_group *group,
                           void (*fill)(json_t *row, const struct pmc_group_set *bundle,
                                        size_t index))
{
    json_t *rows = json_array();

    for (const struct pmc_member *member = group->members;
         member < group->members + group->member_count; member++) {
        size_t before = json_array_size(rows);

        pmc_sets_foreach(bundle, group)
            for (size_t i = 0; bundle->rows && i < bundle->attrs.count; i++)
                if (bundle->members[i] == member)
                    fill(add_row(rows, group, member, bundle->pmu), bundle, i);
        if (json_array_size(rows) == before)
            put_reason(add_row(rows, group, member, NULL), member->fault);
    }
    return rows;
}

void pmc_group_describe(const struct pmc_group *group, json_t *reading)
{
    json_object_set_new(reading, "events", list_events(group, put_counts));
}

void pmc_group_explain(const struct pmc_group *group, json_t *report)
{
    json_object_set_new(report, "events", list_events(group, put_plan));
}
