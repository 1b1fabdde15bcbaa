/*
 * Gaps that are found afresh in each round of reads.
 * One that is noted again stays open and is not logged again. Any other closes.
 */
#pragma once

#include "names.h"
#include "pmc/gaps.h"

/* Starts zeroed, but for `gaps`. */
struct pmc_faults {
    struct pmc_gaps *gaps;
    struct pmc_name *open, *noted;
};

void pmc_faults_note(struct pmc_faults *faults, const char *item, const struct pmc_error *cause);
/* Ends the round. A round with nothing noted also frees everything. */
void pmc_faults_end_round(struct pmc_faults *faults);
