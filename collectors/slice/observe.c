/*
 * Observes a CPU from the loop's thread. All CPUs share one time base, so without counters this
 * touches no other CPU; with them, it costs one read.
 */
#include <errno.h>

#include "internal.h"
#include "pmc/duration.h"

static bool open_counters(struct pmc_slice_cpu *slice_cpu, struct pmc_error *error)
{
    const struct pmc_slices *slices = slice_cpu->slice->slices;
    struct pmc_observation *last = &slice_cpu->observation;
    struct pmc_thread_counters_plan plan;

    if (!pmc_thread_counters_plan(&plan, slices->catalogue, PMC_SCOPE_CPU, slice_cpu->cpu, error))
        return false;
    if (!pmc_thread_counters_open(&last->counters, &plan))
        return pmc_thread_counters_refusal(slices->host, errno, error);
    last->counts = (struct pmc_counts){0};
    return true;
}

/* Begins a period with fresh counters, or with ticks alone and a gap. */
static void begin(struct pmc_slice_cpu *slice_cpu)
{
    const struct pmc_run_spec *run_spec = &slice_cpu->slice->run_spec;
    struct pmc_error error;
    bool whole = run_spec->counter == PMC_COUNTER_NONE || open_counters(slice_cpu, &error);

    pmc_slice_cpu_gap(slice_cpu, whole ? NULL : &error);
    slice_cpu->observation.ticks = pmc_arch_ticks(run_spec->clock);
    slice_cpu->observation.time = pmc_now();
}

static bool enter(struct pmc_slice_cpu *slice_cpu, struct pmc_error *error PMC_UNUSED)
{
    begin(slice_cpu);
    return true;
}

static void leave(struct pmc_slice_cpu *slice_cpu)
{
    pmc_thread_counters_close(&slice_cpu->observation.counters);
}

/* False if the counters have died, as they do when their CPU is offline, however briefly. */
static bool count(struct pmc_slice_cpu *slice_cpu, struct pmc_run *run)
{
    struct pmc_observation *last = &slice_cpu->observation;
    struct pmc_counts now;
    struct pmc_error error;

    if (!pmc_thread_counters_read(&last->counters, PMC_COUNTER_READ, &now) ||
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

    pmc_slice_cpu_gap(slice_cpu,
                      run->counted || pmc_thread_counters_starved(&error) ? NULL : &error);
    return true;
}

static void visit(struct pmc_slice_cpu *slice_cpu, bool chosen)
{
    struct pmc_slice *slice = slice_cpu->slice;
    struct pmc_observation *last = &slice_cpu->observation;
    struct pmc_run run = {.cpu = slice_cpu->cpu, .began = last->time};

    /* A CPU that this very tick has entered has seen nothing yet. */
    if (!chosen || last->time >= slice->due)
        return;
    if (last->counters.opened && !count(slice_cpu, &run)) {
        leave(slice_cpu);
        begin(slice_cpu);
        return;
    }

    uint64_t ticks = pmc_arch_ticks(slice->run_spec.clock);
    run.ticks = ticks - PMC_MIN(last->ticks, ticks);
    run.time = pmc_wall_clock();
    last->ticks = ticks;
    last->time = pmc_now();
    pmc_results_add(slice->results, slice_cpu->cpu_results, &run);

    if (slice->run_spec.counter != PMC_COUNTER_NONE && !last->counters.opened)
        begin(slice_cpu);
}

const struct pmc_method pmc_observe_method = {.enter = enter, .visit = visit, .leave = leave};
