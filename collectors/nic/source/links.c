#include "links.h"

#include <errno.h>
#include <linux/rtnetlink.h>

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

static int dump(struct pmc_links *links, struct pmc_device_set *set)
{
    union pmc_netlink_request request;
    pmc_netlink_begin(&request, RTM_GETLINK, NLM_F_DUMP, sizeof(struct ifinfomsg));
    mnl_attr_put_u32(&request.header, IFLA_EXT_MASK, RTEXT_FILTER_SKIP_STATS);
    pmc_device_list_begin(set);
    int number = pmc_netlink_ask(links->requests, &request, take_link, set);
    if (number && number != EAGAIN)
        return number;
    pmc_device_list_end(set);
    /* A dump that raced with a change may have missed a link, and is made again next time. */
    set->listed = !number;
    /* It may also hold two links that had one name in turn. */
    return pmc_netlink_drain(links->changes, take_link, set);
}

static int subscribe(struct pmc_links *links)
{
    if (!(links->requests = pmc_netlink_open(NETLINK_ROUTE)) ||
        !(links->changes = pmc_netlink_open(NETLINK_ROUTE)))
        return errno;
    return pmc_netlink_subscribe(links->changes, RTNLGRP_LINK);
}

int pmc_links_discover(struct pmc_links *links, struct pmc_device_set *set)
{
    int number = links->changes ? 0 : subscribe(links);
    if (!number)
        number = pmc_netlink_drain(links->changes, take_link, set);
    if (!number && !set->listed)
        number = ENOBUFS;
    for (int attempt = 0; attempt < 4 && number == ENOBUFS; attempt++)
        number = dump(links, set);
    if (number) {
        pmc_links_close(links);
        set->listed = false;
    }
    return number;
}

void pmc_links_close(struct pmc_links *links)
{
    pmc_netlink_close(links->requests);
    pmc_netlink_close(links->changes);
    *links = (struct pmc_links){0};
}
