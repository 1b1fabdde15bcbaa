/* A set's discovered devices, as its source keeps them up to date. For the set's owner. */
#pragma once

#include "device_set.h"

struct pmc_device *pmc_device_list_get(const struct pmc_device_set *set, uint64_t id);
/* Adds or renames a device, as far as the filter admits it. Returns 0 or an errno. */
int pmc_device_list_see(struct pmc_device_set *set, uint64_t id, const char *name);
void pmc_device_list_remove(struct pmc_device_set *set, uint64_t id);

/* A full listing goes between these two, and whatever it did not see is removed. */
void pmc_device_list_begin(struct pmc_device_set *set);
void pmc_device_list_end(struct pmc_device_set *set);

/* Gives a device the catalogue for a listing: its own, a sibling's or a new one. 0 or an errno. */
int pmc_device_list_learn(struct pmc_device_set *set, struct pmc_device *device,
                          const char *listing, size_t length);
