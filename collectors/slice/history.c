/* A slice's history: how its totals grew in each period, over all its CPUs. */
#include <math.h>

#include "internal.h"

/* To read a CPU's counters, or to post it a run. */
#define VISIT_COST (3 * PMC_MICROSECOND)

/* A slice has a history unasked, and outside the limits. So that one is kept small. */
enum { MOST_UNASKED = 6000 };

enum { TICKS, INSTRUCTIONS, CYCLES, OBSERVED, RUNS = OBSERVED, ERRORS, PREEMPTED, SERIES };

static const char *const names[SERIES] = {"tsc_ticks", "instructions", "cycles",
                                          "runs",      "errors",       "preempted"};

static struct pmc_history_plan plan_of(const struct pmc_slice_spec *spec, size_t cpus)
{
    int64_t period = pmc_slice_period(spec);
    int64_t unasked = period < PMC_DEFAULT_HISTORY / MOST_UNASKED ? MOST_UNASKED * period : 0;

    return (struct pmc_history_plan){
        .period = period,
        .history = spec->history ? spec->history : unasked,
        .series = pmc_workloads[spec->workload].run ? SERIES : OBSERVED,
        .cost = (int64_t)cpus * VISIT_COST,
    };
}

bool pmc_slice_history_plan(struct pmc_object *object, size_t cpus, struct pmc_error *error)
{
    const struct pmc_slice_spec *spec = object->spec;
    struct pmc_history_plan plan = plan_of(spec, cpus);

    return !spec->history || pmc_history_plan(object, &plan, error);
}

bool pmc_slice_history_open(struct pmc_slice *slice, struct pmc_error *error)
{
    struct pmc_history_plan plan = plan_of(slice->spec, slice->count);
    struct pmc_history *history = pmc_history_new(&plan, error);

    if (!history)
        return false;
    slice->object->history = history;
    for (size_t i = 0; i < plan.series; i++)
        if (slice->run_spec.counter != PMC_COUNTER_NONE || (i != INSTRUCTIONS && i != CYCLES))
            pmc_history_name(history, i, json_pack("{s:s}", "event", names[i]), NULL, NULL);
    return true;
}

static struct pmc_sums add_up(const struct pmc_results *results)
{
    struct pmc_sums all = {0};

    for (size_t i = 0; i < results->count; i++) {
        const struct pmc_sums *one = &results->cpus[i].total;

        all.runs += one->runs;
        all.ticks += one->ticks;
        all.errors += one->errors;
        all.preempted += one->preempted;
        all.counted += one->counted;
        for (int event = 0; event < PMC_PAIR; event++)
            all.counts[event] += one->counts[event];
    }
    return all;
}

void pmc_slice_history_start(struct pmc_slice *slice)
{
    slice->recorded = add_up(slice->results);
    pmc_history_start(slice->object->history, pmc_moment_now());
}

void pmc_slice_history_add(struct pmc_slice *slice, struct pmc_moment now)
{
    struct pmc_sums before = slice->recorded, after = add_up(slice->results);
    bool counted = after.counted - before.counted == after.runs - before.runs;
    double counts[SERIES] = {
        [TICKS] = (double)(after.ticks - before.ticks),
        [RUNS] = (double)(after.runs - before.runs),
        [ERRORS] = (double)(after.errors - before.errors),
        [PREEMPTED] = (double)(after.preempted - before.preempted),
    };

    slice->recorded = after;
    for (int event = 0; event < PMC_PAIR; event++)
        counts[INSTRUCTIONS + event] =
            counted ? (double)(after.counts[event] - before.counts[event]) : NAN;
    /* A workload may well have had no run, but time passes on any CPU that is observed. */
    if (slice->run_spec.workload->run || counts[RUNS])
        pmc_history_add(slice->object->history, now, counts);
}
