/* The vendors' thresholds, which are conditions on the values of metrics. */
#pragma once

#include "planner.h"

/*
 * Gives the metrics from `first` to `end` the thresholds that this host can evaluate. With
 * `may_add`, the other metrics that one names are planned after those that there are; without, it
 * must need no others.
 */
void pmc_thresholds_plan(struct pmc_planner *planner, size_t first, size_t end, bool may_add);
