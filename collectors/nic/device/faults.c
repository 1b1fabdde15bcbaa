#include "faults.h"

/* A dead adapter fails thousands of registers at once, and the first few say all there is. */
enum { FAULT_LIMIT = 256 };

void pmc_faults_note(struct pmc_faults *faults, const char *item, const struct pmc_error *cause)
{
    if (!faults->noted)
        faults->noted = json_object();
    if (json_object_size(faults->noted) >= FAULT_LIMIT && cause->kind != PMC_LIMIT)
        item = "others";
    if (!json_object_get(faults->noted, item) &&
        json_object_set_new_nocheck(faults->noted, item, json_true()) == 0)
        pmc_gaps_set(faults->gaps, item, cause);
}

void pmc_faults_end_round(struct pmc_faults *faults)
{
    const char *item;
    json_t *unused;
    json_object_foreach(faults->open, item, unused) {
        if (!json_object_get(faults->noted, item))
            pmc_gaps_clear(faults->gaps, item);
    }
    json_decref(faults->open);
    faults->open = faults->noted;
    faults->noted = NULL;
}
