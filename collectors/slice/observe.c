/*
 * Observes a CPU from the loop's thread. All CPUs share one time base, so without counters this
 * touches no other CPU; with them, it costs one read.
 */
#include <errno.h>

#include "internal.h"
#include "pmc/duration.h"

static bool open_counters(struct pmc_lane *lane, struct pmc_error *error)
{
    const struct pmc_slices *slices = lane->slice->slices;
    struct pmc_observation *last = &lane->observation;
    struct pmc_counters_plan plan;

    if (!pmc_counters_plan(&plan, slices->catalogue, PMC_SCOPE_CPU, lane->cpu, error))
        return false;
    if (!pmc_counters_open(&last->counters, &plan))
        return pmc_counters_refusal(slices->host, errno, error);
    last->counts = (struct pmc_counts){0};
    return true;
}

/* Begins a period with fresh counters, or with ticks alone and a gap. */
static void begin(struct pmc_lane *lane)
{
    const struct pmc_recipe *recipe = &lane->slice->recipe;
    struct pmc_error error;
    bool whole = recipe->counter == PMC_COUNTER_NONE || open_counters(lane, &error);

    pmc_lane_gap(lane, whole ? NULL : &error);
    lane->observation.ticks = pmc_machine_ticks(recipe->clock);
    lane->observation.time = pmc_now();
}

static bool enter(struct pmc_lane *lane, struct pmc_error *error PMC_UNUSED)
{
    begin(lane);
    return true;
}

static void leave(struct pmc_lane *lane)
{
    pmc_counters_close(&lane->observation.counters);
}

/* False if the counters have died, as they do when their CPU is offline, however briefly. */
static bool count(struct pmc_lane *lane, struct pmc_run *run)
{
    struct pmc_observation *last = &lane->observation;
    struct pmc_counts now;
    struct pmc_error error;

    if (!pmc_counters_read(&last->counters, PMC_COUNTER_READ, &now) ||
        now.enabled == last->counts.enabled)
        return false;

    uint64_t enabled = now.enabled - last->counts.enabled;
    uint64_t running = now.running - last->counts.running;
    run->counted = running > 0;
    run->scaled = run->counted && running < enabled;
    for (int i = 0; run->counted && i < PMC_PAIR; i++)
        run->counts[i] =
            (unsigned __int128)(now.values[i] - last->counts.values[i]) * enabled / running;
    last->counts = now;

    pmc_lane_gap(lane, run->counted || pmc_counters_starved(&error) ? NULL : &error);
    return true;
}

static void visit(struct pmc_lane *lane, bool chosen)
{
    struct pmc_slice *slice = lane->slice;
    struct pmc_observation *last = &lane->observation;
    struct pmc_run run = {.cpu = lane->cpu, .began = last->time};

    /* A lane that this very tick has entered has seen nothing yet. */
    if (!chosen || last->time >= slice->due)
        return;
    if (last->counters.opened && !count(lane, &run)) {
        leave(lane);
        begin(lane);
        return;
    }

    uint64_t ticks = pmc_machine_ticks(slice->recipe.clock);
    run.ticks = ticks - PMC_MIN(last->ticks, ticks);
    run.time = pmc_wall_clock();
    last->ticks = ticks;
    last->time = pmc_now();
    pmc_results_add(slice->results, lane->tally, &run);

    if (slice->recipe.counter != PMC_COUNTER_NONE && !last->counters.opened)
        begin(lane);
}

const struct pmc_method pmc_observe_method = {.enter = enter, .visit = visit, .leave = leave};
