/* From what went wrong in the rows of a PMU's feed to the group's gaps. */
#pragma once

#include "group.h"

/* After a fold that found `problems`. `*shown` is the reason of the feed's own gap, or none. */
void pmc_feed_report(const struct pmc_feed *feed, unsigned problems, enum pmc_error_kind *shown);
