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
            online += pmc_cpus_has(&slice->slices->host->online, slice->lanes[i].cpu);
    return (double)slice->spec->period * PMC_MAX(online, 1);
}

static void book(const struct pmc_slice *slice, int sign)
{
    for (size_t i = 0; slice && i < slice->count; i++)
        slice->slices->booked[slice->lanes[i].cpu] += sign * slice->load;
}

static int busiest_cpu(const struct pmc_slice *slice)
{
    const int64_t *booked = slice->slices->booked;
    int busiest = slice->lanes[0].cpu;

    for (size_t i = 1; i < slice->count; i++)
        if (booked[slice->lanes[i].cpu] > booked[busiest])
            busiest = slice->lanes[i].cpu;
    return busiest;
}

bool pmc_share_book(struct pmc_slice *slice, const struct pmc_slice *replaced,
                    struct pmc_error *error)
{
    const struct pmc_recipe *recipe = &slice->recipe;
    double share = slice->slices->host->limits.workload_share;

    if (!recipe->workload->run)
        return true;
    slice->cost =
        RUN_OVERHEAD + pmc_workload_estimate(recipe->workload, recipe->variant, recipe->iterations);
    if (slice->spec->period == 0)
        return true;

    book(replaced, -1);
    int cpu = busiest_cpu(slice);
    double others = slice->slices->booked[cpu] / PMC_WHOLE_CPU, own = slice->cost / interval(slice);
    book(replaced, +1);

    if (own + others > share)
        return pmc_fail(error, PMC_LIMIT,
                        "lower iterations, lengthen period, remove another slice, or raise "
                        "limits.workload_share",
                        "a run of %.3f ms every %.0f ms would take %.2f%% of CPU %d, other slices "
                        "take %.2f%%, and workloads may take %g%% together",
                        (double)slice->cost / PMC_MILLISECOND, interval(slice) / PMC_MILLISECOND,
                        100 * own, cpu, 100 * others, 100 * share);
    slice->load = ceil(own * PMC_WHOLE_CPU);
    book(slice, +1);
    return true;
}

void pmc_share_release(struct pmc_slice *slice)
{
    book(slice, -1);
}

/*
 * A CPU's share is divided among its slices as they booked it, so that one that has become slow
 * cannot crowd out the rest. Unused time is saved up only far enough to even out chance.
 */
bool pmc_share_allows(struct pmc_lane *lane)
{
    const struct pmc_slice *slice = lane->slice;
    const struct pmc_slices *slices = slice->slices;
    struct pmc_exercise *exercise = &lane->exercise;
    double rate = slices->host->limits.workload_share * slice->load / slices->booked[lane->cpu];
    double most = fmax(rate * PMC_SECOND, 4.0 * slice->cost);
    int64_t now = pmc_now();

    exercise->credit = fmin(exercise->credit + rate * (now - exercise->credited_at), most);
    exercise->credited_at = now;
    return rate > 0 && exercise->credit >= 0;
}
