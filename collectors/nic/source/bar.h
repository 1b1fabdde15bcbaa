/* Where a device's registers start in a mapping of its file, which starts on a page. */
#pragma once

#include "collectors/nic/device/device.h"

/*
 * For an open device. It is 0 for anything but a PCI BAR or UIO region that starts inside a page.
 */
bool pmc_bar_page_offset(const struct pmc_device *device, size_t *offset, struct pmc_error *error);
