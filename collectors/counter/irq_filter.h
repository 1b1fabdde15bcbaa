/*
 * Splits a group's counts by what the CPU was doing. The boundaries' records cut time into
 * stretches, each in one context, and the filter adds up those that it keeps.
 */
#pragma once

#include "perf_group.h"
#include "set.h"

struct pmc_irq_filter;

/* Borrows both. On failure errno says why. */
struct pmc_irq_filter *pmc_irq_filter_new(const struct pmc_shared_set *set,
                                          const struct pmc_perf_group *group);
void pmc_irq_filter_free(struct pmc_irq_filter *filter);

/* Just before the group is switched on, and just after. */
void pmc_irq_filter_starting(struct pmc_irq_filter *filter);
void pmc_irq_filter_started(const struct pmc_irq_filter *filter);
/*
 * Replaces the values of a sample that was just read with the totals that were kept. Adds the time
 * and the records that were missed to `unseen` and `lost`. Any thread may call.
 */
void pmc_irq_filter_apply(struct pmc_irq_filter *filter, struct pmc_sample *sample,
                          uint64_t *unseen, uint64_t *lost);
