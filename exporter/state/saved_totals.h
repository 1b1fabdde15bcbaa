/* Every object's counts across a clean restart, and the mark on those that did not get across. */
#pragma once

#include "snapshot.h"

/* A new object of each entry's key to what it has counted, or NULL. */
json_t *pmc_saved_totals_take(struct pmc_access *access);

/* Whether it has counts, which make it worth having even if its target has gone. */
bool pmc_saved_totals_exist(json_t *totals, const struct pmc_entry *entry);
/* Whether its target was there at the exit. */
bool pmc_saved_totals_was_live(json_t *totals, const struct pmc_entry *entry);
/* The state file's record of an entry that had finished, given its member of the totals. */
json_t *pmc_saved_totals_finished_record(json_t *member);

/* Hands them back, within the same boot and before anything runs. NULL says that they are lost. */
void pmc_saved_totals_restore(json_t *totals, struct pmc_access *access);
