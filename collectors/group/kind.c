/* A group's life cycle. */
#include <stdlib.h>

#include "core/sampling.h"
#include "core/target.h"
#include "core/update.h"
#include "plan/needs.h"
#include "plan/probe.h"
#include "plan/sets.h"
#include "pmc/group.h"
#include "pmc/history.h"
#include "report/metrics.h"
#include "report/report.h"
#include "target/types.h"

static const struct pmc_target_type *type_for(json_t *spec)
{
    static const struct pmc_target_type *const types[] = {&pmc_process_target, &pmc_cgroup_target,
                                                          &pmc_cgroups_target};

    for (size_t i = 0; i < PMC_COUNT(types); i++)
        if (json_object_get(spec, types[i]->field))
            return types[i];
    return &pmc_host_target;
}

static bool plan(struct pmc_object *object, struct pmc_error *error)
{
    const struct pmc_target_type *type = type_for(object->filled);

    if (!pmc_group_spec_complete(object->spec, object->filled, type->field, error))
        return false;

    struct pmc_group *group = object->self = calloc(1, sizeof *group + type->state_size);
    if (!group)
        return pmc_fail_memory(error);
    *group = (struct pmc_group){
        .object = object,
        .module = object->module,
        .spec = object->spec,
        .type = type,
        .state = group + 1,
        .labels = pmc_labels_new("group", object->name, "job_id", object->job),
        .info = pmc_group_spec_labels(object),
        .settled = true,
    };
    TAILQ_INIT(&group->targets);
    LIST_INSERT_HEAD(&group->module->all, group, link);
    if (!group->labels || !group->info)
        return pmc_fail_memory(error);
    return pmc_group_plan_sets(group, error) && pmc_group_plan_needs(group, error) &&
           pmc_group_sampling_plan(group, error);
}

static struct pmc_group *polled(const struct pmc_object *object)
{
    struct pmc_group *group = object->self;

    if (group->type->poll)
        group->type->poll(group);
    return group;
}

/* Many cgroups are admitted when they are first polled. */
static struct pmc_group *with_matches(const struct pmc_object *object)
{
    return pmc_only_target(object->self) ? object->self : polled(object);
}

static bool open_group(struct pmc_object *object, const struct pmc_object *replaced,
                       struct pmc_error *error)
{
    struct pmc_group *group = object->self;

    if (!pmc_group_sampling_open(group, error))
        return false;
    if (object->phase == PMC_PHASE_FINISHED)
        return pmc_target_new(group, NULL, error);
    pmc_sets_foreach(set, group)
        pmc_tracepoints_hold(&group->tracepoints, &set->set);
    group->opened = pmc_group_probe(group, error) && group->type->open(group, error);
    /* Only during this call does the budget leave out what the replaced group has. */
    if (group->opened && replaced)
        with_matches(object);
    return group->opened;
}

static struct pmc_group *updated(const struct pmc_object *object)
{
    pmc_group_update(polled(object));
    return object->self;
}

static void schedule_mark(struct pmc_group *group)
{
    pmc_loop_schedule(group->module->host->loop, &group->marker,
                      group->metrics && group->running ? pmc_now() + pmc_metrics_interval(group)
                                                       : 0);
}

/* On a timer of its own, so that a metric does not depend on who scrapes, or how often. */
static void mark(void *object)
{
    struct pmc_group *group = updated(object);

    if (group->running)
        pmc_metrics_mark(group, false);
    schedule_mark(group);
}

static void run(struct pmc_object *object, bool running)
{
    struct pmc_group *group = polled(object);

    if (object->phase == PMC_PHASE_FINISHED)
        return;
    /* This finds counters that died meanwhile, and drops what an exec started behind our back. */
    if (running && group->settled)
        pmc_group_discard(group);
    group->running = running;
    pmc_group_switch(group);
    group->marker.fire = mark;
    group->marker.data = object;
    schedule_mark(group);
    if (running)
        group->settled = false;
    else if (object->phase != PMC_PHASE_LIVE)
        group->settled = true;
    if (!running || group->stale)
        pmc_group_update(group);
}

static void reset(struct pmc_object *object)
{
    struct pmc_group *group = updated(object);

    pmc_targets_foreach(target, group) {
        pmc_counters_foreach(counter, target, group)
            pmc_rows_foreach(row, counter)
                pmc_totals_reset(row);
        if (target->times)
            pmc_totals_reset(target->times);
    }
    pmc_gaps_clear(&object->gaps, "records");
}

static void read_group(struct pmc_object *object, json_t *reading)
{
    pmc_group_describe(updated(object), reading);
}

static bool collect(struct pmc_object *object, struct pmc_scrape *scrape)
{
    struct pmc_group *group = object->self;

    /* Hundreds of groups outgrow the caches, so their labels are fetched while the kernel reads. */
    __builtin_prefetch(group->info);
    pmc_events_foreach(event, group)
        __builtin_prefetch(event->labels);

    bool good = pmc_group_update(polled(object));
    pmc_group_collect(group, scrape);
    if (object->history)
        pmc_history_collect(object->history, scrape);
    return good;
}

static void explain(struct pmc_object *object, json_t *report)
{
    pmc_group_explain(with_matches(object), report);
}

static json_t *save(struct pmc_object *object)
{
    return pmc_group_save(updated(object));
}

static bool restore(struct pmc_object *object, json_t *saved)
{
    struct pmc_group *group = object->self;
    bool whole = pmc_group_restore(group, saved);

    if (group->metrics && object->phase != PMC_PHASE_FINISHED)
        pmc_metrics_mark(group, true);
    return whole;
}

static bool obeys(struct pmc_object *object, pid_t pid)
{
    const struct pmc_group *group = object->self;

    return group && group->spec->self_control && group->type->covers(group, pid);
}

static void destroy(struct pmc_object *object)
{
    struct pmc_group *group = object->self;

    LIST_REMOVE(group, link);
    pmc_loop_schedule(group->module->host->loop, &group->marker, 0);
    pmc_group_sampling_free(group);
    if (group->type->release)
        group->type->release(group);
    while (!TAILQ_EMPTY(&group->targets))
        pmc_target_free(group, TAILQ_FIRST(&group->targets));
    if (group->type->destroy)
        group->type->destroy(group);
    pmc_tracepoints_release(&group->tracepoints, group->module->counters);
    pmc_sets_foreach(set, group)
        free(set->set.events);
    pmc_events_foreach(event, group) {
        free(event->event);
        pmc_labels_free(event->labels);
    }
    for (size_t i = 0; group->metric_labels && i < group->metrics->count; i++)
        pmc_labels_free(group->metric_labels[i]);
    free(group->metric_labels);
    pmc_metrics_free(group->metrics);
    free(group->sets);
    free(group->events);
    free(group->boundaries);
    json_decref(group->lists);
    pmc_labels_free(group->labels);
    pmc_labels_free(group->info);
    free(group);
}

const struct pmc_kind pmc_group_kind = {
    .name = "group",
    .plural = "groups",
    .collector = "group",
    .fields = pmc_group_fields,
    .spec_size = sizeof(struct pmc_group_spec),
    .uses_pmu = true,
    .plan = plan,
    .open = open_group,
    .run = run,
    .reset = reset,
    .read = read_group,
    .collect = collect,
    .explain = explain,
    .destroy = destroy,
    .obeys = obeys,
    .save = save,
    .restore = restore,
};
