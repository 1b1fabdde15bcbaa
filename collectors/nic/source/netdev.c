/* The kernel's own statistics of each network interface, as `ip -s link` shows them. */
#include <errno.h>
#include <linux/rtnetlink.h>

#include "ethernet_link.h"

// clang-format off
#define STAT(member) {#member, offsetof(struct rtnl_link_stats64, member)}
static const struct {
    const char *name;
    size_t offset;
} stats[] = {
    STAT(rx_packets),          STAT(tx_packets),        STAT(rx_bytes),
    STAT(tx_bytes),            STAT(rx_errors),         STAT(tx_errors),
    STAT(rx_dropped),          STAT(tx_dropped),        STAT(rx_missed_errors),
    STAT(multicast),           STAT(collisions),        STAT(rx_length_errors),
    STAT(rx_over_errors),      STAT(rx_crc_errors),     STAT(rx_frame_errors),
    STAT(rx_fifo_errors),      STAT(tx_aborted_errors), STAT(tx_carrier_errors),
    STAT(tx_fifo_errors),      STAT(tx_window_errors),  STAT(tx_heartbeat_errors),
    STAT(rx_compressed),       STAT(tx_compressed),     STAT(rx_nohandler),
};
// clang-format on

static const struct pmc_traffic_rule traffic[] = {
    {"rx_bytes", PMC_RECEIVE_BYTES, 1, 1},
    {"rx_packets", PMC_RECEIVE_PACKETS, 1, 1},
    {"rx_errors", PMC_RECEIVE_ERRORS, 1, 1},
    /* Packets that found the ring full are in the second alone. */
    {"rx_@(dropped|missed_errors)", PMC_RECEIVE_DROPS, 1, 2},
    {"tx_bytes", PMC_TRANSMIT_BYTES, 1, 1},
    {"tx_packets", PMC_TRANSMIT_PACKETS, 1, 1},
    {"tx_errors", PMC_TRANSMIT_ERRORS, 1, 1},
    {"tx_dropped", PMC_TRANSMIT_DROPS, 1, 1},
    {0},
};

enum { TRAFFIC_STATS = 9 }; /* they come first, and are all a scrape needs */

static int describe(struct pmc_registers *catalogue)
{
    int number = 0;
    for (size_t i = 0; i < PMC_COUNT(stats) && !number; i++) {
        struct pmc_mmr mmr = {.name = stats[i].name, .address = stats[i].offset, .width = 64};
        number = pmc_registers_add(catalogue, mmr, (struct pmc_mmr_place){0});
    }
    return number;
}

/* Takes the first `count` statistics of a device's catalogue from an answer. */
static int take(const struct nlmsghdr *message, const struct pmc_device *device, size_t count,
                struct pmc_mmr_state *states)
{
    const struct nlattr *link =
        pmc_netlink_attribute(message, sizeof(struct if_stats_msg), IFLA_STATS_LINK_64);
    if (!link || mnl_attr_get_payload_len(link) < PMC_COUNT(stats) * sizeof(uint64_t))
        return ENODEV;
    const char *values = mnl_attr_get_payload(link);
    for (size_t i = 0; i < PMC_MIN(count, device->catalogue->count); i++) {
        const struct pmc_mmr *mmr = &device->catalogue->mmrs[i];
        uint64_t raw;
        memcpy(&raw, values + mmr->address, sizeof raw);
        pmc_mmr_take(states, mmr, raw);
    }
    return 0;
}

/* Asks for one interface, or with 0 for all. This is several times cheaper than RTM_GETLINK. */
static int ask(const struct pmc_interfaces *interfaces, uint32_t ifindex,
               pmc_netlink_handler *handle, void *data)
{
    union pmc_netlink_request request;
    struct if_stats_msg *header =
        pmc_netlink_begin(&request, RTM_GETSTATS, ifindex ? 0 : NLM_F_DUMP, sizeof *header);
    header->ifindex = ifindex;
    header->filter_mask = IFLA_STATS_FILTER_BIT(IFLA_STATS_LINK_64);
    return pmc_netlink_ask(interfaces->requests, &request, handle, data);
}

struct stats_query {
    const struct pmc_device *device;
    struct pmc_mmr_state *states;
};

static int take_one(const struct nlmsghdr *message, void *data)
{
    const struct stats_query *query = data;
    return take(message, query->device, PMC_COUNT(stats), query->states);
}

static int read_one(const struct pmc_device *device, struct pmc_batch *batch)
{
    const struct pmc_interfaces *interfaces = pmc_interfaces_open(&batch->private);
    if (!interfaces)
        return errno;
    struct stats_query query = {device, batch->states};
    return ask(interfaces, device->id, take_one, &query);
}

struct stats_dump {
    const struct pmc_device_list *list;
    uint64_t round;
    struct pmc_device *next; /* the kernel mostly dumps them in the order of the list */
};

static int take_traffic(const struct nlmsghdr *message, void *data)
{
    struct stats_dump *dump = data;
    const struct if_stats_msg *header = mnl_nlmsg_get_payload(message);
    struct pmc_device *device = dump->next;
    if (!device || device->id != header->ifindex)
        device = pmc_device_list_get(dump->list, header->ifindex);
    if (!device)
        return 0;
    dump->next = device->hh.next;
    if (device->use == PMC_DEVICE_BUSY || device->stale)
        return 0;
    struct pmc_nic_state *nic = pmc_device_nic_state(device, 0);
    if (nic && nic->live != nic->states) /* it is sampled, and so must be read under its lock */
        return 0;
    device->failure = nic ? take(message, device, TRAFFIC_STATS, nic->states) : ENOMEM;
    device->round = dump->round;
    return 0;
}

static int read_all(struct pmc_device_list *list, uint64_t round)
{
    struct stats_dump dump = {list, round, list->devices};
    int number = ask(list->private, 0, take_traffic, &dump);
    /* An interface that a racing change made the dump skip is then read by itself. */
    return number == EAGAIN ? 0 : number;
}

const struct pmc_source pmc_netdev = {
    .name = "netdev",
    .traffic = traffic,
    .only_traffic = true,
    .discover = pmc_interfaces_discover,
    .may_have_changed = pmc_interfaces_may_have_changed,
    .notifications = pmc_interfaces_notifications,
    .driver = pmc_interfaces_driver,
    .has_its_name = pmc_interfaces_has_its_name,
    .describe = describe,
    .read = read_one,
    .read_links = pmc_ethernet_link_read,
    .read_all = read_all,
    .free_private = pmc_interfaces_free,
};
