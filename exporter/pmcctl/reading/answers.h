/* What people count a preset's events for, where the daemon has no metric: the IPC, a miss ratio.
 */
#pragma once

#include "fold.h"

/* A new list, like a reading's `metrics`, of all that follows from the totals of pmc_fold. */
json_t *pmc_answers(const json_t *totals);
