/* Each driver's own statistics, as `ethtool -S` shows them. A steady read is one ioctl. */
#include <errno.h>
#include <linux/ethtool.h>
#include <linux/genetlink.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "links.h"
#include "stat_names.h"

/*
 * The kernel may write as many names or values as the driver has now, whatever we expected. So it
 * gets room for the most that we take, which costs nothing until touched, and then a guard that
 * turns an overrun into EFAULT. Both are whole pages of any size.
 */
enum { GUARD = 1 << 16, ROOM = PMC_MMR_LIMIT * ETH_GSTRING_LEN + GUARD };

struct ethtool_state {
    struct pmc_links links;
    struct mnl_socket *monitor; /* NULL where the kernel has no ethtool over netlink */
    void *buffer;
};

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

static void finish(void *data)
{
    struct ethtool_state *state = data;
    pmc_links_close(&state->links);
    pmc_netlink_close(state->monitor);
    if (state->buffer != MAP_FAILED)
        munmap(state->buffer, ROOM + GUARD);
    free(state);
}

static struct ethtool_state *new_state(void)
{
    struct ethtool_state *state = calloc(1, sizeof *state);
    if (!state)
        return NULL;
    state->buffer = mmap(NULL, ROOM + GUARD, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (state->buffer == MAP_FAILED || mprotect(state->buffer, ROOM, PROT_READ | PROT_WRITE) != 0) {
        finish(state);
        return NULL;
    }
    madvise(state->buffer, ROOM, MADV_NOHUGEPAGE);
    state->monitor = open_monitor();
    return state;
}

static int take_change(PMC_UNUSED const struct nlmsghdr *message, PMC_UNUSED void *data)
{
    return ESTALE;
}

static int discover(struct pmc_device_set *set)
{
    if (!set->state && !(set->state = new_state()))
        return ENOMEM;
    struct ethtool_state *state = set->state;
    if (state->monitor && pmc_netlink_drain(state->monitor, take_change, NULL) != 0)
        for (size_t i = 0; i < set->count; i++)
            set->devices[i]->enumerated = false;
    return pmc_links_discover(&state->links, set);
}

/* Sends the command that is in the buffer. Any socket will carry it. */
static int command(const struct ethtool_state *state, const struct pmc_device *device)
{
    struct ifreq request = {.ifr_data = state->buffer};
    memcpy(request.ifr_name, device->name, strnlen(device->name, IFNAMSIZ - 1));
    if (ioctl(mnl_socket_get_fd(state->links.requests), SIOCETHTOOL, &request) == 0)
        return 0;
    return errno == EFAULT ? E2BIG : errno;
}

static int enumerate(struct pmc_device_set *set, struct pmc_device *device)
{
    const struct ethtool_state *state = set->state;
    struct ethtool_gstrings *names = state->buffer;
    *names = (struct ethtool_gstrings){.cmd = ETHTOOL_GSTRINGS, .string_set = ETH_SS_STATS};
    int number = command(state, device);
    if (number && number != EOPNOTSUPP)
        return number;
    size_t count = number ? 0 : names->len;
    return pmc_device_list_learn(set, device, (const char *)names->data, count * ETH_GSTRING_LEN);
}

static int read_stats(struct pmc_device_set *set, struct pmc_device *device,
                      const struct pmc_batch *batch)
{
    const struct ethtool_state *state = set->state;
    const struct pmc_registers *catalogue = device->catalogue;
    size_t expected = catalogue->listing_length / ETH_GSTRING_LEN;
    struct ethtool_stats *stats = state->buffer;
    *stats = (struct ethtool_stats){.cmd = ETHTOOL_GSTATS, .n_stats = expected};
    int number = command(state, device);
    if (number || stats->n_stats != expected)
        return number ? number : ESTALE;

    for (size_t i = 0; i < catalogue->count; i++) {
        const struct pmc_mmr *mmr = &catalogue->mmrs[i];
        pmc_mmr_take(batch->nic->states, mmr, stats->data[mmr->address]);
    }
    return 0;
}

const struct pmc_source pmc_ethtool = {
    .name = "ethtool",
    .discover = discover,
    .enumerate = enumerate,
    .describe = pmc_stat_names_describe,
    .read = read_stats,
    .finish = finish,
};
