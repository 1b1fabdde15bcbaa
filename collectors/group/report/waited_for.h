/* Whom a target has waited for: over the last `window` as series, and since a reset in a reading.
 */
#pragma once

#include "collectors/group/core/target.h"

/* Each needs a target that has `neighbours`. */

void pmc_waited_for_collect(struct pmc_target *target, struct pmc_scrape *scrape);
/* Notes where the times stand, over the oldest mark or over them all. */
void pmc_waited_for_mark(struct pmc_target *target, bool all);
void pmc_waited_for_reset(struct pmc_target *target);
json_t *pmc_waited_for_save(const struct pmc_target *target);

/* These two take any target. The first returns a new array. */
json_t *pmc_waited_for_describe(const struct pmc_target *target);
void pmc_waited_for_restore(struct pmc_target *target, json_t *saved);
