/* Packs metrics' events into sets that fit the PMU, each metric's together where they can be. */
#pragma once

#include "binding.h"

/* Fills the plan's `sets` and `event_count`, and each bound metric's `metric.inputs`. */
bool pmc_pack(const struct pmc_metrics_request *request, struct pmc_bound_metric *bound,
              size_t count, struct pmc_metrics *plan, struct pmc_error *error);
