/* How a set of CPUs lies in the host's cores, dies and packages. For the loop's thread alone. */
#pragma once

#include "pmc/event.h"

/*
 * In how many such parts a PMU counts for these CPUs; NULL or none means all. A PMU with a cpumask
 * counts for the whole die, a hybrid one for its own kind of core, and NULL for just those CPUs.
 * NaN if sysfs does not tell.
 */
double pmc_topology_count(struct pmc_catalogue *catalogue, enum pmc_part part,
                          const struct pmc_pmu *pmu, const struct pmc_cpus *cpus);
/* Whether they include every online CPU of each such part that they touch. */
bool pmc_topology_is_whole(struct pmc_catalogue *catalogue, enum pmc_part part,
                           const struct pmc_cpus *cpus);
/* The online CPUs whose physical_package_id is this one. */
struct pmc_cpus pmc_topology_socket(struct pmc_catalogue *catalogue, uint64_t socket);
