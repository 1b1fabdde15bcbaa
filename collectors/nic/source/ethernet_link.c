#include "ethernet_link.h"

#include <errno.h>
#include <linux/ethtool.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <net/if_arp.h>

static int take_state(const struct nlmsghdr *message, void *data)
{
    /* RFC 2863's, as the kernel numbers and spells them. */
    static const char *const states[] = {"unknown", "notpresent", "down", "lowerlayerdown",
                                         "testing", "dormant",    "up"};
    struct pmc_link_facts *facts = data;
    const struct ifinfomsg *link = mnl_nlmsg_get_payload(message);
    const struct nlattr *state = pmc_netlink_attribute(message, sizeof *link, IFLA_OPERSTATE);
    unsigned number = state ? mnl_attr_get_u8(state) : 0;
    facts->state = states[number < PMC_COUNT(states) ? number : 0];
    facts->up = link->ifi_flags & IFF_RUNNING;
    if (link->ifi_type == ARPHRD_ETHER)
        facts->link_layer = "Ethernet";
    else if (link->ifi_type == ARPHRD_INFINIBAND)
        facts->link_layer = "InfiniBand";
    return 0;
}

int pmc_ethernet_link_read(const struct pmc_device *device, struct pmc_batch *batch,
                           struct pmc_link **links)
{
    const struct pmc_interfaces *interfaces = pmc_interfaces_open(&batch->private);
    if (!interfaces)
        return errno;
    struct pmc_link_facts facts = {0};
    union pmc_netlink_request request;
    struct ifinfomsg *header = pmc_netlink_begin(&request, RTM_GETLINK, 0, sizeof *header);
    header->ifi_index = device->id;
    mnl_attr_put_u32(&request.header, IFLA_EXT_MASK, RTEXT_FILTER_SKIP_STATS);
    int number = pmc_netlink_ask(interfaces->requests, &request, take_state, &facts);
    if (number)
        return number;

    struct ethtool_drvinfo driver = {.cmd = ETHTOOL_GDRVINFO};
    if (pmc_interfaces_ethtool(interfaces, device, &driver) == 0) {
        driver.driver[sizeof driver.driver - 1] = '\0';
        driver.fw_version[sizeof driver.fw_version - 1] = '\0';
        facts.driver = driver.driver;
        facts.firmware = strcmp(driver.fw_version, "N/A") != 0 ? driver.fw_version : NULL;
    }
    struct ethtool_cmd settings = {.cmd = ETHTOOL_GSET};
    if (facts.up && pmc_interfaces_ethtool(interfaces, device, &settings) == 0 &&
        ethtool_cmd_speed(&settings) != (uint32_t)SPEED_UNKNOWN)
        facts.speed = ethtool_cmd_speed(&settings);
    return pmc_link_add(links, &facts);
}
