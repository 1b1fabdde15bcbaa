/* The attribution's part in a fetch. */
#pragma once

#include "pmc/attribution.h"

/* Whether this fetch is to drain the rows. It may be NULL. If so, the next two follow. */
bool pmc_attribution_begin_fetch(struct pmc_attribution *attribution);
void pmc_attribution_fetch(struct pmc_attribution *attribution, int cpu);
void pmc_attribution_end_fetch(struct pmc_attribution *attribution);
