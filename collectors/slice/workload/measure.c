#include "measure.h"

#include <sys/resource.h>

#include "pmc/duration.h"

enum { LAST = PMC_READINGS - 1 };

uint64_t pmc_measure_net(const uint64_t readings[PMC_READINGS])
{
    uint64_t step = 0, least = UINT64_MAX;

    for (int i = 0; i < LAST; i++) {
        if (readings[i + 1] < readings[i])
            return 0;
        step = readings[i + 1] - readings[i];
        least = PMC_MIN(least, step);
    }
    return step - least;
}

static long context_switches(void)
{
    struct rusage usage;

    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw + usage.ru_nivcsw;
}

void pmc_measure_run(const struct pmc_run_spec *run_spec,
                     const struct pmc_thread_counters *counters, const atomic_bool *cancelled,
                     struct pmc_run *run)
{
    struct pmc_work_order work = {.variant = run_spec->variant, .cancelled = cancelled};
    /* Volatile, so that every reading is reached by the same instructions and they cancel out. */
    const volatile uint64_t iterations[PMC_READINGS] = {[LAST] = run_spec->iterations};
    struct pmc_counts counts[PMC_READINGS] = {0};
    uint64_t ticks[PMC_READINGS] = {0};
    bool right = true, counted = true;

    *run = (struct pmc_run){.began = pmc_now()};
    long switches = context_switches();
    for (volatile int i = 0; i < PMC_READINGS; i++) {
        work.iterations = iterations[i];
        right &= run_spec->workload->run(&work);
        ticks[i] = pmc_arch_ticks(run_spec->clock);
        counted &= pmc_thread_counters_read(counters, run_spec->counter, &counts[i]);
    }
    run->preempted = context_switches() != switches;
    run->time = pmc_wall_clock();
    run->wrong = !right;
    run->counted = counted;
    run->ticks = pmc_measure_net(ticks);
    for (int event = 0; counted && event < PMC_PAIR; event++) {
        uint64_t values[PMC_READINGS];

        for (int i = 0; i < PMC_READINGS; i++)
            values[i] = counts[i].values[event];
        run->counts[event] = pmc_measure_net(values);
    }
}
