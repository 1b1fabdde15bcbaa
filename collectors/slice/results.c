#include "results.h"

#include <math.h>
#include <stdlib.h>

#include "pmc/duration.h"

enum { STEPS_PER_DECADE = 30, FEWEST_RECENT = 64, MOST_RECENT = 1024, RECENT_PER_CPU = 4 };

/* The least that lies between a CPU's earlier totals and its present ones, once it has had that. */
#define SHORTEST_WINDOW (30 * PMC_SECOND)
enum { FEWEST_RUNS_IN_WINDOW = 3 };

/* Bounds of three digits, from one grid, so that those of different slices and hosts add up. */
static void lay_out(struct pmc_buckets *buckets, double lowest)
{
    long step = lround(STEPS_PER_DECADE * log10(lowest));

    for (int i = 0; i < PMC_BUCKETS; i++, step++) {
        double exponent = (double)step / STEPS_PER_DECADE, shift = 2 - floor(exponent);
        double digits = round(pow(10, exponent + shift));

        buckets->bounds[i] = shift > 0 ? digits / pow(10, shift) : digits * pow(10, -shift);
    }
}

static void add_to_histogram(struct pmc_buckets *buckets, double value)
{
    int i = 0;

    while (i < PMC_BUCKETS && value > buckets->bounds[i])
        i++;
    buckets->counts[i]++;
    buckets->sum += value;
}

struct pmc_results *pmc_results_new(const struct pmc_run_spec *run_spec,
                                    const struct pmc_cpus *cpus, const char *name, const char *job)
{
    size_t count = pmc_cpus_count(cpus);
    struct pmc_results *results = calloc(1, sizeof *results + count * sizeof *results->cpus);

    if (!results)
        return NULL;
    results->run_spec = run_spec;
    results->created = pmc_wall_clock();
    results->labels = pmc_labels_new("slice", name, "job_id", job);
    results->room = PMC_MIN(PMC_MAX(RECENT_PER_CPU * count, FEWEST_RECENT), MOST_RECENT);
    results->recent = calloc(results->room, sizeof *results->recent);
    if (!results->labels || !results->recent) {
        pmc_results_free(results);
        return NULL;
    }
    pmc_cpus_foreach(cpu, cpus)
        results->cpus[results->count++].cpu = cpu;

    /* By the spec and not by this host's speed, so that a fleet shares its buckets. */
    if (run_spec->workload->run)
        lay_out(&results->duration, 0.2e-3 * run_spec->iterations / run_spec->workload->iterations);
    if (run_spec->counter != PMC_COUNTER_NONE)
        lay_out(&results->ipc, 0.1);
    return results;
}

void pmc_results_free(struct pmc_results *results)
{
    if (!results)
        return;
    for (size_t i = 0; i < results->count; i++)
        pmc_labels_free(results->cpus[i].labels);
    pmc_labels_free(results->labels);
    free(results->recent);
    free(results);
}

static void sum_up(struct pmc_sums *sums, const struct pmc_run *run)
{
    sums->errors += run->wrong;
    sums->preempted += run->preempted;
    if (run->preempted)
        return;
    sums->runs++;
    sums->ticks += run->ticks;
    sums->counted += run->counted;
    for (int i = 0; i < PMC_PAIR; i++)
        sums->counts[i] += run->counts[i];
}

static void move_window(struct pmc_cpu_results *cpu_results, int64_t now)
{
    if (now - cpu_results->later_at < SHORTEST_WINDOW ||
        cpu_results->total.runs - cpu_results->later.runs < FEWEST_RUNS_IN_WINDOW)
        return;
    cpu_results->earlier = cpu_results->later;
    cpu_results->later = cpu_results->total;
    cpu_results->later_at = now;
}

void pmc_results_add(struct pmc_results *results, struct pmc_cpu_results *cpu_results,
                     const struct pmc_run *run)
{
    sum_up(&cpu_results->total, run);
    /* A reading holds nothing from before its reset, not even the run that was under way. */
    if (run->began >= results->reset_at) {
        sum_up(&cpu_results->reading, run);
        results->recent[results->written++ % results->room] = *run;
    }
    if (run->preempted)
        return;

    move_window(cpu_results, run->began);
    cpu_results->last_ticks = run->ticks;
    if (results->run_spec->workload->run)
        add_to_histogram(&results->duration, run->ticks / results->hertz);
    if (run->counts[PMC_CYCLES]) {
        add_to_histogram(&results->ipc,
                         (double)run->counts[PMC_INSTRUCTIONS] / run->counts[PMC_CYCLES]);
        results->has_ipc = true;
    }
}

void pmc_results_reset(struct pmc_results *results)
{
    results->reset_at = pmc_now();
    results->written = 0;
    for (size_t i = 0; i < results->count; i++)
        results->cpus[i].reading = (struct pmc_sums){0};
}
