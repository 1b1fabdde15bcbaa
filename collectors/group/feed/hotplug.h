/* Keeps a counter open on just the CPUs that its feed should count on. */
#pragma once

#include "collectors/group/core/target.h"

/* Gives it a row for each of `cpus`. With a `where`, also opens what is missing or dead there. */
void pmc_feed_follow_cpus(const struct pmc_feed *feed, struct pmc_counter *counter,
                          const struct pmc_cpus *cpus, const struct pmc_perf_target *where,
                          struct pmc_uncounted *uncounted);
