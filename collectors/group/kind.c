/* A group's life cycle. */
#include <stdlib.h>

#include "core/listener.h"
#include "core/run.h"
#include "core/sampling.h"
#include "plan/needs.h"
#include "plan/probe.h"
#include "plan/sets.h"
#include "pmc/group.h"
#include "pmc/history.h"
#include "pmc/text.h"
#include "report/marks.h"
#include "report/report.h"
#include "report/waited_for.h"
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

    struct pmc_group *group = calloc(1, sizeof *group + type->state_size);
    if (!group)
        return pmc_fail_memory(error);
    object->self = group;
    *group = (struct pmc_group){
        .object = object,
        .module = object->module,
        .spec = object->spec,
        .type = type,
        .state = group + 1,
        .plan.labels = pmc_labels_new("group", object->name, "job_id", object->job),
        .plan.info = pmc_group_spec_labels(object),
    };
    TAILQ_INIT(&group->targets);
    if (!group->plan.labels || !group->plan.info)
        return pmc_fail_memory(error);
    return pmc_group_plan_sets(group, error) && pmc_group_plan_needs(group, error) &&
           pmc_group_sampling_plan(group, error);
}

static struct pmc_waiters *prepare(struct pmc_object *object)
{
    struct pmc_group *group = object->self;

    if (!group->plan.wants_bpf)
        return NULL;
    return pmc_cgroup_follower_prepare(&group->module->follower);
}

/* For any call but a scrape. */
static struct pmc_group *reviewed(const struct pmc_object *object)
{
    struct pmc_group *group = object->self;

    if (group->run.open && group->type->review)
        group->type->review(group);
    return group;
}

static struct pmc_group *fresh(const struct pmc_object *object)
{
    pmc_group_read(reviewed(object));
    return object->self;
}

static bool open_group(struct pmc_object *object, const struct pmc_object *replaced,
                       struct pmc_error *error)
{
    struct pmc_group *group = object->self;

    if (!pmc_group_sampling_open(group, error))
        return false;
    if (object->phase == PMC_PHASE_FINISHED)
        return pmc_target_new(group, NULL, error) != NULL;
    if (!pmc_group_probe(group, error) || !group->type->open(group, error))
        return false;
    /* Only during this call does the budget leave out what the replaced group has. */
    if (replaced && group->type->has_many)
        reviewed(object);
    return true;
}

static void run(struct pmc_object *object, bool running)
{
    struct pmc_group *group = reviewed(object);

    if (group->run.open && group->type->poll)
        group->type->poll(group);
    pmc_group_run(group, running);
    pmc_marks_follow_run(group);
}

static void reset(struct pmc_object *object)
{
    struct pmc_group *group = object->just_read ? object->self : fresh(object);

    pmc_targets_foreach(target, group) {
        pmc_feeds_foreach(feed, group)
            pmc_rows_foreach(row, pmc_table_of(feed, target))
                pmc_totals_reset(row);
        if (target->neighbours)
            pmc_waited_for_reset(target);
    }
}

static void read_group(struct pmc_object *object, json_t *reading)
{
    pmc_group_describe(fresh(object), reading);
}

/* After pmc_groups_fetch. */
static bool collect(struct pmc_object *object, struct pmc_scrape *scrape)
{
    bool good = pmc_group_fold(object->self);

    pmc_group_collect(object->self, scrape);
    if (object->history)
        pmc_history_collect(object->history, scrape);
    return good;
}

static void explain(struct pmc_object *object, json_t *report)
{
    pmc_group_explain(reviewed(object), report);
}

static json_t *save(struct pmc_object *object)
{
    return pmc_group_save(fresh(object));
}

static bool restore(struct pmc_object *object, json_t *saved)
{
    bool whole = pmc_group_restore(object->self, saved);

    pmc_marks_restart(object->self);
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

    pmc_loop_schedule(group->module->host->loop, &group->marks.timer, 0);
    pmc_group_sampling_free(group);
    if (group->type->release)
        group->type->release(group);
    pmc_group_close_feeds(group);
    pmc_group_stop_listening(group);
    while (!TAILQ_EMPTY(&group->targets))
        pmc_target_free(TAILQ_FIRST(&group->targets));
    if (group->type->destroy)
        group->type->destroy(group);
    pmc_group_plan_free(&group->plan);
    free(group);
}

json_t *pmc_group_gone_cgroups(const struct pmc_object *object)
{
    const struct pmc_group *group = object->self;
    json_t *paths = NULL;

    pmc_targets_foreach(target, group) {
        if (!target->listing || !target->listing->gone)
            continue;
        if (!paths)
            paths = json_array();
        json_array_append_new(paths, pmc_json_text(target->cgroup));
    }
    return paths;
}

const struct pmc_kind pmc_group_kind = {
    .name = "group",
    .plural = "groups",
    .collector = "group",
    .fields = pmc_group_fields,
    .spec_size = sizeof(struct pmc_group_spec),
    .uses_pmu = true,
    .plan = plan,
    .prepare = prepare,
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
