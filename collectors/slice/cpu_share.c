/* Holds workloads to limits.workload_share of each CPU: by estimate when armed, then by use. */
#include <math.h>

#include "internal.h"
#include "pmc/duration.h"

/* To wake the thread and take the readings, beside the work itself. */
#define RUN_OVERHEAD (20 * PMC_MICROSECOND)

/* The mean time between two runs on one CPU. */
static double interval(const struct pmc_slice *slice)
{
    size_t online = 0;

    if (slice->spec->pattern != PMC_PATTERN_ALL)
        for (size_t i = 0; i < slice->count; i++)
            online += pmc_cpus_has(&slice->slices->host->online, slice->cpus[i].cpu);
    return (double)slice->spec->period * PMC_MAX(online, 1);
}

/* Adds to what is booked on each of the slice's CPUs. */
static void book(const struct pmc_slice *slice, int64_t load)
{
    for (size_t i = 0; i < slice->count; i++)
        slice->slices->booked[slice->cpus[i].cpu] += load;
}

static int busiest_cpu(const struct pmc_slice *slice)
{
    const int64_t *booked = slice->slices->booked;
    int busiest = slice->cpus[0].cpu;

    for (size_t i = 1; i < slice->count; i++)
        if (booked[slice->cpus[i].cpu] > booked[busiest])
            busiest = slice->cpus[i].cpu;
    return busiest;
}

bool pmc_share_book(struct pmc_slice *slice, const struct pmc_slice *replaced,
                    struct pmc_error *error)
{
    const struct pmc_run_spec *run_spec = &slice->run_spec;
    double share = slice->slices->host->limits.workload_share;

    if (!run_spec->workload->run)
        return true;
    slice->cost = RUN_OVERHEAD + pmc_workload_estimate(run_spec->workload, run_spec->variant,
                                                       run_spec->iterations);
    if (slice->spec->period == 0)
        return true;

    if (replaced)
        book(replaced, -replaced->load);
    int cpu = busiest_cpu(slice);
    double others = slice->slices->booked[cpu] / PMC_WHOLE_CPU, own = slice->cost / interval(slice);
    if (replaced)
        book(replaced, replaced->load);

    if (own + others > share)
        return pmc_fail(error, PMC_LIMIT,
                        "lower iterations, lengthen period, remove another slice, or raise "
                        "limits.workload_share",
                        "a run of %.3f ms every %.0f ms would take %.2f%% of CPU %d, other slices "
                        "take %.2f%%, and workloads may take %g%% together",
                        (double)slice->cost / PMC_MILLISECOND, interval(slice) / PMC_MILLISECOND,
                        100 * own, cpu, 100 * others, 100 * share);
    slice->load = ceil(own * PMC_WHOLE_CPU);
    book(slice, slice->load);
    return true;
}

void pmc_share_release(struct pmc_slice *slice)
{
    book(slice, -slice->load);
}

/*
 * Slices divide a CPU's share as they booked it, so one that has become slow crowds out no other.
 * Unused time is saved up only far enough to even out chance.
 */
struct pmc_token_rate pmc_share_of(const struct pmc_slice_cpu *slice_cpu)
{
    const struct pmc_slice *slice = slice_cpu->slice;
    const struct pmc_slices *slices = slice->slices;

    if (slice->load == 0)
        return (struct pmc_token_rate){0};
    double part =
        slices->host->limits.workload_share * slice->load / slices->booked[slice_cpu->cpu];
    return (struct pmc_token_rate){
        .per_second = part * PMC_SECOND,
        .burst = fmax(part * PMC_SECOND, 4.0 * slice->cost),
    };
}
