/* A bank's discovered devices, as its source keeps them up to date. For the bank's owner. */
#pragma once

#include "device_set.h"

struct pmc_device *pmc_roster_get(const struct pmc_bank *bank, uint64_t id);
/* Adds or renames a device, as far as the filter admits it. Returns 0 or an errno. */
int pmc_roster_see(struct pmc_bank *bank, uint64_t id, const char *name);
void pmc_roster_remove(struct pmc_bank *bank, uint64_t id);

/* A full listing goes between these two, and whatever it did not see is removed. */
void pmc_roster_begin(struct pmc_bank *bank);
void pmc_roster_end(struct pmc_bank *bank);

/* Gives a device the catalogue for a listing: its own, a sibling's or a new one. 0 or an errno. */
int pmc_roster_learn(struct pmc_bank *bank, struct pmc_device *device, const char *listing,
                     size_t length);
