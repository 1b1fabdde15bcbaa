/*
 * What the sources that keep one value in each sysfs file have in common.
 * A listing holds paths under their device, each terminated, and an address is an offset into it.
 */
#pragma once

#include <limits.h>

#include "collectors/nic/device/device_list.h"

/* Each entry of the source's folder is a device, with its inode as its id. */
int pmc_sysfs_discover(struct pmc_device_list *list);
/* sysfs announces no new counter and no change of a port, so any device may have changed. */
bool pmc_sysfs_may_have_changed(const struct pmc_device_list *list);
const char *pmc_sysfs_driver(const struct pmc_device_list *list, const char *name,
                             char out[PMC_DRIVER_NAME_SIZE]);
bool pmc_sysfs_has_its_name(const struct pmc_device *device, struct pmc_batch *batch);

/* Appends the files of a folder under the device's. A missing folder has none. */
int pmc_sysfs_list(const struct pmc_device *device, const char *folder, FILE *listing);
/* Calls `add` for each path of the listing in natural order, with a 64-bit register for it. */
int pmc_sysfs_describe(struct pmc_registers *catalogue,
                       int (*add)(struct pmc_registers *, const char *path, struct pmc_mmr mmr));

/* The text of a file under a device's folder, valid to the end of the enclosing block; or "". */
#define PMC_SYSFS_TEXT(device, ...)                                                                \
    pmc_sysfs_text((char[PMC_SYSFS_TEXT_SIZE]){0}, device, __VA_ARGS__)
enum { PMC_SYSFS_TEXT_SIZE = 128 };
const char *pmc_sysfs_text(char out[PMC_SYSFS_TEXT_SIZE], const struct pmc_device *device,
                           const char *format, ...) PMC_PRINTF(3, 4);
/* The driver of the device that has this folder, or "". */
const char *pmc_sysfs_driver_at(const char *folder, char out[PMC_DRIVER_NAME_SIZE]);

/* Reads files that hold a decimal number, perhaps signed, perhaps followed by @ and a time. */
int pmc_sysfs_read(const struct pmc_device *device, struct pmc_batch *batch);
