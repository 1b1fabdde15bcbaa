#include "links.h"

#include <errno.h>
#include <linux/genetlink.h>
#include <linux/rtnetlink.h>
#include <sys/mman.h>

static int take_link(const struct nlmsghdr *message, void *data)
{
    const struct ifinfomsg *link = mnl_nlmsg_get_payload(message);
    /* A bridge reports its ports with the same messages, under its own family. */
    if (link->ifi_family != AF_UNSPEC)
        return 0;
    if (message->nlmsg_type == RTM_DELLINK)
        pmc_device_list_remove(data, link->ifi_index);
    if (message->nlmsg_type != RTM_NEWLINK)
        return 0;
    const struct nlattr *name = pmc_netlink_attribute(message, sizeof *link, IFLA_IFNAME);
    return name ? pmc_device_list_see(data, link->ifi_index, mnl_attr_get_str(name)) : 0;
}

static int dump(struct pmc_links *links, struct pmc_device_list *list)
{
    union pmc_netlink_request request;
    pmc_netlink_begin(&request, RTM_GETLINK, NLM_F_DUMP, sizeof(struct ifinfomsg));
    mnl_attr_put_u32(&request.header, IFLA_EXT_MASK, RTEXT_FILTER_SKIP_STATS);
    pmc_device_list_begin(list);
    int number = pmc_netlink_ask(links->requests, &request, take_link, list);
    if (number && number != EAGAIN)
        return number;
    pmc_device_list_end(list);
    /* A dump that raced with a change may have missed a link, and is made again next time. */
    list->listed = !number;
    /* It may also hold two links that had one name in turn. */
    return pmc_netlink_drain(links->changes, take_link, list);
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

static int take_change(PMC_UNUSED const struct nlmsghdr *message, PMC_UNUSED void *data)
{
    return ESTALE;
}

static int subscribe(struct pmc_links *links)
{
    links->monitor = open_monitor();
    links->changes = pmc_netlink_open(NETLINK_ROUTE);
    return links->changes ? pmc_netlink_subscribe(links->changes, RTNLGRP_LINK) : errno;
}

int pmc_links_discover(struct pmc_device_list *list)
{
    struct pmc_links *links = pmc_links_open(&list->private);
    if (!links)
        return errno;
    int number = links->changes ? 0 : subscribe(links);
    if (links->monitor && pmc_netlink_drain(links->monitor, take_change, NULL) != 0)
        for (struct pmc_device *device = list->devices; device; device = device->hh.next)
            device->enumerated = false;
    if (!number)
        number = pmc_netlink_drain(links->changes, take_link, list);
    if (!number && !list->listed)
        number = ENOBUFS;
    for (int attempt = 0; attempt < 4 && number == ENOBUFS; attempt++)
        number = dump(links, list);
    if (number) {
        pmc_links_free(links);
        list->private = NULL;
        list->listed = false;
    }
    return number;
}

struct pmc_links *pmc_links_open(void **private)
{
    struct pmc_links *links = *private = *private ? *private : calloc(1, sizeof *links);
    if (links && !links->requests)
        links->requests = pmc_netlink_open(NETLINK_ROUTE);
    return links && links->requests ? links : NULL;
}

void pmc_links_free(void *private)
{
    struct pmc_links *links = private;
    pmc_netlink_close(links->requests);
    pmc_netlink_close(links->changes);
    pmc_netlink_close(links->monitor);
    if (links->buffer)
        munmap(links->buffer, PMC_LINKS_BUFFER_SIZE);
    free(links);
}
