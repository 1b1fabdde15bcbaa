/*
 * Splits one counter's counts by what its CPU was doing. The markers' records cut time into
 * stretches, each in one context, and the sieve adds up those that the filters keep.
 */
#pragma once

#include "markers.h"

struct pmc_sieve;

/* Borrows the markers and their `fds`, which follow `events` members. On failure errno says why. */
struct pmc_sieve *pmc_sieve_new(const struct pmc_markers *markers, const int *fds, size_t events,
                                int cpu);
void pmc_sieve_free(struct pmc_sieve *sieve);

/* Before the counter starts: forgets what the CPU was doing when it stopped. */
void pmc_sieve_rewind(struct pmc_sieve *sieve);
/* After it has started: has the CPU show whether it is idle. */
void pmc_sieve_prime(const struct pmc_sieve *sieve);

/* Turns the values of a fresh read into the totals kept so far; adds any loss to `delta`. */
void pmc_sieve_sift(struct pmc_sieve *sieve, struct pmc_sample *sample, struct pmc_delta *delta);
