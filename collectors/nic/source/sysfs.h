/*
 * What the sources that keep one value in each sysfs file have in common. A listing holds the
 * files' paths under their device, each terminated, and an address is an offset into it.
 */
#pragma once

#include <stdio.h>

#include "collectors/nic/device/device_list.h"

/* Each entry of the source's folder is a device. */
int pmc_sysfs_discover(struct pmc_device_set *set);

/* Appends the files of `folder`, a path under the open `device`. A missing folder has none. */
int pmc_sysfs_list(int device, const char *folder, FILE *listing);
/* Learns the catalogue of what `list` finds. */
int pmc_sysfs_enumerate(struct pmc_device_set *set, struct pmc_device *device,
                        int (*list)(int device, FILE *listing));
/* Calls `add` for each path of the listing in natural order, with a 64-bit register for it. */
int pmc_sysfs_describe(struct pmc_registers *catalogue,
                       int (*add)(struct pmc_registers *, const char *path, struct pmc_mmr mmr));

/* Reads files that hold a decimal number, perhaps signed, perhaps followed by @ and a time. */
int pmc_sysfs_read(struct pmc_device_set *set, struct pmc_device *device,
                   const struct pmc_batch *batch);
