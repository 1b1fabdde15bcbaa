#include "faults.h"

/* A dead adapter fails thousands of registers at once, and the first few say all there is. */
enum { FAULT_LIMIT = 256 };

void pmc_faults_note(struct pmc_faults *faults, const char *item, const struct pmc_error *cause)
{
    if (HASH_COUNT(faults->noted) >= FAULT_LIMIT && cause->kind != PMC_LIMIT)
        item = "others";
    if (!pmc_names_find(faults->noted, item) && pmc_names_add(&faults->noted, item, 0))
        pmc_gaps_set(faults->gaps, item, cause);
}

void pmc_faults_end_round(struct pmc_faults *faults)
{
    for (const struct pmc_name *item = faults->open; item; item = item->hh.next)
        if (!pmc_names_find(faults->noted, item->text))
            pmc_gaps_clear(faults->gaps, item->text);
    pmc_names_clear(&faults->open);
    faults->open = faults->noted;
    faults->noted = NULL;
}
