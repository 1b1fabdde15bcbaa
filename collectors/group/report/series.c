/* A group's totals as series. */
#include <string.h>

#include "collectors/group/core/target.h"
#include "collectors/group/core/times.h"
#include "metrics.h"
#include "pmc/text.h"
#include "report.h"

static const struct pmc_family events_family = {
    "pmc_group_events_total", PMC_COUNTER,
    "Events counted, scaled up for the time that they waited for the PMU."};
static const struct pmc_family snapshot_family = {
    "pmc_group_snapshot", PMC_GAUGE, "The present value of an event that is a level, not a count."};
static const struct pmc_family enabled_family = {"pmc_group_enabled_seconds_total", PMC_COUNTER,
                                                 "Time for which the events were to be counted."};
static const struct pmc_family running_family = {"pmc_group_running_seconds_total", PMC_COUNTER,
                                                 "Time for which the events really were counted."};
static const struct pmc_family lost_family = {
    "pmc_group_lost_records_total", PMC_COUNTER,
    "Records of interrupts and idle time that the kernel had no room for."};
static const struct pmc_family info_family = {"pmc_group_info", PMC_GAUGE,
                                              "What a group counts, in its labels."};

static struct pmc_labels *scope_labels(const struct pmc_group *group,
                                       const struct pmc_target *target,
                                       const struct pmc_group_set *set, uint64_t id)
{
    return pmc_target_labels(group, target, group->names_sets ? PMC_DECIMAL(set->list) : NULL,
                             group->names_pmus ? set->set.pmu->name : NULL, &id);
}

static void put_time(struct pmc_scrape *scrape, const struct pmc_family *family,
                     struct pmc_labels *labels, __uint128_t time)
{
    if (time <= UINT64_MAX)
        scrape->seconds(scrape, family, labels, NULL, (uint64_t)time);
    else
        scrape->real(scrape, family, labels, NULL, (double)time / PMC_SECOND);
}

static void collect_scope(const struct pmc_group *group, const struct pmc_target *target,
                          const struct pmc_set *set, const struct pmc_scope *scope,
                          struct pmc_scrape *scrape)
{
    struct pmc_coverage coverage = {0};
    __uint128_t sums[PMC_MAX_EVENTS];

    memset(sums, 0, set->count * sizeof *sums);
    for (const struct pmc_totals *row = scope->rows; row; row = row->next_in_scope) {
        pmc_coverage_add(&coverage, row, false);
        for (size_t i = 0; i < set->count; i++)
            if (row->handles || !row->events[i].snapshot)
                sums[i] += row->events[i].scaled.now;
    }

    put_time(scrape, &enabled_family, scope->labels, coverage.enabled);
    put_time(scrape, &running_family, scope->labels, coverage.running);
    if (pmc_target_fault(target, &coverage))
        return;

    for (size_t i = 0; i < set->count; i++) {
        const struct pmc_group_event *event = pmc_event_at(set, i);
        const struct pmc_family *family = &events_family;

        /* A level is only known while it is being read. */
        if (set->events[i].snapshot && !(group->running && coverage.measured))
            continue;
        if (set->events[i].snapshot)
            family = &snapshot_family;
        if (event->scale == 1 && sums[i] <= UINT64_MAX)
            scrape->count(scrape, family, scope->labels, event->labels, (uint64_t)sums[i]);
        else
            scrape->real(scrape, family, scope->labels, event->labels,
                         (double)sums[i] * event->scale);
    }
}

static void collect_tools(const struct pmc_group *group, struct pmc_target *target,
                          struct pmc_scrape *scrape)
{
    if (!target->time_labels &&
        !(target->time_labels = pmc_target_labels(group, target, NULL, NULL, NULL)))
        return;
    pmc_events_foreach(event, group)
        if (event->tool && !pmc_time_fault(target, event->tool))
            scrape->count(scrape, &events_family, target->time_labels, event->labels,
                          (uint64_t)target->times->events[pmc_time_index(event->tool)].raw.now);
}

void pmc_group_collect(const struct pmc_group *group, struct pmc_scrape *scrape)
{
    uint64_t lost = 0;

    scrape->count(scrape, &info_family, group->info, NULL, 1);
    pmc_targets_foreach(target, group) {
        if (target->hidden)
            continue;
        scrape->created = target->created;
        if (group->has_tools)
            collect_tools(group, target, scrape);
        if (group->metrics)
            pmc_metrics_collect(group, target, scrape);
        pmc_counters_foreach(counter, target, group) {
            for (struct pmc_scope *scope = counter->scopes; scope; scope = scope->next) {
                if (!scope->labels)
                    scope->labels = scope_labels(group, target, pmc_set_of(counter), scope->id);
                if (scope->labels)
                    collect_scope(group, target, counter->set, scope, scrape);
            }
            if (group->boundaries)
                pmc_rows_foreach(row, counter)
                    lost += row->lost;
        }
    }
    if (group->boundaries)
        scrape->count(scrape, &lost_family, group->labels, NULL, lost);
    scrape->created = 0;
}
