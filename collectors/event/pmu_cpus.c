/* The CPUs on which to open a PMU's events. */
#include "internal.h"
#include "pmc/file.h"

#define CPU_PATH "%s/devices/system/cpu/cpu%d/"

void pmc_pmu_cpus(const struct pmc_catalogue *catalogue, const struct pmc_pmu *pmu,
                  struct pmc_cpus *cpus)
{
    const struct pmc_host *host = catalogue->host;

    if (!pmu->per_package && !pmu->hybrid) {
        *cpus = host->online;
        return;
    }
    /* Read afresh: the kernel moves a package's counters when their CPU goes offline. */
    pmc_cpus_read(cpus, PMC_PMU_PATH "/%s", host->sysfs, pmu->name,
                  pmu->per_package ? "cpumask" : "cpus");
    pmc_cpus_intersect(cpus, &host->online);
}

/* 0 where the firmware does not say. */
static uint64_t package_of(const struct pmc_host *host, int cpu)
{
    uint64_t id;

    return pmc_read_u64(&id, CPU_PATH "topology/physical_package_id", host->sysfs, cpu) ? id : 0;
}

/*
 * A cpumask has one CPU for each core, cluster, cache, die or package, and does not say which. The
 * one that counts for a CPU is the nearest to it.
 */
static void add_nearest(const struct pmc_host *host, int cpu, const struct pmc_cpus *mask,
                        struct pmc_cpus *chosen)
{
    static const char *const ever_wider[] = {
        "topology/thread_siblings_list", "topology/cluster_cpus_list",
        "cache/index3/shared_cpu_list", "topology/die_cpus_list"};
    struct pmc_cpus near;

    if (pmc_cpus_has(mask, cpu)) {
        pmc_cpus_add(chosen, cpu);
        return;
    }
    for (size_t i = 0; i < PMC_COUNT(ever_wider); i++) {
        pmc_cpus_read(&near, CPU_PATH "%s", host->sysfs, cpu, ever_wider[i]);
        pmc_cpus_intersect(&near, mask);
        if (pmc_cpus_count(&near) > 0) {
            pmc_cpus_unite(chosen, &near);
            return;
        }
    }

    uint64_t package = package_of(host, cpu);
    pmc_cpus_foreach(other, mask)
        if (package_of(host, other) == package)
            pmc_cpus_add(chosen, other);
}

void pmc_pmu_cpus_for(const struct pmc_catalogue *catalogue, const struct pmc_pmu *pmu,
                      const struct pmc_cpus *wanted, struct pmc_cpus *cpus)
{
    struct pmc_cpus chosen = {0};

    pmc_pmu_cpus(catalogue, pmu, cpus);
    if (!wanted || pmc_cpus_count(wanted) == 0)
        return;
    pmc_cpus_foreach(cpu, wanted)
        if (pmu->per_package && pmc_cpus_has(&catalogue->host->online, cpu))
            add_nearest(catalogue->host, cpu, cpus, &chosen);
    pmc_cpus_intersect(cpus, pmu->per_package ? &chosen : wanted);
}
