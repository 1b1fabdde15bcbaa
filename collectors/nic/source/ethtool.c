/* Each driver's own statistics, as `ethtool -S` shows them. A steady read is one ioctl. */
#include <errno.h>
#include <linux/ethtool.h>
#include <sys/mman.h>

#include "interfaces.h"
#include "stat_names.h"

/*
 * The kernel may write as many names or values as the driver has now, whatever we expected. So it
 * gets room for the most that we take, which costs nothing until touched, and then a guard that
 * turns an overrun into EFAULT. Both are whole pages of any size.
 */
enum { GUARD = 1 << 16, ROOM = PMC_INTERFACES_BUFFER_SIZE - GUARD };

/*
 * The kernel copies the values from the start of a page. x86 makes such a copy several times slower
 * if it goes to just past the start of another, so commands sit half-way into theirs.
 */
static void *command_of(const struct pmc_interfaces *interfaces)
{
    return (char *)interfaces->buffer + 2048;
}

static struct pmc_interfaces *prepare(struct pmc_batch *batch)
{
    struct pmc_interfaces *interfaces = pmc_interfaces_open(&batch->private);
    if (!interfaces || interfaces->buffer)
        return interfaces;
    void *buffer = mmap(NULL, ROOM + GUARD, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (buffer == MAP_FAILED)
        return NULL;
    madvise(buffer, ROOM, MADV_NOHUGEPAGE);
    if (mprotect(buffer, ROOM, PROT_READ | PROT_WRITE) == 0)
        interfaces->buffer = buffer;
    else
        munmap(buffer, ROOM + GUARD);
    return interfaces->buffer ? interfaces : NULL;
}

static int send_command(const struct pmc_interfaces *interfaces, const struct pmc_device *device)
{
    int number = pmc_interfaces_ethtool(interfaces, device, command_of(interfaces));
    return number == EFAULT ? E2BIG : number;
}

static int enumerate(const struct pmc_device *device, struct pmc_batch *batch, FILE *listing)
{
    const struct pmc_interfaces *interfaces = prepare(batch);
    if (!interfaces)
        return errno;
    struct ethtool_gstrings *names = command_of(interfaces);
    *names = (struct ethtool_gstrings){.cmd = ETHTOOL_GSTRINGS, .string_set = ETH_SS_STATS};
    int number = send_command(interfaces, device);
    if (!number)
        fwrite(names->data, ETH_GSTRING_LEN, names->len, listing);
    return number == EOPNOTSUPP ? 0 : number;
}

static int read_stats(const struct pmc_device *device, struct pmc_batch *batch)
{
    const struct pmc_interfaces *interfaces = prepare(batch);
    if (!interfaces)
        return errno;
    const struct pmc_registers *catalogue = device->catalogue;
    size_t expected = catalogue->listing_length / ETH_GSTRING_LEN;
    struct ethtool_stats *stats = command_of(interfaces);
    *stats = (struct ethtool_stats){.cmd = ETHTOOL_GSTATS, .n_stats = expected};
    int number = send_command(interfaces, device);
    if (number)
        return number;
    if (stats->n_stats != expected)
        return ESTALE;

    struct pmc_mmr_state *states = batch->states;
    const struct pmc_mmr *end = catalogue->mmrs + catalogue->count;
    for (const struct pmc_mmr *mmr = catalogue->mmrs; mmr < end; mmr++)
        pmc_mmr_take(states, mmr, stats->data[mmr->address]);
    return 0;
}

const struct pmc_source pmc_ethtool = {
    .name = "ethtool",
    .discover = pmc_interfaces_discover,
    .may_have_changed = pmc_interfaces_may_have_changed,
    .notifications = pmc_interfaces_notifications,
    .driver = pmc_interfaces_driver,
    .has_its_name = pmc_interfaces_has_its_name,
    .enumerate = enumerate,
    .describe = pmc_stat_names_describe,
    .read = read_stats,
    .free_private = pmc_interfaces_free,
};
