#include "interfaces.h"

#include <errno.h>
#include <linux/ethtool_netlink.h>
#include <linux/genetlink.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

static void mark_stale(const struct pmc_device_list *list, const struct nlattr *ifindex)
{
    if (!ifindex)
        return;
    struct pmc_device *device = pmc_device_list_get(list, mnl_attr_get_u32(ifindex));
    if (device)
        device->stale = PMC_STALE_ALL;
}

static int take_link(const struct nlmsghdr *message, void *data)
{
    const struct ifinfomsg *link = mnl_nlmsg_get_payload(message);
    /* A bridge reports its ports with the same messages, under its own family. */
    if (link->ifi_family != AF_UNSPEC)
        return 0;
    /* The speed of a bond or a bridge follows its ports, with no notification of its own. */
    mark_stale(data, pmc_netlink_attribute(message, sizeof *link, IFLA_MASTER));
    if (message->nlmsg_type == RTM_DELLINK)
        pmc_device_list_remove(data, link->ifi_index);
    if (message->nlmsg_type != RTM_NEWLINK)
        return 0;
    const struct nlattr *name = pmc_netlink_attribute(message, sizeof *link, IFLA_IFNAME);
    return name ? pmc_device_list_see(data, link->ifi_index, mnl_attr_get_str(name)) : 0;
}

static int dump(struct pmc_interfaces *interfaces, struct pmc_device_list *list)
{
    union pmc_netlink_request request;
    pmc_netlink_begin(&request, RTM_GETLINK, NLM_F_DUMP, sizeof(struct ifinfomsg));
    mnl_attr_put_u32(&request.header, IFLA_EXT_MASK, RTEXT_FILTER_SKIP_STATS);
    pmc_device_list_begin(list);
    int number = pmc_netlink_ask(interfaces->requests, &request, take_link, list);
    if (number && number != EAGAIN)
        return number;
    pmc_device_list_end(list);
    /* A dump that raced with a change may have missed a link, and is made again next time. */
    list->listed = !number;
    /* It may also hold two links that had one name in turn. */
    return pmc_netlink_drain(interfaces->changes, take_link, list);
}

static int take_monitor_group(const struct nlmsghdr *message, void *data)
{
    const struct nlattr *groups =
        pmc_netlink_attribute(message, sizeof(struct genlmsghdr), CTRL_ATTR_MCAST_GROUPS);
    if (!groups)
        return ENOENT;
    const struct nlattr *first = mnl_attr_get_payload(groups); /* "monitor" is the only one */
    const struct nlattr *id =
        pmc_netlink_find(mnl_attr_get_payload(first), mnl_attr_next(first), CTRL_ATTR_MCAST_GRP_ID);
    return id ? pmc_netlink_subscribe(data, mnl_attr_get_u32(id)) : ENOENT;
}

/* Trading queues of one direction for the other changes the names, and not always their count. */
static struct mnl_socket *open_monitor(void)
{
    union pmc_netlink_request request;
    struct genlmsghdr *header = pmc_netlink_begin(&request, GENL_ID_CTRL, 0, sizeof *header);
    *header = (struct genlmsghdr){.cmd = CTRL_CMD_GETFAMILY, .version = 1};
    mnl_attr_put_strz(&request.header, CTRL_ATTR_FAMILY_NAME, "ethtool");

    struct mnl_socket *socket = pmc_netlink_open(NETLINK_GENERIC);
    if (socket && pmc_netlink_ask(socket, &request, take_monitor_group, socket) != 0) {
        pmc_netlink_close(socket);
        return NULL;
    }
    return socket;
}

/* Every notification of ethtool's starts with a header that holds the ifindex. */
static int take_change(const struct nlmsghdr *message, void *list)
{
    const struct nlattr *header =
        pmc_netlink_attribute(message, sizeof(struct genlmsghdr), ETHTOOL_A_CHANNELS_HEADER);
    if (!header)
        return ESTALE;
    const struct nlattr *ifindex = pmc_netlink_find(
        mnl_attr_get_payload(header), mnl_attr_next(header), ETHTOOL_A_HEADER_DEV_INDEX);
    mark_stale(list, ifindex);
    return ifindex ? 0 : ESTALE;
}

static int subscribe(struct pmc_interfaces *interfaces)
{
    struct mnl_socket *socket = pmc_netlink_open(NETLINK_ROUTE);
    if (!socket)
        return errno;
    int number = pmc_netlink_subscribe(socket, RTNLGRP_LINK);
    if (number) {
        pmc_netlink_close(socket);
        return number;
    }
    interfaces->changes = socket;
    interfaces->monitor = open_monitor();
    return 0;
}

/* Returns ENOBUFS if notifications were lost, or the links have yet to be dumped. */
static int take_notifications(struct pmc_interfaces *interfaces, struct pmc_device_list *list)
{
    if (interfaces->monitor && pmc_netlink_drain(interfaces->monitor, take_change, list) != 0)
        for (struct pmc_device *device = list->devices; device; device = device->hh.next)
            device->stale = PMC_STALE_ALL;
    int number = pmc_netlink_drain(interfaces->changes, take_link, list);
    if (!number && !list->listed)
        return ENOBUFS;
    return number;
}

int pmc_interfaces_discover(struct pmc_device_list *list)
{
    struct pmc_interfaces *interfaces = pmc_interfaces_open(&list->private);
    if (!interfaces)
        return errno;
    int number = interfaces->changes ? 0 : subscribe(interfaces);
    if (!number)
        number = take_notifications(interfaces, list);
    for (int attempt = 0; attempt < 4 && number == ENOBUFS; attempt++)
        number = dump(interfaces, list);
    if (number) {
        /* What is left of an answer would pass for the next one. */
        pmc_netlink_close(interfaces->requests);
        interfaces->requests = NULL;
        list->listed = false;
    }
    return number;
}

static int descriptor_of(const struct mnl_socket *socket)
{
    return socket ? mnl_socket_get_fd(socket) : -1;
}

bool pmc_interfaces_may_have_changed(const struct pmc_device_list *list)
{
    if (!list->listed)
        return true;
    const struct pmc_interfaces *interfaces = list->private;
    struct pollfd sockets[] = {{.fd = descriptor_of(interfaces->changes), .events = POLLIN},
                               {.fd = descriptor_of(interfaces->monitor), .events = POLLIN}};
    return poll(sockets, PMC_COUNT(sockets), 0) != 0;
}

int pmc_interfaces_notifications(const struct pmc_device_list *list)
{
    const struct pmc_interfaces *interfaces = list->private;
    return interfaces ? descriptor_of(interfaces->changes) : -1;
}

struct pmc_interfaces *pmc_interfaces_open(void **private)
{
    if (!*private)
        *private = calloc(1, sizeof(struct pmc_interfaces));
    struct pmc_interfaces *interfaces = *private;
    if (!interfaces)
        return NULL;
    if (!interfaces->requests)
        interfaces->requests = pmc_netlink_open(NETLINK_ROUTE);
    return interfaces->requests ? interfaces : NULL;
}

void pmc_interfaces_free(void *private)
{
    struct pmc_interfaces *interfaces = private;
    pmc_netlink_close(interfaces->requests);
    pmc_netlink_close(interfaces->changes);
    pmc_netlink_close(interfaces->monitor);
    if (interfaces->buffer)
        munmap(interfaces->buffer, PMC_INTERFACES_BUFFER_SIZE);
    free(interfaces);
}

/* These requests go by an interface's name, and any socket will carry them. */
static int ask_by_name(const struct pmc_interfaces *interfaces, const char *name,
                       unsigned long number, struct ifreq *request)
{
    memcpy(request->ifr_name, name, strnlen(name, IFNAMSIZ - 1));
    return ioctl(mnl_socket_get_fd(interfaces->requests), number, request) == 0 ? 0 : errno;
}

int pmc_interfaces_ethtool(const struct pmc_interfaces *interfaces, const struct pmc_device *device,
                           void *command)
{
    return ask_by_name(interfaces, device->name, SIOCETHTOOL, &(struct ifreq){.ifr_data = command});
}

const char *pmc_interfaces_driver(const struct pmc_device_list *list, const char *name,
                                  char out[PMC_DRIVER_NAME_SIZE])
{
    struct ethtool_drvinfo info = {.cmd = ETHTOOL_GDRVINFO};
    struct ifreq request = {.ifr_data = (void *)&info};
    if (ask_by_name(list->private, name, SIOCETHTOOL, &request) != 0)
        return "";
    snprintf(out, PMC_DRIVER_NAME_SIZE, "%.*s", (int)sizeof info.driver, info.driver);
    return out;
}

bool pmc_interfaces_has_its_name(const struct pmc_device *device, struct pmc_batch *batch)
{
    const struct pmc_interfaces *interfaces = pmc_interfaces_open(&batch->private);
    struct ifreq request = {0};
    return interfaces && ask_by_name(interfaces, device->name, SIOCGIFINDEX, &request) == 0 &&
           (uint64_t)request.ifr_ifindex == device->id;
}
