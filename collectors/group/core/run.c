#include "run.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "faults.h"
#include "listener.h"
#include "sampling.h"

#define RETRY_DELAY PMC_SECOND

static void repair_now(void *group)
{
    pmc_group_repair(group);
}

void pmc_group_repair_in(struct pmc_group *group, int64_t delay)
{
    struct pmc_timer *timer = &group->run.repair;
    int64_t due = pmc_now() + delay;

    if (group->run.open && (!timer->due || due < timer->due))
        pmc_loop_schedule(group->module->host->loop, timer, due);
}

bool pmc_group_open_feeds(struct pmc_group *group, struct pmc_error *error)
{
    group->run.feed_gaps = calloc(group->plan.feed_count + 1, sizeof *group->run.feed_gaps);
    if (!group->run.feed_gaps)
        return pmc_fail_memory(error);
    group->run.repair = (struct pmc_timer){.fire = repair_now, .data = group};
    group->run.open = true;
    LIST_INSERT_HEAD(&group->module->open, group, link);
    pmc_feeds_foreach(feed, group)
        if (feed->type->open && !feed->type->open(feed, error))
            return false;
    return true;
}

void pmc_group_close_feeds(struct pmc_group *group)
{
    if (!group->run.open)
        return;
    group->run.open = false;
    group->run.running = false;
    LIST_REMOVE(group, link);
    pmc_loop_schedule(group->module->host->loop, &group->run.repair, 0);
    pmc_targets_foreach(target, group)
        pmc_group_end_target(target, false);
    pmc_feeds_foreach(feed, group)
        if (feed->type->close)
            feed->type->close(feed);
    free(group->run.feed_gaps);
}

static void note_start(struct pmc_group *group)
{
    /* Starting again must not hide a starvation that is already known. */
    if (group->run.running && !group->run.started && group->object->phase == PMC_PHASE_LIVE)
        group->run.started = pmc_now();
}

void pmc_group_begin_target(struct pmc_target *target, struct pmc_presence presence)
{
    struct pmc_group *group = target->group;

    target->presence = presence;
    note_start(group);
    pmc_feeds_foreach(feed, group)
        if (feed->type->begin && !feed->type->begin(feed, target))
            pmc_group_repair_in(group, 0);
}

void pmc_group_end_target(struct pmc_target *target, bool keep)
{
    pmc_feeds_foreach(feed, target->group)
        if (feed->type->end)
            feed->type->end(feed, target, keep);
    target->presence.since = 0;
}

void pmc_group_queue(struct pmc_group *group)
{
    if (group->run.open && group->type->poll)
        group->type->poll(group);
    if (!group->run.open) /* or no longer */
        return;
    pmc_feeds_foreach(feed, group)
        if (feed->type->queue)
            feed->type->queue(feed);
}

static unsigned fold(struct pmc_group *group)
{
    unsigned all = 0;

    pmc_feeds_foreach(feed, group) {
        unsigned problems = feed->type->fold ? feed->type->fold(feed) : 0;

        if (feed->pmu)
            pmc_feed_report(feed, problems, &group->run.feed_gaps[feed->index]);
        all |= problems;
    }
    return all;
}

bool pmc_group_fold(struct pmc_group *group)
{
    unsigned problems = group->run.open ? fold(group) : 0;

    if (problems & PMC_HANDLE_DEAD)
        pmc_group_repair_in(group, 0);
    pmc_group_sampling_review(group);
    return !(problems & PMC_READ_FAILED);
}

bool pmc_group_read(struct pmc_group *group)
{
    pmc_group_queue(group);
    pmc_counters_fetch(group->module->counters);
    return pmc_group_fold(group);
}

/* One gap stands for them all, such as "cpu4-7": half a machine's threads can go at once. */
static void report_uncounted(struct pmc_group *group, const struct pmc_uncounted *uncounted)
{
    struct pmc_gaps *gaps = &group->object->gaps;
    char item[PMC_ITEM_SIZE] = "";

    if (pmc_cpus_count(&uncounted->cpus)) {
        json_t *list = pmc_cpus_json(&uncounted->cpus);
        const char *text = list ? json_string_value(list) : "s";

        snprintf(item, sizeof item, "cpu%s", text);
        if (!uncounted->failed)
            pmc_error_set(uncounted->error, PMC_OFFLINE,
                          "counting goes on when the CPU is online again", "CPU %s is offline",
                          text);
        pmc_gaps_set(gaps, item, uncounted->error);
        json_decref(list);
    }
    if (strcmp(item, group->run.missing) != 0)
        pmc_gaps_clear(gaps, group->run.missing);
    memcpy(group->run.missing, item, sizeof item);
}

/* Such a CPU works, and what it does meanwhile is missing for good. */
static void report_failure(const struct pmc_group *group, const struct pmc_error *why)
{
    struct pmc_error cause;

    pmc_error_set(&cause, PMC_LOST, "a reset clears this",
                  "an online CPU was not counted for a while, so the counts are too low: %s",
                  why->detail);
    pmc_gaps_set_lasting(&group->object->gaps, "cpus", &cause);
}

bool pmc_group_follow_cpus(struct pmc_group *group, struct pmc_error *error)
{
    struct pmc_uncounted uncounted = {.cpus = group->spec->cpus, .error = error};

    pmc_cpus_subtract(&uncounted.cpus, &group->module->host->online);
    pmc_feeds_foreach(feed, group)
        if (feed->type->repair)
            feed->type->repair(feed, &uncounted);
    report_uncounted(group, &uncounted);
    if (uncounted.failed && group->run.running)
        report_failure(group, error);

    /* A CPU that is listed and refuses is on its way down, or up. */
    pmc_cpus_intersect(&uncounted.cpus, &group->module->host->online);
    if (uncounted.failed || pmc_cpus_count(&uncounted.cpus))
        pmc_group_repair_in(group, RETRY_DELAY);
    return !uncounted.failed;
}

void pmc_group_repair(struct pmc_group *group)
{
    struct pmc_error shown_as_gap;

    pmc_loop_schedule(group->module->host->loop, &group->run.repair, 0);
    if (group->type->review)
        group->type->review(group);
    if (!group->run.open || group->type->by_thread)
        return;
    pmc_group_queue(group);
    pmc_counters_fetch(group->module->counters);
    fold(group);
    pmc_group_follow_cpus(group, &shown_as_gap);
}

void pmc_group_run(struct pmc_group *group, bool running)
{
    if (!group->run.open || running == group->run.running)
        return;
    if (!running)
        pmc_group_sampling_pause(group);
    /* What BPF has lost or left unattributed so far belongs to the state that ends here. */
    if (pmc_group_attribution(group))
        pmc_attribution_drain(pmc_group_attribution(group));
    group->run.running = running;
    pmc_feeds_foreach(feed, group)
        feed->type->run(feed, running);
    note_start(group);
    /* A start finds the counters that have died meanwhile. */
    if (fold(group) & PMC_HANDLE_DEAD)
        pmc_group_repair(group);
    pmc_group_sampling_switch(group);
}

void pmc_group_finish(struct pmc_group *group, bool keep)
{
    struct pmc_needs *needs = &group->object->needs;

    pmc_group_end_target(pmc_only_target(group), keep);
    pmc_group_run(group, false);
    pmc_group_fold(group);
    group->type->release(group);
    pmc_group_close_feeds(group);
    pmc_group_stop_listening(group);
    needs->descriptors = 0;
    needs->events = 0;
    needs->inherited = 0;
    pmc_object_finish(group->object);
}
