/*
 * The network interfaces, for the sources that are built on them. They are dumped once; after
 * that the kernel's notifications pile up in a socket, waking no one, until they are asked for.
 */
#pragma once

#include "collectors/nic/device/device_list.h"
#include "netlink.h"

/* Starts zeroed. */
struct pmc_links {
    struct mnl_socket *requests, *changes;
};

/* Brings a set's devices up to date, with each ifindex as an id. Returns 0 or an errno. */
int pmc_links_discover(struct pmc_links *links, struct pmc_device_set *set);
void pmc_links_close(struct pmc_links *links);
