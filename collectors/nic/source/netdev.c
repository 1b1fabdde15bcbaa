/* The kernel's own statistics of each network interface, as `ip -s link` shows them. */
#include <errno.h>
#include <linux/rtnetlink.h>
#include <stdlib.h>
#include <string.h>

#include "links.h"

// clang-format off
#define STAT(member) {#member, offsetof(struct rtnl_link_stats64, member)}
static const struct {
    const char *name;
    size_t offset;
} stats[] = {
    STAT(rx_packets),          STAT(tx_packets),        STAT(rx_bytes),
    STAT(tx_bytes),            STAT(rx_errors),         STAT(tx_errors),
    STAT(rx_dropped),          STAT(tx_dropped),        STAT(multicast),
    STAT(collisions),          STAT(rx_length_errors),  STAT(rx_over_errors),
    STAT(rx_crc_errors),       STAT(rx_frame_errors),   STAT(rx_fifo_errors),
    STAT(rx_missed_errors),    STAT(tx_aborted_errors), STAT(tx_carrier_errors),
    STAT(tx_fifo_errors),      STAT(tx_window_errors),  STAT(tx_heartbeat_errors),
    STAT(rx_compressed),       STAT(tx_compressed),     STAT(rx_nohandler),
};
// clang-format on

static const struct pmc_traffic_rule traffic[] = {
    {"rx_bytes", PMC_RECEIVE_BYTES, 1, 1},
    {"rx_packets", PMC_RECEIVE_PACKETS, 1, 1},
    {"rx_errors", PMC_RECEIVE_ERRORS, 1, 1},
    {"rx_dropped", PMC_RECEIVE_DROPS, 1, 1},
    {"tx_bytes", PMC_TRANSMIT_BYTES, 1, 1},
    {"tx_packets", PMC_TRANSMIT_PACKETS, 1, 1},
    {"tx_errors", PMC_TRANSMIT_ERRORS, 1, 1},
    {"tx_dropped", PMC_TRANSMIT_DROPS, 1, 1},
    {0},
};

enum { TRAFFIC_STATS = PMC_COUNT(traffic) - 1 }; /* they come first, and are all a scrape needs */

static int discover(struct pmc_device_set *set)
{
    if (!set->state && !(set->state = calloc(1, sizeof(struct pmc_links))))
        return ENOMEM;
    return pmc_links_discover(set->state, set);
}

static void finish(void *state)
{
    pmc_links_close(state);
    free(state);
}

static int enumerate(struct pmc_device_set *set, struct pmc_device *device)
{
    return pmc_device_list_learn(set, device, "", 0);
}

static int describe(struct pmc_registers *catalogue)
{
    int number = 0;
    for (size_t i = 0; i < PMC_COUNT(stats) && !number; i++) {
        struct pmc_mmr mmr = {.name = stats[i].name, .address = stats[i].offset, .width = 64};
        number = pmc_registers_add(catalogue, mmr, (struct pmc_mmr_place){0});
    }
    return number;
}

struct stats_query {
    struct pmc_device_set *set;
    size_t stats; /* how many of the catalogue's first to take */
};

static int take_stats(const struct nlmsghdr *message, void *data)
{
    const struct stats_query *query = data;
    const struct if_stats_msg *header = mnl_nlmsg_get_payload(message);
    struct pmc_device *device = pmc_device_list_get(query->set, header->ifindex);
    const struct nlattr *link = pmc_netlink_attribute(message, sizeof *header, IFLA_STATS_LINK_64);
    if (!device || !device->catalogue || !link ||
        mnl_attr_get_payload_len(link) < PMC_COUNT(stats) * sizeof(uint64_t))
        return 0;
    struct pmc_nic_state *nic = pmc_device_nic_state(device, 0);
    if (!nic)
        return ENOMEM;

    const char *values = mnl_attr_get_payload(link);
    for (size_t i = 0; i < PMC_MIN(query->stats, device->catalogue->count); i++) {
        const struct pmc_mmr *mmr = &device->catalogue->mmrs[i];
        uint64_t raw;
        memcpy(&raw, values + mmr->address, sizeof raw);
        pmc_mmr_take(nic->states, mmr, raw);
    }
    device->failure = 0;
    return 0;
}

/* Asks for one interface, or with 0 for all. This is several times cheaper than RTM_GETLINK. */
static int ask(struct pmc_device_set *set, uint32_t ifindex, size_t count)
{
    union pmc_netlink_request request;
    struct if_stats_msg *header =
        pmc_netlink_begin(&request, RTM_GETSTATS, ifindex ? 0 : NLM_F_DUMP, sizeof *header);
    header->ifindex = ifindex;
    header->filter_mask = IFLA_STATS_FILTER_BIT(IFLA_STATS_LINK_64);
    const struct pmc_links *links = set->state;
    return pmc_netlink_ask(links->requests, &request, take_stats,
                           &(struct stats_query){set, count});
}

static int read_one(struct pmc_device_set *set, struct pmc_device *device,
                    PMC_UNUSED const struct pmc_batch *batch)
{
    return ask(set, device->id, PMC_COUNT(stats));
}

static int read_all(struct pmc_device_set *set)
{
    for (size_t i = 0; i < set->count; i++)
        if (!set->devices[i]->failure)
            set->devices[i]->failure = ENODEV;
    int number = ask(set, 0, TRAFFIC_STATS);
    if (number && number != EAGAIN)
        return number;
    /* A dump that races with a change can skip an interface that is still there. */
    for (size_t i = 0; i < set->count; i++)
        if (set->devices[i]->failure == ENODEV)
            ask(set, set->devices[i]->id, TRAFFIC_STATS);
    return 0;
}

const struct pmc_source pmc_netdev = {
    .name = "netdev",
    .traffic = traffic,
    .only_traffic = true,
    .discover = discover,
    .enumerate = enumerate,
    .describe = describe,
    .read = read_one,
    .read_all = read_all,
    .finish = finish,
};
