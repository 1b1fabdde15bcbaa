/* A second reader of a counter's handles, for the sampler's thread. The loop tells it of each. */
#pragma once

#include "handle.h"

/* Borrows the set. */
struct pmc_samples *pmc_samples_new(const struct pmc_set *set);
/* Once every handle is removed. */
void pmc_samples_free(struct pmc_samples *samples);

/* False without memory. */
bool pmc_samples_add(struct pmc_samples *samples, struct pmc_handle *handle);
/* What was fetched until now goes into the next sample. */
void pmc_samples_remove(struct pmc_samples *samples, const struct pmc_handle *handle);
/* Right after the counter has started or stopped. */
void pmc_samples_run(struct pmc_samples *samples, bool running);
