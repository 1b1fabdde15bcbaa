/*
 * What is shown over a `window` is the growth since the oldest of a few marks. They come on a timer
 * of their own, so that they do not depend on who scrapes, or how often.
 */
#pragma once

#include "collectors/group/core/group.h"

/* After the group has started or stopped. */
void pmc_marks_follow_run(struct pmc_group *group);
/* After its totals were restored: every window begins now. */
void pmc_marks_restart(struct pmc_group *group);
