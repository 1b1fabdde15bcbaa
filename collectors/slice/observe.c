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
        observation->events[i].encoding = &encodings[i];
    observation->set =
        (struct pmc_set){slices->counters, slice->object, observation->events, .count = PMC_PAIR};
    observation->counter = (struct pmc_counter){&observation->set, .table = &observation->table};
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

static void leave(struct pmc_slice_cpu *slice_cpu)
{
    struct pmc_observation *observation = &slice_cpu->observation;

    if (!observation->set.shared)
        return;
    pmc_counter_close(&observation->counter);
    pmc_table_clear(&observation->table);
    pmc_set_close(&observation->set);
}

/* With the same events as the ipc preset, so that the two share them. */
static bool start_counter(struct pmc_slice_cpu *slice_cpu, struct pmc_error *error)
{
    struct pmc_observation *observation = &slice_cpu->observation;
    struct pmc_set *set = &observation->set;
    size_t culprit;

    if (!plan(observation, slice_cpu->slice, slice_cpu->cpu, error))
        return false;
    pmc_ipc_prefer_registers(set);
    if (pmc_set_open(set) && pmc_set_row(set, &observation->table, slice_cpu->cpu, 0) &&
        pmc_counter_attach(&observation->counter, observation->table.rows,
                           (struct pmc_perf_target){0}, &culprit)) {
        pmc_counter_run(&observation->counter, true);
        return true;
    }
    pmc_thread_counters_refusal(slice_cpu->slice->slices->host, errno, error);
    leave(slice_cpu);
    return false;
}

/* With a fresh counter, or with ticks alone and a gap. */
static bool open_counter(struct pmc_slice_cpu *slice_cpu)
{
    struct pmc_error error;
    bool whole =
        slice_cpu->slice->run_spec.counter == PMC_COUNTER_NONE || start_counter(slice_cpu, &error);

    pmc_slice_cpu_gap(slice_cpu, whole ? NULL : &error);
    slice_cpu->observation.starved = false;
    slice_cpu->observation.stuck = false;
    slice_cpu->observation.uncounted = false;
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

/* False if the counter has died, as it does when its CPU is offline, however briefly. */
static bool count(struct pmc_observation *observation, struct pmc_run *run)
{
    struct pmc_totals *row = observation->table.rows;

    pmc_counter_fetch(&observation->counter);
    unsigned problems = pmc_counter_fold(&observation->counter);
    if (problems & (PMC_READ_FAILED | PMC_HANDLE_DEAD))
        return false;
    observation->stuck = problems & PMC_COUNT_STUCK;
    run->counted = !observation->stuck && pmc_total_since(&row->running, true) > 0;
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
    bool died = last->table.rows && !count(last, &run);
    last->uncounted |= died || (!last->table.rows && slice->run_spec.counter != PMC_COUNTER_NONE);
    last->starved = last->table.rows && !run.counted;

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
    bool uncounted = last->uncounted, starved = last->starved, stuck = last->stuck;
    pmc_pool_unlock(pool);

    if (uncounted) {
        pmc_slice_cpu_set_entered(slice_cpu, false);
        leave(slice_cpu);
        if (open_counter(slice_cpu))
            begin_period(slice_cpu);
        pmc_slice_cpu_set_entered(slice_cpu, true);
    } else if (stuck) {
        pmc_error_set(
            &error, PMC_READ_ERROR, "run pmcctl verify; a hypervisor or firmware may hold it",
            "the count of instructions or cycles stands still while CPU %d works", slice_cpu->cpu);
        pmc_slice_cpu_gap(slice_cpu, &error);
    } else if (starved) {
        pmc_thread_counters_starved(&error);
        pmc_counter_blame(&last->counter, &error);
        pmc_slice_cpu_gap(slice_cpu, &error);
    } else if (last->table.rows) {
        pmc_slice_cpu_gap(slice_cpu, NULL);
    }
}

const struct pmc_method pmc_observe_method = {enter, visit, leave, review};
