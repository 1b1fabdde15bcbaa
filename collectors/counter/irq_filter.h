/*
 * Splits one counter's counts by what its CPU was doing. The boundaries' records cut time into
 * stretches, each in one context, and the filter adds up those that the filters keep.
 */
#pragma once

#include "boundary_tracepoints.h"

struct pmc_irq_filter;

/* Borrows the boundaries and their `fds`, which follow `events` members. On failure errno says why.
 */
struct pmc_irq_filter *pmc_irq_filter_new(const struct pmc_boundaries *boundaries, const int *fds,
                                          size_t events, int cpu);
void pmc_irq_filter_free(struct pmc_irq_filter *filter);

/* Before the counter starts: forgets what the CPU was doing when it stopped. */
void pmc_irq_filter_rewind(struct pmc_irq_filter *filter);
/* After it has started: has the CPU show whether it is idle. */
void pmc_irq_filter_prime(const struct pmc_irq_filter *filter);

/* Turns the values of a fresh read into the totals kept so far; adds any loss to `delta`. */
void pmc_irq_filter_apply(struct pmc_irq_filter *filter, struct pmc_sample *sample,
                          struct pmc_delta *delta);
