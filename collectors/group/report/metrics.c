#include "metrics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "collectors/group/core/target.h"
#include "collectors/group/core/times.h"
#include "pmc/text.h"

/*
 * A series covers the time since the oldest mark: from three quarters of the window to all of it.
 */
enum { MARKS = 4 };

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
    inputs->count = group->metrics->event_count;
    memset(inputs->sums, 0, (inputs->count + 1) * sizeof *inputs->sums);
    memset(inputs->seen, 0, inputs->count);
    memset(inputs->faulty, 0, inputs->count);
}

static void add_input(struct inputs *inputs, size_t input, const struct pmc_totals *row,
                      size_t index, bool reading, bool faulty)
{
    if (input >= inputs->count)
        return; /* one of the user's own events, or slots */
    inputs->sums[input].count += (double)pmc_total_since(&row->events[index].scaled, reading);
    inputs->sums[input].enabled += (double)pmc_total_since(&row->enabled, reading);
    inputs->sums[input].running += (double)pmc_total_since(&row->running, reading);
    inputs->seen[input] = true;
    inputs->faulty[input] |= faulty;
}

/* For a reading, every scope since the last reset; otherwise one scope. */
static void add_target(const struct pmc_group *group, const struct pmc_target *target,
                       const uint64_t *only, struct inputs *inputs)
{
    const struct pmc_group_event *first = group->events + group->first_input;
    double *duration = &inputs->sums[inputs->count].count;
    bool reading = !only;

    for (size_t i = 0; i < group->set_count; i++) {
        const struct pmc_set *set = &group->sets[i].set;

        for (const struct pmc_scope *scope = target->counters[i].scopes; scope; scope = scope->next)
            for (const struct pmc_totals *row = scope->rows; row && (!only || scope->id == *only);
                 row = row->next_in_scope)
                for (size_t k = 0; k < set->count; k++)
                    add_input(inputs, pmc_event_at(set, k) - first, row, k, reading,
                              target->fault || (row->fault && !reading));
    }
    /* The target's CPU times are not split by CPU or socket. */
    for (size_t i = 0; i < inputs->count; i++)
        if (first[i].tool && (reading || group->spec->aggregate == PMC_BY_HOST))
            add_input(inputs, i, target->times, pmc_time_index(first[i].tool), reading,
                      pmc_time_fault(target, first[i].tool));
    *duration = fmax(*duration, (double)pmc_total_since(&target->times->enabled, reading));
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
                  MARKS * (group->metrics->event_count + 1) * sizeof(struct pmc_input_sum);

    pmc_counters_foreach(counter, target, group) {
        struct pmc_window **link = &target->windows, *window;

        for (const struct pmc_scope *scope = counter->scopes; scope; scope = scope->next) {
            while (*link && (*link)->scope < scope->id)
                link = &(*link)->next;
            if ((*link && (*link)->scope == scope->id) || !(window = calloc(1, size)))
                continue;
            *window = (struct pmc_window){
                *link, scope->id,
                .labels = pmc_target_labels(group, target, NULL, NULL, &scope->id)};
            *link = window;
        }
    }
}

static struct pmc_input_sum *mark_at(const struct pmc_group *group, struct pmc_window *window,
                                     size_t turn)
{
    return window->marks + turn % MARKS * (group->metrics->event_count + 1);
}

int64_t pmc_metrics_interval(const struct pmc_group *group)
{
    return pmc_group_spec_window(group->spec) / MARKS;
}

void pmc_metrics_mark(struct pmc_group *group, bool all)
{
    struct inputs now;

    pmc_targets_foreach(target, group) {
        if (!target->hidden)
            add_windows(group, target);
        for (struct pmc_window *window = target->windows; window; window = window->next) {
            begin(group, &now);
            add_target(group, target, &window->scope, &now);
            for (size_t turn = 0; turn < (all ? MARKS : 1); turn++)
                memcpy(mark_at(group, window, group->marks + turn), now.sums,
                       (now.count + 1) * sizeof *now.sums);
        }
    }
    group->marks++;
}

void pmc_metrics_collect(const struct pmc_group *group, struct pmc_target *target,
                         struct pmc_scrape *scrape)
{
    double counts[PMC_MAX_EVENTS];
    struct inputs now;

    /* A finished group keeps its last window, as it does its totals. */
    if (!group->running && group->object->phase != PMC_PHASE_FINISHED)
        return;
    add_windows(group, target);
    for (struct pmc_window *window = target->windows; window; window = window->next) {
        begin(group, &now);
        add_target(group, target, &window->scope, &now);
        double seconds = subtract(&now, mark_at(group, window, group->marks), counts);

        for (size_t i = 0; seconds > 0 && window->labels && i < group->metrics->count; i++) {
            double value = pmc_metric_value(&group->metrics->list[i], counts, seconds);

            if (isfinite(value))
                scrape->real(scrape, &metric_family, window->labels, group->metric_labels[i],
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
            if (!each->hidden && !each->nested)
                add_target(group, each, NULL, &now);

    double seconds = subtract(&now, NULL, counts);
    for (size_t i = 0; i < group->metrics->count; i++) {
        const struct pmc_metric *metric = &group->metrics->list[i];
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
