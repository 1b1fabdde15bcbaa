/* A slice's timer: which CPUs it has, and which of them each period visits. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"
#include "pmc/duration.h"
#include "pmc/text.h"

/* A burn-in needs no timer to run, only to move on by its pattern and to follow hotplug. */
#define BURN_IN_TURN (250 * PMC_MILLISECOND)

void pmc_lane_gap(struct pmc_lane *lane, const struct pmc_error *cause)
{
    struct pmc_gaps *gaps = &lane->slice->object->gaps;
    char item[16];

    if (!cause && !lane->has_gap)
        return;
    snprintf(item, sizeof item, "cpu%d", lane->cpu);
    if (cause)
        pmc_gaps_set(gaps, item, cause);
    else
        pmc_gaps_clear(gaps, item);
    lane->has_gap = cause;
}

static bool enter(struct pmc_lane *lane, struct pmc_error *error)
{
    struct pmc_tally *tally = lane->tally;

    if (!tally->labels)
        tally->labels = pmc_labels_new("cpu", PMC_DECIMAL(lane->cpu));
    if (!tally->labels)
        return pmc_fail_memory(error);
    lane->entered = lane->slice->method->enter(lane, error);
    return lane->entered;
}

static void leave(struct pmc_lane *lane)
{
    if (lane->entered)
        lane->slice->method->leave(lane);
    lane->entered = false;
}

static void lose(struct pmc_lane *lane)
{
    struct pmc_error error;

    leave(lane);
    /* Many machines list CPUs that are never plugged in. Those are not missed unless named. */
    if (!lane->tally->labels && !pmc_cpus_has(&lane->slice->spec->cpus, lane->cpu))
        return;
    pmc_error_set(&error, PMC_OFFLINE, "it is measured again once it is online",
                  "CPU %d is offline", lane->cpu);
    pmc_lane_gap(lane, &error);
}

void pmc_schedule_review(struct pmc_slice *slice)
{
    bool lost = false;

    for (size_t i = 0; slice->due && i < slice->count; i++) {
        struct pmc_lane *lane = &slice->lanes[i];
        struct pmc_error error;

        if (!pmc_cpus_has(&slice->slices->host->online, lane->cpu)) {
            lost |= lane->entered;
            lose(lane);
        } else if (!lane->entered && !enter(lane, &error)) {
            pmc_lane_gap(lane, &error);
        } else if (slice->method->review) {
            slice->method->review(lane);
        }
    }
    if (lost)
        pmc_crew_reap(slice->slices->crew);
}

/* The place, among the lanes that are entered, of the one whose turn it is. */
static size_t choose(struct pmc_slice *slice)
{
    size_t entered = 0;

    for (size_t i = 0; i < slice->count; i++)
        entered += slice->lanes[i].entered;
    size_t turn =
        slice->spec->pattern == PMC_PATTERN_RANDOM ? (size_t)nrand48(slice->random) : slice->turn++;
    return turn % PMC_MAX(entered, 1);
}

static void visit(struct pmc_slice *slice)
{
    size_t chosen = choose(slice), place = 0;

    for (size_t i = 0; i < slice->count; i++)
        if (slice->lanes[i].entered)
            slice->method->visit(&slice->lanes[i],
                                 place++ == chosen || slice->spec->pattern == PMC_PATTERN_ALL);
}

static void tick(void *data)
{
    struct pmc_slice *slice = data;
    struct pmc_slices *slices = slice->slices;
    int64_t period = slice->spec->period ? slice->spec->period : BURN_IN_TURN;
    double hertz = pmc_timebase_hertz(&slices->timebase);

    pmc_crew_lock(slices->crew);
    slice->results->hertz = hertz;
    pmc_crew_unlock(slices->crew);

    pmc_host_refresh(slices->host);
    pmc_schedule_review(slice);
    visit(slice);

    /* Periods that were missed are not made up for. */
    slice->due += (PMC_MAX(pmc_now() - slice->due, 0) / period + 1) * period;
    pmc_loop_schedule(slices->host->loop, &slice->timer, slice->due);
}

void pmc_schedule_start(struct pmc_slice *slice)
{
    int64_t now = pmc_now();

    memcpy(slice->random, &now, sizeof slice->random);
    slice->timer = (struct pmc_timer){.fire = tick, .data = slice};
    slice->due = now;
    pmc_schedule_review(slice);
    /* A workload has something to show at once; an observation only when its period is over. */
    if (!slice->recipe.workload->run)
        slice->due = pmc_now() + slice->spec->period;
    pmc_loop_schedule(slice->slices->host->loop, &slice->timer, slice->due);
}

void pmc_schedule_stop(struct pmc_slice *slice)
{
    if (!slice->due)
        return;
    slice->due = 0;
    pmc_loop_schedule(slice->slices->host->loop, &slice->timer, 0);
    for (size_t i = 0; i < slice->count; i++) {
        leave(&slice->lanes[i]);
        pmc_lane_gap(&slice->lanes[i], NULL);
    }
    pmc_crew_reap(slice->slices->crew);
}
