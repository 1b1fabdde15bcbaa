/* A slice's timer: which CPUs it has, and which of them each period visits. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"
#include "pmc/duration.h"
#include "pmc/text.h"

/* A burn-in needs no timer to run, only to move on by its pattern and to follow hotplug. */
#define BURN_IN_TURN (250 * PMC_MILLISECOND)

void pmc_slice_cpu_gap(struct pmc_slice_cpu *slice_cpu, const struct pmc_error *cause)
{
    struct pmc_gaps *gaps = &slice_cpu->slice->object->gaps;
    char item[16];

    if (!cause && !slice_cpu->has_gap)
        return;
    snprintf(item, sizeof item, "cpu%d", slice_cpu->cpu);
    if (cause)
        pmc_gaps_set(gaps, item, cause);
    else
        pmc_gaps_clear(gaps, item);
    slice_cpu->has_gap = cause;
}

static bool enter(struct pmc_slice_cpu *slice_cpu, struct pmc_error *error)
{
    struct pmc_cpu_results *cpu_results = slice_cpu->cpu_results;

    if (!cpu_results->labels)
        cpu_results->labels = pmc_labels_new("cpu", PMC_DECIMAL(slice_cpu->cpu));
    if (!cpu_results->labels)
        return pmc_fail_memory(error);
    slice_cpu->entered = slice_cpu->slice->method->enter(slice_cpu, error);
    return slice_cpu->entered;
}

static void leave(struct pmc_slice_cpu *slice_cpu)
{
    if (slice_cpu->entered)
        slice_cpu->slice->method->leave(slice_cpu);
    slice_cpu->entered = false;
}

static void lose(struct pmc_slice_cpu *slice_cpu)
{
    struct pmc_error error;

    leave(slice_cpu);
    /* Many machines list CPUs that are never plugged in. Those are not missed unless named. */
    if (!slice_cpu->cpu_results->labels &&
        !pmc_cpus_has(&slice_cpu->slice->spec->cpus, slice_cpu->cpu))
        return;
    pmc_error_set(&error, PMC_OFFLINE, "it is measured again once it is online",
                  "CPU %d is offline", slice_cpu->cpu);
    pmc_slice_cpu_gap(slice_cpu, &error);
}

void pmc_schedule_review(struct pmc_slice *slice)
{
    bool lost = false;

    for (size_t i = 0; slice->due && i < slice->count; i++) {
        struct pmc_slice_cpu *slice_cpu = &slice->cpus[i];
        struct pmc_error error;

        if (!pmc_cpus_has(&slice->slices->host->online, slice_cpu->cpu)) {
            lost |= slice_cpu->entered;
            lose(slice_cpu);
        } else if (!slice_cpu->entered && !enter(slice_cpu, &error)) {
            pmc_slice_cpu_gap(slice_cpu, &error);
        } else if (slice->method->review) {
            slice->method->review(slice_cpu);
        }
    }
    if (lost)
        pmc_pool_join(slice->slices->pool);
}

/* The place, among the CPUs that are entered, of the one whose turn it is. */
static size_t choose(struct pmc_slice *slice)
{
    size_t entered = 0;

    for (size_t i = 0; i < slice->count; i++)
        entered += slice->cpus[i].entered;
    size_t turn =
        slice->spec->pattern == PMC_PATTERN_RANDOM ? (size_t)nrand48(slice->random) : slice->turn++;
    return turn % PMC_MAX(entered, 1);
}

static void visit(struct pmc_slice *slice)
{
    size_t chosen = choose(slice), place = 0;

    for (size_t i = 0; i < slice->count; i++)
        if (slice->cpus[i].entered)
            slice->method->visit(&slice->cpus[i],
                                 place++ == chosen || slice->spec->pattern == PMC_PATTERN_ALL);
}

static void tick(void *data)
{
    struct pmc_slice *slice = data;
    struct pmc_slices *slices = slice->slices;
    int64_t period = slice->spec->period ? slice->spec->period : BURN_IN_TURN;
    double hertz = pmc_timebase_hertz(&slices->timebase);

    pmc_pool_lock(slices->pool);
    slice->results->hertz = hertz;
    pmc_pool_unlock(slices->pool);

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
    if (!slice->run_spec.workload->run)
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
        leave(&slice->cpus[i]);
        pmc_slice_cpu_gap(&slice->cpus[i], NULL);
    }
    pmc_pool_join(slice->slices->pool);
}
