/* The daemon's own process_* families, as the official clients name them. */
#pragma once

#include "pmc/series.h"

/* `started` is on the wall clock. */
void pmc_self_collect(struct pmc_scrape *scrape, int64_t started);
