/* The smallest part of the host for which a metric has a meaning. */
#pragma once

#include "binding.h"

/*
 * Gives the metric a `fault` if the request's CPUs split such a part, or a `series_fault` if only
 * its series do. Fails only for want of memory.
 */
bool pmc_grain_check(const struct pmc_inputs *inputs, struct pmc_bound_metric *bound,
                     struct pmc_error *error);
