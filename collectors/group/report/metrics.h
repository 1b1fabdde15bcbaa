/* A group's metrics: over the last `window` as series, and since the last reset in a reading. */
#pragma once

#include "collectors/group/core/group.h"

/* Notes where the totals stand, over the oldest mark or over them all. */
void pmc_metrics_mark(struct pmc_group *group, bool all);

void pmc_metrics_collect(const struct pmc_group *group, struct pmc_target *target,
                         struct pmc_scrape *scrape);
/* A new array. A NULL target stands for all of many together. */
json_t *pmc_metrics_describe(const struct pmc_group *group, const struct pmc_target *target);
