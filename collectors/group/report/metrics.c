#include "metrics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "collectors/group/core/target.h"
#include "collectors/group/feed/types.h"
#include "pmc/text.h"

/* The scope of a target's times, which are not split by CPU or socket. */
#define WHOLE_TARGET UINT64_MAX

static const struct pmc_family metric_family = {"pmc_group_metric", PMC_GAUGE,
                                                "A metric's value over about the last window."};

/* Each input's totals, and then the duration as one more count. */
struct inputs {
    size_t count;
    struct pmc_input_sum sums[PMC_MAX_EVENTS + 1];
    bool seen[PMC_MAX_EVENTS];
    enum pmc_error_kind faults[PMC_MAX_EVENTS];
};

static void begin(const struct pmc_group *group, struct inputs *inputs)
{
    inputs->count = group->plan.metrics->event_count;
    memset(inputs->sums, 0, (inputs->count + 1) * sizeof *inputs->sums);
    memset(inputs->seen, 0, inputs->count * sizeof *inputs->seen);
    memset(inputs->faults, 0, inputs->count * sizeof *inputs->faults);
}

static void add_row(struct inputs *inputs, const struct pmc_feed *feed,
                    const struct pmc_totals *row, bool since_reset, enum pmc_error_kind fault)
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
        if (fault)
            inputs->faults[input] = fault;
    }
}

/* A reading keeps what a row measured before a passing fault. */
static enum pmc_error_kind row_fault(const struct pmc_target *target, const struct pmc_totals *row,
                                     bool reading)
{
    if (target->fault == PMC_PERMISSION || (target->fault && !row->running.now))
        return target->fault;
    return reading ? PMC_NO_ERROR : row->fault;
}

static uint64_t scope_of_times(const struct pmc_group *group)
{
    return group->spec->aggregate == PMC_BY_HOST ? 0 : WHOLE_TARGET;
}

/* For a reading, every scope; otherwise one. */
static void add_target(const struct pmc_group *group, const struct pmc_target *target,
                       const uint64_t *only, struct inputs *inputs)
{
    double *duration = &inputs->sums[inputs->count].count;
    bool reading = !only;
    bool since_reset = reading && pmc_reading_span(group) == PMC_SINCE_RESET;

    pmc_feeds_foreach(feed, group) {
        const struct pmc_table *table = pmc_table_of(feed, target);
        const struct pmc_totals *first = table->rows;

        if (feed->type == &pmc_duration_feed)
            *duration = fmax(*duration, (double)pmc_total_since(&first->enabled, since_reset));
        if (!feed->pmu) {
            if (reading || *only == scope_of_times(group))
                add_row(inputs, feed, first, since_reset, pmc_times_fault(target, first));
            continue;
        }
        pmc_scopes_foreach(scope, table) {
            if (only && scope->id != *only)
                continue;
            for (const struct pmc_totals *row = scope->rows; row; row = row->next_in_scope)
                add_row(inputs, feed, row, since_reset, row_fault(target, row, reading));
        }
    }
}

/* The counts since `then`, or since zero for NULL. Returns the seconds. */
static double subtract(struct inputs *now, const struct pmc_input_sum *then, double *counts)
{
    for (size_t i = 0; i < now->count; i++) {
        struct pmc_input_sum before = then ? then[i] : (struct pmc_input_sum){0};
        bool starved =
            now->sums[i].enabled > before.enabled && now->sums[i].running == before.running;

        if (starved && !now->faults[i])
            now->faults[i] = PMC_STARVED;
        counts[i] = now->seen[i] && !now->faults[i] ? now->sums[i].count - before.count : NAN;
    }
    return (now->sums[now->count].count - (then ? then[now->count].count : 0)) / PMC_SECOND;
}

/*
 * Makes sure of a scope's window at or after `link`, and returns where it is. A new one has marks
 * of zero, which is where its totals began.
 */
static struct pmc_window **add_window(const struct pmc_group *group, struct pmc_window **link,
                                      uint64_t scope)
{
    size_t sums = PMC_MARKS * (group->plan.metrics->event_count + 1);

    while (*link && (*link)->scope < scope)
        link = &(*link)->next;
    if (*link && (*link)->scope == scope)
        return link;

    struct pmc_window *window = calloc(1, sizeof *window + sums * sizeof *window->marks);
    if (window) {
        *window = (struct pmc_window){*link, .scope = scope};
        *link = window;
    }
    return link;
}

static void add_windows(const struct pmc_group *group, struct pmc_target *target)
{
    pmc_feeds_foreach(feed, group) {
        struct pmc_window **link = &target->windows;

        if (!feed->pmu) {
            add_window(group, link, scope_of_times(group));
            continue;
        }
        pmc_scopes_foreach(scope, pmc_table_of(feed, target))
            link = add_window(group, link, scope->id);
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

static struct pmc_cpus cpus_of_scope(const struct pmc_group *group, uint64_t scope)
{
    const struct pmc_group_spec *spec = group->spec;
    struct pmc_cpus cpus = {0};

    if (scope == scope_of_times(group))
        return spec->cpus;
    if (spec->aggregate == PMC_BY_CPU) {
        pmc_cpus_add(&cpus, (int)(scope % PMC_MAX_CPUS));
        return cpus;
    }
    cpus = pmc_topology_socket(group->module->catalogue, scope);
    if (pmc_cpus_count(&spec->cpus) > 0)
        pmc_cpus_intersect(&cpus, &spec->cpus);
    return cpus;
}

static bool has_series(const struct pmc_group *group, const struct pmc_metric *metric,
                       uint64_t scope)
{
    if (metric->of_whole_target)
        return scope == scope_of_times(group);
    return !metric->series_fault && scope != WHOLE_TARGET;
}

static void collect_window(const struct pmc_group *group, const struct pmc_target *target,
                           struct pmc_window *window, struct pmc_scrape *scrape)
{
    const struct pmc_metrics *metrics = group->plan.metrics;
    const struct pmc_cpus cpus = cpus_of_scope(group, window->scope);
    double counts[PMC_MAX_EVENTS];
    struct pmc_measured measured = {counts, .cpus = &cpus};
    struct inputs now;

    begin(group, &now);
    add_target(group, target, &window->scope, &now);
    measured.seconds = subtract(&now, mark_at(group, window, group->marks.count), counts);
    for (size_t i = 0; measured.seconds > 0 && i < metrics->count; i++) {
        if (!has_series(group, &metrics->list[i], window->scope))
            continue;

        double value = pmc_metric_value(metrics, i, &measured);
        if (isfinite(value))
            scrape->real(scrape, &metric_family, window->labels, group->plan.metric_labels[i],
                         value);
    }
}

void pmc_metrics_collect(const struct pmc_group *group, struct pmc_target *target,
                         struct pmc_scrape *scrape)
{
    /* A finished group keeps its last window, as it does its totals. */
    if (!group->run.running && group->object->phase != PMC_PHASE_FINISHED)
        return;
    add_windows(group, target);
    for (struct pmc_window *window = target->windows; window; window = window->next) {
        const uint64_t *scope = window->scope == WHOLE_TARGET ? NULL : &window->scope;

        if (!window->labels)
            window->labels = pmc_target_labels(target, NULL, NULL, scope);
        if (window->labels)
            collect_window(group, target, window, scrape);
    }
}

/* Why a metric has no value, unless that is only a division by zero; or NULL. */
static const char *reason_of(const struct pmc_metric *metric, const struct inputs *inputs)
{
    if (metric->fault)
        return pmc_error_reason(metric->fault);
    for (size_t i = 0; i < metric->input_count; i++)
        if (inputs->faults[metric->inputs[i]])
            return pmc_error_reason(&(struct pmc_error){.kind = inputs->faults[metric->inputs[i]]});
    return NULL;
}

static json_t *metric_json(const struct pmc_metrics *metrics, size_t index,
                           const struct inputs *inputs, const struct pmc_measured *measured)
{
    const struct pmc_metric *metric = &metrics->list[index];
    double value = measured->seconds > 0 ? pmc_metric_value(metrics, index, measured) : NAN;
    bool known = isfinite(value), over;
    bool judged = known && pmc_metric_judge(metrics, index, measured, &over);

    return json_pack("{so ss* so* so* ss* so* ss* so*}", "metric", pmc_json_text(metric->name),
                     "pmu", metric->pmu, "unit", *metric->unit ? pmc_json_text(metric->unit) : NULL,
                     "value", known ? json_real(value) : NULL, "reason",
                     known ? NULL : reason_of(metric, inputs), "level",
                     metric->level ? json_integer(metric->level) : NULL, "parent", metric->parent,
                     "over_threshold", judged ? json_boolean(over) : NULL);
}

json_t *pmc_metrics_describe(const struct pmc_group *group, const struct pmc_target *target)
{
    json_t *entries = json_array();
    double counts[PMC_MAX_EVENTS];
    struct pmc_measured measured = {counts, .cpus = &group->spec->cpus};
    struct inputs now;

    begin(group, &now);
    if (target) {
        add_target(group, target, NULL, &now);
    } else {
        pmc_targets_foreach(each, group)
            if (!each->listing->nested)
                add_target(group, each, NULL, &now);
    }
    measured.seconds = subtract(&now, NULL, counts);
    for (size_t i = 0; i < group->plan.metrics->count; i++)
        json_array_append_new(entries, metric_json(group->plan.metrics, i, &now, &measured));
    return entries;
}
