/*
 * The network interfaces, for the sources that are built on them.
 * They are dumped once, and then follow the kernel's notifications.
 */
#pragma once

#include "collectors/nic/device/device_list.h"
#include "netlink.h"

/* What such a source keeps as the `private` of its list and of each batch. */
struct pmc_interfaces {
    struct mnl_socket *requests;
    struct mnl_socket *changes, *monitor; /* a list's; the second is ethtool's, if it has one */
    void *buffer;                         /* of PMC_INTERFACES_BUFFER_SIZE, mapped; or NULL */
};

enum { PMC_INTERFACES_BUFFER_SIZE = PMC_MMR_LIMIT * 32 + (2 << 16) };

/* Those in `private`, made if need be, with `requests` open. NULL, with errno, on failure. */
struct pmc_interfaces *pmc_interfaces_open(void **private);
void pmc_interfaces_free(void *private);
/* Sends one of ethtool's commands, which the kernel overwrites. Returns 0 or an errno. */
int pmc_interfaces_ethtool(const struct pmc_interfaces *interfaces, const struct pmc_device *device,
                           void *command);
/* Brings a list up to date, with each ifindex as an id. Returns 0 or an errno. */
int pmc_interfaces_discover(struct pmc_device_list *list);
bool pmc_interfaces_may_have_changed(const struct pmc_device_list *list);
int pmc_interfaces_notifications(const struct pmc_device_list *list);
const char *pmc_interfaces_driver(const struct pmc_device_list *list, const char *name,
                                  char out[PMC_DRIVER_NAME_SIZE]);
bool pmc_interfaces_has_its_name(const struct pmc_device *device, struct pmc_batch *batch);
