#include "metrics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "collectors/group/core/target.h"
#include "collectors/group/feed/types.h"
#include "pmc/text.h"

static const struct pmc_family metric_family = {"pmc_group_metric", PMC_GAUGE,
                                                "A metric's value over about the last window."};

/* Each input's totals, and then the duration as one more count. */
struct inputs {
    size_t count;
    struct pmc_input_sum sums[PMC_MAX_EVENTS + 1];
    bool seen[PMC_MAX_EVENTS], faulty[PMC_MAX_EVENTS];
};

static void begin(const struct pmc_group *group, struct inputs *inputs)
{
    inputs->count = group->plan.metrics->event_count;
    memset(inputs->sums, 0, (inputs->count + 1) * sizeof *inputs->sums);
    memset(inputs->seen, 0, inputs->count);
    memset(inputs->faulty, 0, inputs->count);
}

static void add_row(struct inputs *inputs, const struct pmc_feed *feed,
                    const struct pmc_totals *row, bool since_reset, bool faulty)
{
    const struct pmc_group_plan *plan = &feed->group->plan;

    for (size_t i = 0; i < feed->set.count; i++) {
        size_t input = pmc_event_at(feed, i) - (plan->events + plan->first_input);

        if (input >= inputs->count)
            continue; /* one of the user's own events, or slots */
        inputs->sums[input].count += (double)pmc_total_since(&row->events[i].scaled, since_reset);
        inputs->sums[input].enabled += (double)pmc_total_since(&row->enabled, since_reset);
        inputs->sums[input].running += (double)pmc_total_since(&row->running, since_reset);
        inputs->seen[input] = true;
        inputs->faulty[input] |= faulty;
    }
}

/* For a reading, every scope; otherwise one. */
static void add_target(const struct pmc_group *group, const struct pmc_target *target,
                       const uint64_t *only, struct inputs *inputs)
{
    double *duration = &inputs->sums[inputs->count].count;
    bool reading = !only;
    bool since_reset = reading && pmc_reading_span(group) == PMC_SINCE_RESET;

    pmc_feeds_foreach(feed, group)
    {
        const struct pmc_table *table = pmc_table_of(feed, target);

        if (feed->type == &pmc_duration_feed)
            *duration =
                fmax(*duration, (double)pmc_total_since(&table->rows->enabled, since_reset));
        /* A target's times are not split by CPU or socket. */
        if (!feed->pmu) {
            if (reading || group->spec->aggregate == PMC_BY_HOST)
                add_row(inputs, feed, table->rows, since_reset,
                        pmc_times_fault(target, table->rows));
            continue;
        }
        pmc_scopes_foreach(scope, table)
        {
            if (only && scope->id != *only)
                continue;
            for (const struct pmc_totals *row = scope->rows; row; row = row->next_in_scope) {
                bool unmeasured =
                    target->fault == PMC_PERMISSION || (target->fault && !row->running.now);

                add_row(inputs, feed, row, since_reset, unmeasured || (row->fault && !reading));
            }
        }
    }
}

/* The counts since `then`, or since zero for NULL. Returns the seconds. */
static double subtract(const struct inputs *now, const struct pmc_input_sum *then, double *counts)
{
    for (size_t i = 0; i < now->count; i++) {
        struct pmc_input_sum before = then ? then[i] : (struct pmc_input_sum){0};
        bool starved =
            now->sums[i].enabled > before.enabled && now->sums[i].running == before.running;

        counts[i] =
            !now->seen[i] || now->faulty[i] || starved ? NAN : now->sums[i].count - before.count;
    }
    return (now->sums[now->count].count - (then ? then[now->count].count : 0)) / PMC_SECOND;
}

/* A new one has marks of zero, which is where its totals began. */
static void add_windows(const struct pmc_group *group, struct pmc_target *target)
{
    size_t size = sizeof(struct pmc_window) +
                  PMC_MARKS * (group->plan.metrics->event_count + 1) * sizeof(struct pmc_input_sum);

    pmc_feeds_foreach(feed, group)
    {
        struct pmc_window **link = &target->windows, *window;

        if (!feed->pmu && group->spec->aggregate != PMC_BY_HOST)
            continue;
        pmc_scopes_foreach(scope, pmc_table_of(feed, target))
        {
            while (*link && (*link)->scope < scope->id)
                link = &(*link)->next;
            if ((*link && (*link)->scope == scope->id) || !(window = calloc(1, size)))
                continue;
            *window = (struct pmc_window){*link, .scope = scope->id};
            *link = window;
        }
    }
}

static struct pmc_input_sum *mark_at(const struct pmc_group *group, struct pmc_window *window,
                                     size_t turn)
{
    return window->marks + turn % PMC_MARKS * (group->plan.metrics->event_count + 1);
}

void pmc_metrics_mark(struct pmc_group *group, bool all)
{
    struct inputs now;

    pmc_targets_foreach(target, group) {
        add_windows(group, target);
        for (struct pmc_window *window = target->windows; window; window = window->next) {
            begin(group, &now);
            add_target(group, target, &window->scope, &now);
            for (size_t turn = 0; turn < (all ? PMC_MARKS : 1); turn++)
                memcpy(mark_at(group, window, group->marks.count + turn), now.sums,
                       (now.count + 1) * sizeof *now.sums);
        }
    }
}

void pmc_metrics_collect(const struct pmc_group *group, struct pmc_target *target,
                         struct pmc_scrape *scrape)
{
    double counts[PMC_MAX_EVENTS];
    struct inputs now;

    /* A finished group keeps its last window, as it does its totals. */
    if (!group->run.running && group->object->phase != PMC_PHASE_FINISHED)
        return;
    add_windows(group, target);
    for (struct pmc_window *window = target->windows; window; window = window->next) {
        if (!window->labels)
            window->labels = pmc_target_labels(target, NULL, NULL, &window->scope);
        begin(group, &now);
        add_target(group, target, &window->scope, &now);
        double seconds = subtract(&now, mark_at(group, window, group->marks.count), counts);

        for (size_t i = 0; seconds > 0 && window->labels && i < group->plan.metrics->count; i++) {
            double value = pmc_metric_value(&group->plan.metrics->list[i], counts, seconds);

            if (isfinite(value))
                scrape->real(scrape, &metric_family, window->labels, group->plan.metric_labels[i],
                             value);
        }
    }
}

json_t *pmc_metrics_describe(const struct pmc_group *group, const struct pmc_target *target)
{
    json_t *entries = json_array();
    double counts[PMC_MAX_EVENTS];
    struct inputs now;

    begin(group, &now);
    if (target)
        add_target(group, target, NULL, &now);
    else
        pmc_targets_foreach(each, group)
            if (!each->listing->nested)
                add_target(group, each, NULL, &now);

    double seconds = subtract(&now, NULL, counts);
    for (size_t i = 0; i < group->plan.metrics->count; i++) {
        const struct pmc_metric *metric = &group->plan.metrics->list[i];
        double value = seconds > 0 ? pmc_metric_value(metric, counts, seconds) : NAN;

        json_array_append_new(entries,
                              json_pack("{s:o, s:s*, s:o*, s:o*, s:s*}", "metric",
                                        pmc_json_text(metric->name), "pmu", metric->pmu, "unit",
                                        *metric->unit ? pmc_json_text(metric->unit) : NULL, "value",
                                        isfinite(value) ? json_real(value) : NULL, "reason",
                                        metric->fault ? pmc_error_reason(metric->fault) : NULL));
    }
    return entries;
}
