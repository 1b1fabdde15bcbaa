/*
 * Observes a CPU from outside. All CPUs share one time base, so without counters this touches no
 * other CPU; with them, it costs one read.
 */
#include <errno.h>

#include "internal.h"

static bool plan(struct pmc_observation *observation, const struct pmc_slice *slice, int cpu,
                 struct pmc_error *error)
{
    const struct pmc_slices *slices = slice->slices;
    struct pmc_encoding *encodings = observation->encodings;

    if (!pmc_ipc_encodings(slices->catalogue, PMC_LEVEL_ALL, cpu, encodings, error))
        return false;
    for (size_t i = 0; i < PMC_PAIR; i++)
        observation->events[i].attr = &encodings[i].attr;
    observation->set = (struct pmc_set){slices->counters, &pmc_ipc_backend,    slice->object,
                                        encodings[0].pmu, observation->events, .count = PMC_PAIR};
    observation->counter.set = &observation->set;
    return true;
}

bool pmc_observe_probe(const struct pmc_slice *slice, int cpu, struct pmc_error *error)
{
    struct pmc_observation trial = {0};
    size_t culprit;

    return plan(&trial, slice, cpu, error) &&
           (pmc_set_probe(&trial.set, (struct pmc_perf_target){.cpu = cpu}, &culprit) ||
            pmc_thread_counters_refusal(slice->slices->host, errno, error));
}

static bool start_counter(struct pmc_slice_cpu *slice_cpu, struct pmc_error *error)
{
    struct pmc_counter *counter = &slice_cpu->observation.counter;
    size_t culprit;

    if (!plan(&slice_cpu->observation, slice_cpu->slice, slice_cpu->cpu, error))
        return false;
    if (pmc_counter_row(counter, slice_cpu->cpu, 0) &&
        pmc_counter_attach(counter, counter->rows, (struct pmc_perf_target){0}, &culprit)) {
        pmc_counter_run(counter, true);
        return true;
    }
    pmc_thread_counters_refusal(slice_cpu->slice->slices->host, errno, error);
    pmc_counter_clear(counter);
    return false;
}

/* With a fresh counter, or with ticks alone and a gap. */
static bool open_counter(struct pmc_slice_cpu *slice_cpu)
{
    struct pmc_error error;
    bool whole =
        slice_cpu->slice->run_spec.counter == PMC_COUNTER_NONE || start_counter(slice_cpu, &error);

    pmc_slice_cpu_gap(slice_cpu, whole ? NULL : &error);
    slice_cpu->observation.starved = slice_cpu->observation.uncounted = false;
    return whole;
}

static void begin_period(struct pmc_slice_cpu *slice_cpu)
{
    slice_cpu->observation.ticks = pmc_arch_ticks(slice_cpu->slice->run_spec.clock);
    slice_cpu->observation.time = pmc_now();
}

static bool enter(struct pmc_slice_cpu *slice_cpu, struct pmc_error *error PMC_UNUSED)
{
    open_counter(slice_cpu);
    begin_period(slice_cpu);
    return true;
}

static void leave(struct pmc_slice_cpu *slice_cpu)
{
    pmc_counter_clear(&slice_cpu->observation.counter);
}

/* False if the counter has died, as it does when its CPU is offline, however briefly. */
static bool count(struct pmc_counter *counter, struct pmc_run *run)
{
    struct pmc_totals *row = counter->rows;

    if (pmc_counter_gather(counter, row, true))
        return false;
    run->counted = pmc_total_since(&row->running, true) > 0;
    run->scaled =
        run->counted && pmc_total_since(&row->running, true) < pmc_total_since(&row->enabled, true);
    for (int i = 0; i < PMC_PAIR; i++)
        run->counts[i] = pmc_total_since(&row->events[i].scaled, true);
    pmc_totals_reset(row);
    pmc_totals_end_window(row);
    return true;
}

static void visit(struct pmc_slice_cpu *slice_cpu, bool chosen)
{
    struct pmc_slice *slice = slice_cpu->slice;
    struct pmc_observation *last = &slice_cpu->observation;
    struct pmc_run run = {.cpu = slice_cpu->cpu, .began = last->time};
    uint64_t ticks = last->ticks;

    if (!chosen)
        return;
    bool died = last->counter.rows && !count(&last->counter, &run);
    last->uncounted |= died || (!last->counter.rows && slice->run_spec.counter != PMC_COUNTER_NONE);
    last->starved = last->counter.rows && !run.counted;

    begin_period(slice_cpu);
    run.ticks = last->ticks - PMC_MIN(ticks, last->ticks);
    run.time = pmc_wall_clock();
    if (slice->aligned && !died)
        pmc_results_add(slice->results, slice_cpu->cpu_results, &run);
}

static void review(struct pmc_slice_cpu *slice_cpu)
{
    struct pmc_observation *last = &slice_cpu->observation;
    struct pmc_pool *pool = slice_cpu->slice->slices->pool;
    struct pmc_error error;

    pmc_pool_lock(pool);
    bool uncounted = last->uncounted, starved = last->starved;
    pmc_pool_unlock(pool);

    if (uncounted) {
        pmc_slice_cpu_set_entered(slice_cpu, false);
        leave(slice_cpu);
        if (open_counter(slice_cpu))
            begin_period(slice_cpu);
        pmc_slice_cpu_set_entered(slice_cpu, true);
    } else if (starved) {
        pmc_thread_counters_starved(&error);
        pmc_counter_blame(&last->counter, &error);
        pmc_slice_cpu_gap(slice_cpu, &error);
    } else if (last->counter.rows) {
        pmc_slice_cpu_gap(slice_cpu, NULL);
    }
}

const struct pmc_method pmc_observe_method = {enter, visit, leave, review};
