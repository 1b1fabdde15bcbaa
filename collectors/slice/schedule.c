/* A slice's ticks: which CPUs it has, and which of them each period visits. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"
#include "pmc/duration.h"
#include "pmc/text.h"

/* The loop is on time for ticks that are this far apart, unless a request is very slow. */
#define SHORTEST_ON_LOOP PMC_SECOND
/* From a tick that the loop does not see the end of, to the review of what it found. */
#define REVIEW_DELAY (250 * PMC_MILLISECOND)

void pmc_slice_cpu_set_entered(struct pmc_slice_cpu *slice_cpu, bool entered)
{
    pmc_pool_lock(slice_cpu->slice->slices->pool);
    slice_cpu->entered = entered;
    pmc_pool_unlock(slice_cpu->slice->slices->pool);
}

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
    if (!slice_cpu->slice->method->enter(slice_cpu, error))
        return false;
    pmc_slice_cpu_set_entered(slice_cpu, true);
    return true;
}

static void leave(struct pmc_slice_cpu *slice_cpu)
{
    if (!slice_cpu->entered)
        return;
    pmc_slice_cpu_set_entered(slice_cpu, false);
    slice_cpu->slice->method->leave(slice_cpu);
}

static void mark_offline(struct pmc_slice_cpu *slice_cpu)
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

    for (size_t i = 0; slice->running && i < slice->count; i++) {
        struct pmc_slice_cpu *slice_cpu = &slice->cpus[i];
        struct pmc_error error;

        if (!pmc_cpus_has(&slice->slices->host->online, slice_cpu->cpu)) {
            lost |= slice_cpu->entered;
            mark_offline(slice_cpu);
        } else if (!slice_cpu->entered && !enter(slice_cpu, &error)) {
            pmc_slice_cpu_gap(slice_cpu, &error);
        } else {
            slice->method->review(slice_cpu);
        }
    }
    if (lost)
        pmc_pool_join(slice->slices->pool);
    pmc_sampler_review(slice->task);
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

static void visit(struct pmc_slice *slice, enum pmc_pattern pattern)
{
    size_t chosen = pattern == PMC_PATTERN_ALL ? 0 : choose(slice), place = 0;

    for (size_t i = 0; i < slice->count; i++) {
        if (!slice->cpus[i].entered)
            continue;
        slice->method->visit(&slice->cpus[i], pattern == PMC_PATTERN_ALL || place == chosen);
        place++;
    }
}

static void observe(struct pmc_slice *slice)
{
    if (slice->aligned) {
        visit(slice, slice->spec->pattern);
        pmc_slice_history_add(slice, pmc_moment_now());
    } else {
        visit(slice, PMC_PATTERN_ALL);
        pmc_slice_history_start(slice);
    }
}

/* The runs that have ended were all posted before this tick, so none belongs to its delay. */
static void work(struct pmc_slice *slice)
{
    struct pmc_moment now = pmc_moment_now();
    int64_t delay = now.wall % pmc_slice_period(slice->spec);

    pmc_slice_history_add(slice, (struct pmc_moment){now.wall - delay, now.monotonic - delay});
    if (slice->aligned)
        visit(slice, slice->spec->pattern);
}

static void tick(void *data)
{
    struct pmc_slice *slice = data;

    pmc_pool_lock(slice->slices->pool);
    if (slice->run_spec.workload->run)
        work(slice);
    else
        observe(slice);
    slice->aligned = true;
    pmc_pool_unlock(slice->slices->pool);
}

static bool has_runs_under_way(struct pmc_slice *slice)
{
    bool found = false;

    if (!slice->run_spec.workload->run)
        return false;
    pmc_pool_lock(slice->slices->pool);
    for (size_t i = 0; i < slice->count; i++)
        found |= slice->cpus[i].entered && slice->cpus[i].work.task.posted;
    pmc_pool_unlock(slice->slices->pool);
    return found;
}

/* However long the period, what a tick or a run finds becomes a gap soon after. */
static void set_timer(struct pmc_slice *slice, bool runs_under_way)
{
    int64_t left = PMC_MAX(slice->due - pmc_wall_clock(), 0);

    if (slice->task)
        left += REVIEW_DELAY;
    if (runs_under_way)
        left = PMC_MIN(left, REVIEW_DELAY);
    pmc_loop_schedule(slice->slices->host->loop, &slice->timer, pmc_now() + left);
}

static void update_hertz(struct pmc_slice *slice)
{
    double hertz = pmc_timebase_hertz(&slice->slices->timebase);

    pmc_pool_lock(slice->slices->pool);
    slice->results->hertz = hertz;
    pmc_pool_unlock(slice->slices->pool);
}

static void fire(void *data)
{
    struct pmc_slice *slice = data;
    int64_t wall = pmc_wall_clock();

    update_hertz(slice);
    if (!slice->task && wall >= slice->due)
        tick(slice);
    slice->due = pmc_next_tick(wall, pmc_slice_period(slice->spec));
    /* Asked first, since a run that ends after the review has yet to be reviewed. */
    bool runs_under_way = has_runs_under_way(slice);
    pmc_host_refresh(slice->slices->host); /* uevents do not reach every container */
    pmc_schedule_review(slice);
    set_timer(slice, runs_under_way);
}

static void follow_host(void *slice)
{
    pmc_schedule_review(slice);
}

/* The default slice, above all, is not worth a thread. */
static bool needs_sampler(const struct pmc_slice_spec *spec)
{
    return spec->history || (spec->period && spec->period < SHORTEST_ON_LOOP);
}

void pmc_schedule_start(struct pmc_slice *slice)
{
    struct pmc_sampler_call call = {pmc_slice_period(slice->spec), tick, .data = slice};
    int64_t now = pmc_now();

    memcpy(slice->random, &now, sizeof slice->random);
    slice->timer = (struct pmc_timer){.fire = fire, .data = slice};
    slice->listener = (struct pmc_host_listener){.changed = follow_host, .data = slice};
    pmc_host_listen(slice->slices->host, &slice->listener);
    slice->running = true;
    slice->aligned = false;
    update_hertz(slice);
    pmc_schedule_review(slice);

    /* A workload has something to show at once; an observation only when its period is over. */
    if (slice->run_spec.workload->run) {
        pmc_pool_lock(slice->slices->pool);
        pmc_slice_history_start(slice);
        visit(slice, slice->spec->pattern);
        pmc_pool_unlock(slice->slices->pool);
    }
    slice->due = pmc_next_tick(pmc_wall_clock(), call.period);
    if (needs_sampler(slice->spec))
        slice->task = pmc_sampler_add(slice->slices->sampler, slice->object, call);
    set_timer(slice, slice->run_spec.workload->run != NULL);
}

void pmc_schedule_stop(struct pmc_slice *slice)
{
    if (!slice->running)
        return;
    slice->running = false;
    LIST_REMOVE(&slice->listener, link);
    pmc_sampler_remove(slice->task);
    slice->task = NULL;
    pmc_loop_schedule(slice->slices->host->loop, &slice->timer, 0);
    for (size_t i = 0; i < slice->count; i++) {
        leave(&slice->cpus[i]);
        pmc_slice_cpu_gap(&slice->cpus[i], NULL);
    }
    pmc_pool_join(slice->slices->pool);

    if (slice->run_spec.workload->run) {
        pmc_slice_history_add(slice, pmc_moment_now());
        pmc_history_stop(slice->object->history);
    } else {
        pmc_history_stop_at_tick(slice->object->history);
    }
}
