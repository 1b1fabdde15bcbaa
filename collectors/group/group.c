/* A group's life cycle. */
#include <stdlib.h>

#include "private.h"

static const struct pmc_target system_target = {.open = pmc_group_follow_cpus};

static bool plan(struct pmc_object *object, struct pmc_error *error)
{
    struct pmc_group_spec *spec = object->spec;

    if (!pmc_group_spec_complete(spec, object->filled, error))
        return false;

    struct pmc_group *group = object->self = malloc(sizeof *group);
    if (!group)
        return pmc_fail_memory(error);
    *group = (struct pmc_group){
        .object = object,
        .module = object->module,
        .spec = spec,
        .target = spec->pid      ? &pmc_process_target
                  : spec->cgroup ? &pmc_cgroup_target
                                 : &system_target,
        .labels = pmc_labels_new("group", object->name, "job_id", object->job),
        .info = pmc_group_spec_labels(object),
        .settled = true,
    };
    LIST_INSERT_HEAD(&group->module->all, group, link);
    return group->labels && group->info ? pmc_group_plan(group, error) : pmc_fail_memory(error);
}

static void hold_tracepoints(struct pmc_group *group)
{
    int cpu = pmc_cpus_next(&group->module->host->online, 0);

    pmc_sets_foreach(bundle, group)
        for (size_t i = 0; i < bundle->attrs.count; i++)
            pmc_tracepoint_refs_add(&group->refs, bundle->attrs.events[i], cpu);
    for (size_t i = 0; group->boundaries && i < group->boundaries->count; i++)
        pmc_tracepoint_refs_add(&group->refs, &group->boundaries->items[i].attr, cpu);
}

static bool open_group(struct pmc_object *object, const struct pmc_object *replaced PMC_UNUSED,
                       struct pmc_error *error)
{
    struct pmc_group *group = object->self;

    hold_tracepoints(group);
    group->opened = pmc_group_probe(group, error) && group->target->open(group, error);
    return group->opened;
}

static struct pmc_group *polled(const struct pmc_object *object)
{
    struct pmc_group *group = object->self;

    if (group->target->poll)
        group->target->poll(group);
    return group;
}

static void run(struct pmc_object *object, bool running)
{
    struct pmc_group *group = polled(object);

    /* This finds counters that died meanwhile, and drops what an exec started behind our back. */
    if (running && group->settled)
        pmc_group_discard(group);
    if (object->phase == PMC_PHASE_LIVE)
        pmc_group_switch(group, running);
    group->running = running;
    if (running)
        group->settled = false;
    else if (object->phase != PMC_PHASE_LIVE)
        group->settled = true;
    if (!running || group->stale)
        pmc_group_update(group);
}

static void reset(struct pmc_object *object)
{
    struct pmc_group *group = polled(object);

    pmc_group_update(group);
    pmc_sets_foreach(bundle, group)
        pmc_totals_foreach(row, bundle)
            pmc_totals_reset(row, bundle->attrs.count);
    pmc_gaps_clear(&object->gaps, "records");
}

static void read_group(struct pmc_object *object, json_t *reading)
{
    struct pmc_group *group = polled(object);

    pmc_group_update(group);
    pmc_group_describe(group, reading);
}

static bool collect(struct pmc_object *object, struct pmc_scrape *scrape)
{
    struct pmc_group *group = polled(object);

    /* Hundreds of groups outgrow the caches. What comes next is fetched while the kernel reads. */
    __builtin_prefetch(group->info);
    for (size_t i = 0; i < group->member_count; i++)
        __builtin_prefetch(group->members[i].labels);
    pmc_sets_foreach(bundle, group) {
        __builtin_prefetch(bundle->members);
        __builtin_prefetch(bundle->scopes);
    }

    bool good = pmc_group_update(group);
    pmc_group_collect(group, scrape);
    return good;
}

static void explain(struct pmc_object *object, json_t *report)
{
    pmc_group_explain(object->self, report);
}

static bool obeys(struct pmc_object *object, pid_t pid)
{
    const struct pmc_group *group = object->self;
    return group && group->spec->self_control && group->target->covers(group, pid);
}

static void destroy(struct pmc_object *object)
{
    struct pmc_group *group = object->self;

    LIST_REMOVE(group, link);
    for (struct pmc_group_set *bundle = group->bundles, *next; bundle; bundle = next) {
        next = bundle->next;
        pmc_group_set_free(bundle);
    }
    pmc_tracepoint_refs_drop(&group->refs, &group->module->releaser);
    if (group->target->release)
        group->target->release(group);
    for (size_t i = 0; i < group->member_count; i++) {
        free(group->members[i].event);
        pmc_labels_free(group->members[i].labels);
    }
    free(group->members);
    free(group->boundaries);
    free(group->home);
    json_decref(group->sets);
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
};
