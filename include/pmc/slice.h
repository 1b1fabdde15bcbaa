/* Slices: each period, the time, instructions and cycles of a CPU or of a known piece of work. */
#pragma once

#include "pmc/counter.h"

/* What all slices share, their threads above all: the `module` of each. */
struct pmc_slices;

extern const struct pmc_kind pmc_slice_kind;

/* Borrows all three, and starts no thread yet. Free it after its slices. */
struct pmc_slices *pmc_slices_new(struct pmc_host *host, struct pmc_catalogue *catalogue,
                                  struct pmc_counters *counters, struct pmc_error *error);
void pmc_slices_free(struct pmc_slices *slices);

/*
 * For an open slice, a new object: by CPU, its totals as they were at least 30 s and three runs
 * ago. What they have gained since says how that CPU is doing now. A CPU is absent where they were
 * 0.
 */
json_t *pmc_slice_earlier_totals(const struct pmc_object *object);

/* pmc_tsc_frequency_hertz. */
void pmc_slices_collect(struct pmc_slices *slices, struct pmc_scrape *scrape);
/* Appends which clocks and counters work here to /host's `checks`. */
void pmc_slices_check(struct pmc_slices *slices, json_t *checks);
