#include "sampling.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "pmc/history.h"
#include "pmc/sampler.h"
#include "pmc/text.h"
#include "target.h"

/* What a read takes, with the interrupt that it sends to another CPU, and each event in it. */
#define READ_COST  (3 * PMC_MICROSECOND)
#define EVENT_COST (PMC_MICROSECOND / 10)

static const struct pmc_family rate_family = {
    "pmc_group_rate", PMC_HISTOGRAM, "Events per second in each period, summed over CPUs."};
static const struct pmc_family peak_family = {"pmc_group_peak_rate", PMC_GAUGE,
                                              "The highest rate of any period in the last window."};

/* The history has a series for each of the group's events, in their order. */
struct pmc_group_sampling {
    struct pmc_sampler_task *task;
    struct pmc_target *target;   /* while it is sampled */
    double *counts;              /* by event */
    struct pmc_labels *labels[]; /* by list */
};

/* Every set has about as many handles as any other, and the needs tell how many that is. */
static int64_t cost_of(const struct pmc_group *group)
{
    struct pmc_perf_target where = {group->type->by_thread ? PMC_ON_THREAD : PMC_ON_CPU, .cpu = -1};
    size_t descriptors = 0, cost = 0;

    pmc_feeds_foreach(feed, group) {
        if (!feed->pmu)
            continue;
        descriptors += pmc_set_descriptors(&feed->set, where);
        cost += READ_COST + feed->set.count * EVENT_COST;
    }
    return (int64_t)(cost * PMC_MAX(group->object->needs.descriptors / PMC_MAX(descriptors, 1), 1));
}

static struct pmc_history_plan plan_of(const struct pmc_group *group)
{
    const struct pmc_group_spec *spec = group->spec;

    return (struct pmc_history_plan){
        .period = spec->period,
        .history = spec->history,
        .window = spec->window,
        .series = group->plan.event_count,
        .cost = spec->period ? cost_of(group) : 0,
        .rate_family = &rate_family,
        .peak_family = &peak_family,
    };
}

bool pmc_group_sampling_plan(struct pmc_group *group, struct pmc_error *error)
{
    struct pmc_history_plan plan = plan_of(group);

    if (plan.period && group->type->has_many)
        return pmc_fail_field(error, "period", "a group with cgroups cannot be sampled",
                              "sample one of them in a group of its own, with cgroup");
    /* Only the loop learns that a process has left its job, and samples do not wait for it. */
    if (plan.period && group->spec->pid && group->object->needs.cpu == PMC_CPU_JOB) {
        group->object->needs.cpu = PMC_CPU_SYSTEM;
        group->object->needs.why = "a period on a pid, rather than on a cgroup,";
    }
    return pmc_history_plan(group->object, &plan, error);
}

/* A level has no rate, and a tool event has no counter to read. */
static bool name_series(const struct pmc_group *group, const struct pmc_group_event *event)
{
    const struct pmc_object *object = group->object;
    struct pmc_labels **labels = &group->sampling->labels[event->list];

    if (event->tool || (event->event && event->event->snapshot))
        return true;
    if (!*labels)
        *labels = pmc_labels_new("group", object->name, "job_id", object->job, "set",
                                 group->plan.names_sets ? PMC_DECIMAL(event->list) : NULL);
    json_t *name =
        json_pack("{s:s, s:o*, s:o*}", "event", event->name, "set",
                  group->plan.names_sets ? pmc_json_count(event->list) : NULL, "unit",
                  event->event && *event->event->unit ? pmc_json_text(event->event->unit) : NULL);
    pmc_history_name(object->history, event - group->plan.events, name, *labels, event->labels);
    return name && *labels;
}

bool pmc_group_sampling_open(struct pmc_group *group, struct pmc_error *error)
{
    struct pmc_history_plan plan = plan_of(group);
    size_t lists = json_array_size(group->plan.lists);

    if (!plan.period)
        return true;
    group->sampling = calloc(1, sizeof *group->sampling + lists * sizeof(struct pmc_labels *));
    if (!group->sampling || !(group->sampling->counts = calloc(plan.series, sizeof(double))))
        return pmc_fail_memory(error);
    if (!(group->object->history = pmc_history_new(&plan, error)))
        return false;
    pmc_events_foreach(event, group)
        if (!name_series(group, event))
            return pmc_fail_memory(error);
    return true;
}

/* An event may be counted by several PMUs. It has a count if some are open and none is broken. */
static void take(void *data)
{
    const struct pmc_group *group = data;
    double *counts = group->sampling->counts, of_set[PMC_MAX_EVENTS];
    bool open[PMC_MAX_EVENTS] = {0};

    memset(counts, 0, group->plan.event_count * sizeof *counts);
    pmc_feeds_foreach(feed, group) {
        if (!feed->type->sample)
            continue;
        enum pmc_sample_state state = feed->type->sample(feed, group->sampling->target, of_set);

        for (size_t i = 0; i < feed->set.count; i++) {
            const struct pmc_group_event *event = pmc_event_at(feed, i);
            size_t index = event - group->plan.events;

            counts[index] += state == PMC_SAMPLE_BROKEN ? NAN : of_set[i] * event->scale;
            /* With `wait`, the user knows that the target is yet to come, so its zero is true. */
            open[index] |= state != PMC_SAMPLE_ABSENT || group->spec->wait;
        }
    }
    for (size_t i = 0; i < group->plan.event_count; i++)
        if (!open[i])
            counts[i] = NAN;
    pmc_history_add(group->object->history, pmc_moment_now(), counts);
}

void pmc_group_sampling_pause(struct pmc_group *group)
{
    if (!group->sampling)
        return;
    pmc_sampler_remove(group->sampling->task);
    group->sampling->task = NULL;
}

void pmc_group_sampling_switch(struct pmc_group *group)
{
    struct pmc_group_sampling *sampling = group->sampling;
    struct pmc_target *target = TAILQ_FIRST(&group->targets);

    if (!sampling || !target)
        return;
    bool wanted = group->run.running && target->fault != PMC_PERMISSION;
    if (wanted && !sampling->target) {
        struct pmc_sampler_call call = {group->spec->period, take, .data = group};

        sampling->target = target;
        pmc_history_start(group->object->history, pmc_moment_now());
        sampling->task = pmc_sampler_add(group->module->sampler, group->object, call);
    } else if (!wanted && sampling->target) {
        pmc_group_sampling_pause(group);
        take(group);
        pmc_history_stop(group->object->history);
        sampling->target = NULL;
    }
}

void pmc_group_sampling_review(const struct pmc_group *group)
{
    if (group->sampling)
        pmc_sampler_review(group->sampling->task);
}

void pmc_group_sampling_free(struct pmc_group *group)
{
    struct pmc_group_sampling *sampling = group->sampling;

    if (!sampling)
        return;
    pmc_sampler_remove(sampling->task);
    pmc_history_free(group->object->history);
    group->object->history = NULL;
    for (size_t i = 0; i < json_array_size(group->plan.lists); i++)
        pmc_labels_free(sampling->labels[i]);
    free(sampling->counts);
    free(sampling);
}
