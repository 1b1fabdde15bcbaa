/* The state, speed and driver of a network interface, as `ip link` and `ethtool` show them. */
#pragma once

#include "interfaces.h"

int pmc_ethernet_link_read(const struct pmc_device *device, struct pmc_batch *batch,
                           struct pmc_link **links);
