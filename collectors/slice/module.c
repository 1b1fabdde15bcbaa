/* What all slices share. */
#include <sched.h>
#include <stdlib.h>

#include "internal.h"
#include "pmc/check.h"

static const struct pmc_family frequency_family = {
    "pmc_tsc_frequency_hertz", PMC_GAUGE,
    "Ticks of the time base in a second, measured against the kernel's clock."};

struct pmc_slices *pmc_slices_new(struct pmc_host *host, struct pmc_catalogue *catalogue,
                                  struct pmc_counters *counters, struct pmc_error *error)
{
    int cpus = 0;

    pmc_cpus_foreach(cpu, &host->possible)
        cpus = cpu + 1;

    struct pmc_slices *slices = calloc(1, sizeof *slices + cpus * sizeof *slices->booked);
    if (!slices || !(slices->pool = pmc_pool_new(cpus)) ||
        !(slices->sampler = pmc_sampler_new(host, "sample/slices"))) {
        pmc_slices_free(slices);
        pmc_fail_memory(error);
        return NULL;
    }
    slices->host = host;
    slices->catalogue = catalogue;
    slices->counters = counters;
    pmc_timebase_start(&slices->timebase);
    return slices;
}

void pmc_slices_free(struct pmc_slices *slices)
{
    if (!slices)
        return;
    pmc_sampler_free(slices->sampler);
    pmc_pool_free(slices->pool);
    free(slices);
}

void pmc_slices_collect(struct pmc_slices *slices, struct pmc_scrape *scrape)
{
    scrape->count(scrape, &frequency_family, NULL, NULL, pmc_timebase_hertz(&slices->timebase));
}

void pmc_slices_check(struct pmc_slices *slices, json_t *checks)
{
    struct pmc_error error;
    enum pmc_counter_choice best =
        pmc_thread_counters_probe(slices->host, slices->catalogue, sched_getcpu(), &error);

    pmc_check_passed(checks, "slice_clock", "%s, at %.3f MHz",
                     pmc_clock_name(slices->timebase.best),
                     pmc_timebase_hertz(&slices->timebase) / 1e6);
    if (best == PMC_COUNTER_NONE)
        pmc_check_failed(checks, "slice_counters", &error);
    else
        pmc_check_passed(checks, "slice_counters", "workloads count instructions and cycles");
    if (best == PMC_COUNTER_READ)
        pmc_check_failed(checks, "slice_rdpmc", &error);
    else if (best == PMC_COUNTER_RDPMC)
        pmc_check_passed(checks, "slice_rdpmc", "workloads read them without a system call");
}
