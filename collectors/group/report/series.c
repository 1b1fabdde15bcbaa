/* A group's totals as series. */
#include <string.h>

#include "collectors/group/core/listener.h"
#include "collectors/group/core/target.h"
#include "metrics.h"
#include "pmc/text.h"
#include "report.h"
#include "waited_for.h"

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
static const struct pmc_family unattributed_family = {
    "pmc_group_unattributed_seconds_total", PMC_COUNTER,
    "CPU time whose counts went to no cgroup, because the kernel left a switch untraced."};
static const struct pmc_family start_family = {"pmc_group_start_time_seconds", PMC_GAUGE,
                                               "When the cgroup's totals were zero, in Unix time."};
static const struct pmc_family info_family = {"pmc_group_info", PMC_GAUGE,
                                              "What a group counts, in its labels."};

static void put_time(struct pmc_scrape *scrape, const struct pmc_family *family,
                     struct pmc_labels *labels, __uint128_t time)
{
    if (time <= UINT64_MAX)
        scrape->seconds(scrape, family, labels, NULL, (uint64_t)time);
    else
        scrape->real(scrape, family, labels, NULL, (double)time / PMC_SECOND);
}

static void put_total(struct pmc_scrape *scrape, const struct pmc_family *family,
                      struct pmc_labels *labels, const struct pmc_group_event *event,
                      __uint128_t total)
{
    if (event->scale == 1 && total <= UINT64_MAX)
        scrape->count(scrape, family, labels, event->labels, (uint64_t)total);
    else
        scrape->real(scrape, family, labels, event->labels, (double)total * event->scale);
}

static void collect_scope(const struct pmc_feed *feed, const struct pmc_target *target,
                          const struct pmc_scope *scope, struct pmc_scrape *scrape)
{
    const struct pmc_set *set = &feed->set;
    struct pmc_coverage coverage = {0};
    __uint128_t sums[PMC_MAX_EVENTS];

    memset(sums, 0, set->count * sizeof *sums);
    for (const struct pmc_totals *row = scope->rows; row; row = row->next_in_scope) {
        pmc_coverage_add(&coverage, row, PMC_SERIES);
        for (size_t i = 0; i < set->count; i++)
            if (row->cursors || !row->events[i].snapshot)
                sums[i] += row->events[i].scaled.now;
    }

    put_time(scrape, &enabled_family, scope->labels, coverage.enabled);
    put_time(scrape, &running_family, scope->labels, coverage.running);
    if (pmc_target_fault(target, &coverage))
        return;

    /* A level is only known while it is being read. */
    bool has_levels = feed->group->run.running && coverage.measured;
    for (size_t i = 0; i < set->count; i++) {
        if (!sums[i] && pmc_target_zero_is_doubtful(target))
            continue;
        if (!set->events[i].snapshot)
            put_total(scrape, &events_family, scope->labels, pmc_event_at(feed, i), sums[i]);
        else if (has_levels)
            put_total(scrape, &snapshot_family, scope->labels, pmc_event_at(feed, i), sums[i]);
    }
}

static void collect_set(const struct pmc_feed *feed, const struct pmc_target *target,
                        struct pmc_scrape *scrape)
{
    const struct pmc_group_plan *plan = &feed->group->plan;

    pmc_scopes_foreach(scope, pmc_table_of(feed, target)) {
        if (!scope->labels)
            scope->labels =
                pmc_target_labels(target, plan->names_sets ? PMC_DECIMAL(feed->list) : NULL,
                                  plan->names_pmus ? feed->pmu->name : NULL, &scope->id);
        if (scope->labels)
            collect_scope(feed, target, scope, scrape);
    }
}

static void collect_times(const struct pmc_feed *feed, struct pmc_target *target,
                          struct pmc_scrape *scrape)
{
    const struct pmc_totals *row = pmc_table_of(feed, target)->rows;
    struct pmc_labels *labels = pmc_target_own_labels(target);

    if (!labels || pmc_times_fault(target, row))
        return;
    for (size_t i = 0; i < feed->set.count; i++)
        put_total(scrape, &events_family, labels, pmc_event_at(feed, i), row->events[i].scaled.now);
}

static void collect_target(struct pmc_target *target, struct pmc_scrape *scrape)
{
    const struct pmc_group *group = target->group;

    scrape->created = target->created;
    pmc_feeds_foreach(feed, group) {
        if (feed->pmu)
            collect_set(feed, target, scrape);
        else
            collect_times(feed, target, scrape);
    }
    if (group->plan.metrics)
        pmc_metrics_collect(group, target, scrape);
    if (target->neighbours)
        pmc_waited_for_collect(target, scrape);
    if (target->listing && pmc_target_own_labels(target))
        scrape->seconds(scrape, &start_family, target->labels, NULL, target->created);
}

static uint64_t lost_records(const struct pmc_target *target)
{
    uint64_t lost = 0;

    pmc_feeds_foreach(feed, target->group)
        pmc_rows_foreach(row, pmc_table_of(feed, target))
            lost += row->lost;
    return lost;
}

void pmc_group_collect(const struct pmc_group *group, struct pmc_scrape *scrape)
{
    struct pmc_labels *labels = group->plan.labels;

    scrape->count(scrape, &info_family, group->plan.info, NULL, 1);
    pmc_targets_foreach(target, group)
        if (!target->listing || !target->listing->naming)
            collect_target(target, scrape);
    if (group->plan.boundaries)
        scrape->count(scrape, &lost_family, labels, NULL, lost_records(pmc_only_target(group)));
    scrape->created = 0;

    if (pmc_group_attribution(group))
        scrape->seconds(scrape, &unattributed_family, labels, NULL, group->listener->unattributed);
    if (group->type->collect)
        group->type->collect(group, scrape);
}
