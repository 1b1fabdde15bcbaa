/* A slice's results, as a reading and as series. */
#include <math.h>

#include "pmc/duration.h"
#include "pmc/text.h"
#include "results.h"

enum { RUNS, TICKS, INSTRUCTIONS, CYCLES, ERRORS, PREEMPTED, SKIPPED, CLOCK, PER_CPU };

static const struct pmc_family families[PER_CPU] = {
    [RUNS] = {"pmc_slice_runs_total", PMC_COUNTER,
              "Periods observed, or runs of the workload that were not preempted."},
    [TICKS] = {"pmc_slice_tsc_ticks_total", PMC_COUNTER, "Ticks of the time base in those runs."},
    [INSTRUCTIONS] = {"pmc_slice_instructions_total", PMC_COUNTER,
                      "Instructions retired in those runs."},
    [CYCLES] = {"pmc_slice_cycles_total", PMC_COUNTER, "Core cycles in those runs."},
    [ERRORS] = {"pmc_slice_errors_total", PMC_COUNTER, "Runs that computed a wrong answer."},
    [PREEMPTED] = {"pmc_slice_preempted_total", PMC_COUNTER,
                   "Runs that lost the CPU, and so were not timed."},
    [SKIPPED] = {"pmc_slice_skipped_total", PMC_COUNTER,
                 "Runs left out to keep the workload share, or because the last had not ended."},
    [CLOCK] = {"pmc_slice_clock_hertz", PMC_GAUGE,
               "The core's clock, as estimated by the latest turbo run."},
};
static const struct pmc_family ipc_family = {"pmc_slice_ipc", PMC_HISTOGRAM,
                                             "Instructions per cycle of each run on each CPU."};
static const struct pmc_family duration_family = {"pmc_slice_duration_seconds", PMC_HISTOGRAM,
                                                  "How long each run of the workload took."};

size_t pmc_results_series(size_t cpus)
{
    const size_t histogram = PMC_BUCKETS + 3; /* +Inf, the sum and the count */

    return PER_CPU * cpus + 2 * histogram;
}

/* The core's clock in a run of so many ticks, or 0 if the workload does not tell. */
static uint64_t core_hertz(const struct pmc_results *results, double ticks)
{
    const struct pmc_run_spec *run_spec = results->run_spec;
    double cycles = (double)run_spec->iterations * run_spec->workload->cycles;

    return ticks > 0 ? llround(cycles * results->hertz / ticks) : 0;
}

static void put_count(json_t *object, const char *key, uint64_t count)
{
    json_object_set_new(object, key, pmc_json_count(count));
}

static void put_flag(json_t *object, const char *key, bool flag)
{
    if (flag)
        json_object_set_new(object, key, json_true());
}

static void put_counts(json_t *object, const uint64_t counts[PMC_PAIR])
{
    put_count(object, "instructions", counts[PMC_INSTRUCTIONS]);
    put_count(object, "cycles", counts[PMC_CYCLES]);
    if (counts[PMC_CYCLES])
        json_object_set_new(object, "ipc",
                            json_real((double)counts[PMC_INSTRUCTIONS] / counts[PMC_CYCLES]));
}

static void put_pace(json_t *object, const char *key, const struct pmc_results *results,
                     double ticks)
{
    uint64_t hertz = core_hertz(results, ticks);

    json_object_set_new(object, key, json_real(ticks / results->hertz));
    if (hertz)
        put_count(object, "clock_hertz", hertz);
}

static json_t *cpu_json(const struct pmc_results *results,
                        const struct pmc_cpu_results *cpu_results, bool totals)
{
    const struct pmc_sums *sums = totals ? &cpu_results->total : &cpu_results->reading;
    json_t *object = json_pack("{si}", "cpu", cpu_results->cpu);

    put_count(object, "runs", sums->runs);
    put_count(object, "tsc_ticks", sums->ticks);
    if (sums->runs)
        put_pace(object, "mean_seconds", results, (double)sums->ticks / sums->runs);
    if (cpu_results->total.counted) {
        put_count(object, "counted", sums->counted);
        put_counts(object, sums->counts);
    }
    put_count(object, "errors", sums->errors);
    put_count(object, "preempted", sums->preempted);
    put_count(object, "skipped", sums->skipped);
    return object;
}

static json_t *run_json(const struct pmc_results *results, const struct pmc_run *run)
{
    json_t *object = json_pack("{sf si}", "time", (double)run->time / PMC_SECOND, "cpu", run->cpu);

    put_count(object, "tsc_ticks", run->ticks);
    put_pace(object, "seconds", results, run->ticks);
    if (run->preempted)
        json_object_del(object, "clock_hertz");
    if (run->counted)
        put_counts(object, run->counts);
    put_flag(object, "scaled", run->scaled);
    put_flag(object, "preempted", run->preempted);
    put_flag(object, "error", run->wrong);
    return object;
}

void pmc_results_describe(const struct pmc_results *results, bool totals, json_t *reading)
{
    json_t *cpus = json_array(), *recent = json_array();
    size_t oldest = results->written - PMC_MIN(results->written, results->room);

    for (size_t i = 0; i < results->count; i++)
        if (results->cpus[i].labels)
            json_array_append_new(cpus, cpu_json(results, &results->cpus[i], totals));
    for (size_t i = oldest; i < results->written; i++)
        json_array_append_new(recent, run_json(results, &results->recent[i % results->room]));
    json_object_set_new(reading, "cpus", cpus);
    json_object_set_new(reading, "recent", recent);
}

json_t *pmc_results_describe_earlier(const struct pmc_results *results)
{
    json_t *cpus = json_object();

    for (size_t i = 0; i < results->count; i++) {
        const struct pmc_sums *sums = &results->cpus[i].earlier;

        if (sums->runs == 0)
            continue;
        json_t *object = json_object();
        put_count(object, "runs", sums->runs);
        put_count(object, "tsc_ticks", sums->ticks);
        put_count(object, "instructions", sums->counts[PMC_INSTRUCTIONS]);
        put_count(object, "cycles", sums->counts[PMC_CYCLES]);
        put_count(object, "preempted", sums->preempted);
        json_object_set_new(cpus, PMC_DECIMAL(results->cpus[i].cpu), object);
    }
    return cpus;
}

static void collect_cpu(const struct pmc_results *results,
                        const struct pmc_cpu_results *cpu_results, struct pmc_scrape *scrape)
{
    const struct pmc_sums *sums = &cpu_results->total;
    bool works = results->run_spec->workload->run, counted = sums->counted;
    uint64_t hertz = core_hertz(results, cpu_results->last_ticks);
    const struct {
        uint64_t value;
        bool measured;
    } series[PER_CPU] = {
        [RUNS] = {sums->runs, true},
        [TICKS] = {sums->ticks, true},
        [INSTRUCTIONS] = {sums->counts[PMC_INSTRUCTIONS], counted},
        [CYCLES] = {sums->counts[PMC_CYCLES], counted},
        [ERRORS] = {sums->errors, works},
        [PREEMPTED] = {sums->preempted, works},
        [SKIPPED] = {sums->skipped, works},
        [CLOCK] = {hertz, hertz > 0 && !cpu_results->unreachable},
    };

    if (cpu_results->unreachable && sums->runs + sums->preempted == 0)
        return;
    for (int i = 0; i < PER_CPU; i++)
        if (series[i].measured)
            scrape->count(scrape, &families[i], results->labels, cpu_results->labels,
                          series[i].value);
}

static void collect_buckets(const struct pmc_results *results, const struct pmc_family *family,
                            const struct pmc_buckets *buckets, struct pmc_scrape *scrape)
{
    const struct pmc_histogram histogram = {PMC_BUCKETS, buckets->bounds, buckets->counts,
                                            buckets->sum};

    scrape->histogram(scrape, family, results->labels, &histogram);
}

void pmc_results_collect(const struct pmc_results *results, struct pmc_scrape *scrape)
{
    scrape->created = results->created;
    for (size_t i = 0; i < results->count; i++)
        if (results->cpus[i].labels)
            collect_cpu(results, &results->cpus[i], scrape);
    if (results->has_ipc)
        collect_buckets(results, &ipc_family, &results->ipc, scrape);
    if (results->run_spec->workload->run)
        collect_buckets(results, &duration_family, &results->duration, scrape);
    scrape->created = 0;
}
