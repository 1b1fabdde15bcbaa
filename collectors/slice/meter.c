#include "meter.h"

#include <sys/resource.h>

#include "pmc/duration.h"

/* A reading that only warms the caches, two back to back, and one after the work. */
enum { WARM_UP, FIRST, SECOND, THIRD, READINGS };

static long context_switches(void)
{
    struct rusage usage;

    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw + usage.ru_nivcsw;
}

void pmc_meter_run(const struct pmc_recipe *recipe, const struct pmc_counters *counters,
                   const atomic_bool *cancelled, struct pmc_run *run)
{
    struct pmc_work work = {.variant = recipe->variant, .cancelled = cancelled};
    /* Volatile, so that every reading is reached by the same instructions and they cancel out. */
    const volatile uint64_t iterations[READINGS] = {[THIRD] = recipe->iterations};
    struct pmc_counts counts[READINGS] = {0};
    uint64_t ticks[READINGS] = {0};
    bool right = true, counted = true;

    *run = (struct pmc_run){.began = pmc_now()};
    long switches = context_switches();
    for (volatile int i = 0; i < READINGS; i++) {
        work.iterations = iterations[i];
        right &= recipe->workload->run(&work);
        ticks[i] = pmc_machine_ticks(recipe->clock);
        counted &= pmc_counters_read(counters, recipe->counter, &counts[i]);
    }
    run->preempted = context_switches() != switches;
    run->time = pmc_wall_clock();
    run->wrong = !right;
    run->counted = counted;
    run->ticks = pmc_meter_net(ticks[FIRST], ticks[SECOND], ticks[THIRD]);
    for (int i = 0; counted && i < PMC_PAIR; i++)
        run->counts[i] = pmc_meter_net(counts[FIRST].values[i], counts[SECOND].values[i],
                                       counts[THIRD].values[i]);
}
