/* Follows the changes that the kernel announces to a source's devices, ahead of the next scrape. */
#pragma once

#include "collectors/nic/device/device_set.h"
#include "repair.h"

struct pmc_changes;

/* Borrows both. */
struct pmc_changes *pmc_changes_new(struct pmc_device_set *set, struct pmc_loop *loop);
void pmc_changes_free(struct pmc_changes *changes);
/* Begins, if it has not and the source has something to watch by now. */
void pmc_changes_follow(struct pmc_changes *changes);
