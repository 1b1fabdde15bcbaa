/* A slice's results as the state file carries them over a restart: each struct as a list. */
#include "pmc/text.h"
#include "results.h"

enum { SUMS = sizeof(struct pmc_sums) / sizeof(uint64_t) };

static json_t *save_counts(const uint64_t *counts, size_t count)
{
    json_t *list = json_array();

    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_integer((json_int_t)counts[i]));
    return list;
}

static bool restore_counts(uint64_t *counts, size_t count, json_t *list)
{
    if (json_array_size(list) != count)
        return false;
    for (size_t i = 0; i < count; i++)
        counts[i] = json_integer_value(json_array_get(list, i));
    return true;
}

static json_t *save_buckets(const struct pmc_buckets *buckets)
{
    return json_pack("[f, o]", buckets->sum, save_counts(buckets->counts, PMC_BUCKETS + 1));
}

static bool restore_buckets(struct pmc_buckets *buckets, json_t *saved)
{
    buckets->sum = json_number_value(json_array_get(saved, 0));
    return restore_counts(buckets->counts, PMC_BUCKETS + 1, json_array_get(saved, 1));
}

static json_t *save_run(const struct pmc_run *run)
{
    return json_pack("[i, I, I, o, b, b, b, b]", run->cpu, (json_int_t)run->time,
                     (json_int_t)run->ticks, save_counts(run->counts, PMC_PAIR), run->counted,
                     run->scaled, run->preempted, run->wrong);
}

static bool restore_run(struct pmc_results *results, json_t *saved)
{
    json_int_t time, ticks;
    json_t *counts;
    int cpu, flags[4];

    if (json_unpack(saved, "[i, I, I, o, b, b, b, b]", &cpu, &time, &ticks, &counts, &flags[0],
                    &flags[1], &flags[2], &flags[3]))
        return false;
    struct pmc_run *run = &results->recent[results->written++ % results->room];
    *run = (struct pmc_run){.time = time,
                            .ticks = ticks,
                            .cpu = cpu,
                            .counted = flags[0],
                            .scaled = flags[1],
                            .preempted = flags[2],
                            .wrong = flags[3]};
    return restore_counts(run->counts, PMC_PAIR, counts);
}

json_t *pmc_results_save(const struct pmc_results *results)
{
    json_t *cpus = json_object(), *recent = json_array();

    for (const struct pmc_cpu_results *cpu = results->cpus; cpu < results->cpus + results->count;
         cpu++)
        if (cpu->labels)
            json_object_set_new(cpus, PMC_DECIMAL(cpu->cpu),
                                json_pack("[o, o]",
                                          save_counts((const uint64_t *)&cpu->total, SUMS),
                                          save_counts((const uint64_t *)&cpu->reading, SUMS)));
    for (size_t i = results->written - PMC_MIN(results->written, results->room);
         i < results->written; i++)
        json_array_append_new(recent, save_run(&results->recent[i % results->room]));
    return json_pack("{s:I, s:o, s:o, s:o*, s:o}", "created", (json_int_t)results->created, "cpus",
                     cpus, "recent", recent, "ipc",
                     results->has_ipc ? save_buckets(&results->ipc) : NULL, "duration",
                     save_buckets(&results->duration));
}

bool pmc_results_restore(struct pmc_results *results, json_t *saved)
{
    json_t *cpus = json_object_get(saved, "cpus"), *ipc = json_object_get(saved, "ipc"), *run;
    bool whole = cpus && restore_buckets(&results->duration, json_object_get(saved, "duration"));
    size_t i;

    if (cpus)
        results->created = json_integer_value(json_object_get(saved, "created"));
    for (struct pmc_cpu_results *cpu = results->cpus; cpu < results->cpus + results->count; cpu++) {
        json_t *sums = json_object_get(cpus, PMC_DECIMAL(cpu->cpu));

        if (!sums)
            continue;
        cpu->labels = pmc_labels_new("cpu", PMC_DECIMAL(cpu->cpu));
        whole &= restore_counts((uint64_t *)&cpu->total, SUMS, json_array_get(sums, 0)) &&
                 restore_counts((uint64_t *)&cpu->reading, SUMS, json_array_get(sums, 1));
    }
    json_array_foreach(json_object_get(saved, "recent"), i, run)
        whole &= restore_run(results, run);
    if (ipc && results->run_spec->counter != PMC_COUNTER_NONE) {
        results->has_ipc = restore_buckets(&results->ipc, ipc);
        whole &= results->has_ipc;
    }
    return whole;
}
