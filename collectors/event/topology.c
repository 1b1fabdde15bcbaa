#include "pmc/topology.h"

#include <math.h>
#include <stdlib.h>

#include "internal.h"
#include "pmc/file.h"

#define TOPOLOGY_FOLDER "%s/devices/system/cpu/cpu%d/topology/"

enum { UNKNOWN = -1 };

/* Where a CPU lies. Each part goes by the number of its first CPU. */
struct pmc_cpu_place {
    int parts[PMC_PART_HOST + 1];
    uint64_t socket;                   /* 0 where the firmware does not say */
    const struct pmc_pmu *hybrid_core; /* or NULL */
};

static int first_sibling(const struct pmc_host *host, int cpu, const char *list)
{
    struct pmc_cpus siblings;

    if (!pmc_cpus_read(&siblings, TOPOLOGY_FOLDER "%s", host->sysfs, cpu, list))
        return UNKNOWN;
    return pmc_cpus_next(&siblings, 0);
}

static struct pmc_cpu_place read_place(const struct pmc_host *host, int cpu)
{
    int package = first_sibling(host, cpu, "core_siblings_list");
    int die = first_sibling(host, cpu, "die_cpus_list"); /* only x86 is sure to list them */
    uint64_t socket;

    if (!pmc_read_u64(&socket, TOPOLOGY_FOLDER "physical_package_id", host->sysfs, cpu))
        socket = 0;
    return (struct pmc_cpu_place){
        .parts = {[PMC_PART_CPU] = cpu,
                  [PMC_PART_CORE] = first_sibling(host, cpu, "thread_siblings_list"),
                  [PMC_PART_DIE] = die == UNKNOWN ? package : die,
                  [PMC_PART_PACKAGE] = package,
                  [PMC_PART_HOST] = 0},
        .socket = socket};
}

/* Indexed by online CPU, and read again only after one has come or gone. NULL without memory. */
static const struct pmc_cpu_place *places_of(struct pmc_catalogue *catalogue)
{
    const struct pmc_host *host = catalogue->host;
    struct pmc_cpus cpus;
    int last = 0;

    if (catalogue->places && catalogue->places_generation == host->generation)
        return catalogue->places;
    pmc_cpus_foreach(cpu, &host->online)
        last = cpu;
    free(catalogue->places);
    catalogue->places = calloc(last + 1, sizeof *catalogue->places);
    catalogue->places_generation = host->generation;
    if (!catalogue->places)
        return NULL;

    pmc_cpus_foreach(cpu, &host->online)
        catalogue->places[cpu] = read_place(host, cpu);
    pmc_pmus_foreach(node, catalogue) {
        if (!node->pmu.hybrid)
            continue;
        pmc_pmu_cpus(catalogue, &node->pmu, &cpus);
        pmc_cpus_foreach(cpu, &cpus)
            catalogue->places[cpu].hybrid_core = &node->pmu;
    }
    return catalogue->places;
}

static struct pmc_cpus online_among(const struct pmc_host *host, const struct pmc_cpus *cpus)
{
    struct pmc_cpus online = host->online;

    if (cpus && pmc_cpus_next(cpus, 0) >= 0)
        pmc_cpus_intersect(&online, cpus);
    return online;
}

/* False if one of the parts is unknown. */
static bool find_parts(const struct pmc_cpu_place *places, enum pmc_part part,
                       const struct pmc_cpus *cpus, struct pmc_cpus *parts)
{
    pmc_cpus_foreach(cpu, cpus) {
        if (places[cpu].parts[part] == UNKNOWN)
            return false;
        pmc_cpus_add(parts, places[cpu].parts[part]);
    }
    return true;
}

/* Adds the other online CPUs of each part that they touch, as far as those are known. */
static void widen(const struct pmc_host *host, const struct pmc_cpu_place *places,
                  enum pmc_part part, struct pmc_cpus *cpus)
{
    struct pmc_cpus parts = {0};

    find_parts(places, part, cpus, &parts);
    pmc_cpus_foreach(cpu, &host->online)
        if (places[cpu].parts[part] != UNKNOWN && pmc_cpus_has(&parts, places[cpu].parts[part]))
            pmc_cpus_add(cpus, cpu);
}

double pmc_topology_count(struct pmc_catalogue *catalogue, enum pmc_part part,
                          const struct pmc_pmu *pmu, const struct pmc_cpus *cpus)
{
    const struct pmc_cpu_place *places = places_of(catalogue);
    struct pmc_cpus wanted = online_among(catalogue->host, cpus), counted = {0}, parts = {0};

    if (!places)
        return NAN;
    if (pmu && pmu->per_package)
        widen(catalogue->host, places, PMC_PART_DIE, &wanted);
    pmc_cpus_foreach(cpu, &wanted)
        if (!pmu || !pmu->hybrid || places[cpu].hybrid_core == pmu)
            pmc_cpus_add(&counted, cpu);
    return find_parts(places, part, &counted, &parts) ? (double)pmc_cpus_count(&parts) : NAN;
}

bool pmc_topology_is_whole(struct pmc_catalogue *catalogue, enum pmc_part part,
                           const struct pmc_cpus *cpus)
{
    const struct pmc_cpu_place *places = places_of(catalogue);
    struct pmc_cpus online = online_among(catalogue->host, cpus);
    size_t count = pmc_cpus_count(&online);

    if (!places)
        return false;
    widen(catalogue->host, places, part, &online);
    return pmc_cpus_count(&online) == count;
}

struct pmc_cpus pmc_topology_socket(struct pmc_catalogue *catalogue, uint64_t socket)
{
    const struct pmc_cpu_place *places = places_of(catalogue);
    struct pmc_cpus cpus = {0};

    pmc_cpus_foreach(cpu, &catalogue->host->online)
        if (places && places[cpu].socket == socket)
            pmc_cpus_add(&cpus, cpu);
    return cpus;
}
