/* One of perf's JSON files, read into entries as its jevents.py reads it. */
#pragma once

#include "pmc/event_tables.h"

struct pmc_vendor_reader {
    struct pmc_vendor_tables *into;
    const struct pmc_vendor_tables *standard; /* what ArchStdEvent refers to, sorted; or NULL */
    const char *core;                         /* the PMU of entries that name none, or NULL */
};

/* Adds the entries of a terminated text. One that is damaged is left out, and the first such is the
 * error. */
bool pmc_vendor_read(const struct pmc_vendor_reader *reader, const char *text, size_t length,
                     struct pmc_error *error);
/* Call it after the last file. Of two entries with one name and one PMU, it keeps one. */
void pmc_vendor_sort(struct pmc_vendor_tables *tables);
void pmc_vendor_clear(struct pmc_vendor_tables *tables);
