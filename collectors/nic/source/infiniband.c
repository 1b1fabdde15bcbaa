/* InfiniBand, RoCE, Omni-Path and EFA: whatever counters each adapter and port lists in sysfs. */
#include <dirent.h>
#include <errno.h>

#include "sysfs.h"

static const struct pmc_traffic_rule traffic[] = {
    /* Data is counted in words of four bytes, however many lanes the link has. The first four are
       in counters_ext/, where counters/ has only 32 bits. */
    {"port_rcv_data_64", PMC_RECEIVE_BYTES, 4, 1},
    {"port_xmit_data_64", PMC_TRANSMIT_BYTES, 4, 1},
    {"port_rcv_packets_64", PMC_RECEIVE_PACKETS, 1, 1},
    {"port_xmit_packets_64", PMC_TRANSMIT_PACKETS, 1, 1},
    {"port_rcv_data", PMC_RECEIVE_BYTES, 4, 1},
    {"port_xmit_data", PMC_TRANSMIT_BYTES, 4, 1},
    {"port_rcv_packets", PMC_RECEIVE_PACKETS, 1, 1},
    {"port_xmit_packets", PMC_TRANSMIT_PACKETS, 1, 1},
    {"port_rcv_errors", PMC_RECEIVE_ERRORS, 1, 1},
    {"port_xmit_discards", PMC_TRANSMIT_DROPS, 1, 1},
    /* efa and bnxt_re */
    {"rx_bytes", PMC_RECEIVE_BYTES, 1, 1},
    {"tx_bytes", PMC_TRANSMIT_BYTES, 1, 1},
    {"rx_pkts", PMC_RECEIVE_PACKETS, 1, 1},
    {"tx_pkts", PMC_TRANSMIT_PACKETS, 1, 1},
    {"rx_drops", PMC_RECEIVE_DROPS, 1, 1},
    {"rx_roce_discards", PMC_RECEIVE_DROPS, 1, 1},
    {"tx_roce_discards", PMC_TRANSMIT_DROPS, 1, 1},
    {"rx_roce_errors", PMC_RECEIVE_ERRORS, 1, 1},
    {"tx_roce_errors", PMC_TRANSMIT_ERRORS, 1, 1},
    /* ionic */
    {"rx_rdma_[um]cast_bytes", PMC_RECEIVE_BYTES, 1, 2},
    {"tx_rdma_[um]cast_bytes", PMC_TRANSMIT_BYTES, 1, 2},
    {"rx_rdma_[um]cast_pkts", PMC_RECEIVE_PACKETS, 1, 2},
    {"tx_rdma_[um]cast_pkts", PMC_TRANSMIT_PACKETS, 1, 2},
    /* irdma */
    {"ip[46]InOctets", PMC_RECEIVE_BYTES, 1, 2},
    {"ip[46]OutOctets", PMC_TRANSMIT_BYTES, 1, 2},
    {"ip[46]InPkts", PMC_RECEIVE_PACKETS, 1, 2},
    {"ip[46]OutPkts", PMC_TRANSMIT_PACKETS, 1, 2},
    {"ip[46]InDiscards", PMC_RECEIVE_DROPS, 1, 2},
    /* erdma */
    {"rx_bytes_cnt", PMC_RECEIVE_BYTES, 1, 1},
    {"tx_bytes_cnt", PMC_TRANSMIT_BYTES, 1, 1},
    {"rx_packets_cnt", PMC_RECEIVE_PACKETS, 1, 1},
    {"tx_packets_cnt", PMC_TRANSMIT_PACKETS, 1, 1},
    {"rx_@(disable|bps_limit|pps_limit)_drop_cnt", PMC_RECEIVE_DROPS, 1, 3},
    {"tx_@(disable|bps_limit|pps_limit)_drop_cnt", PMC_TRANSMIT_DROPS, 1, 3},
    /* hns */
    {"rx_pkt", PMC_RECEIVE_PACKETS, 1, 1},
    {"tx_pkt", PMC_TRANSMIT_PACKETS, 1, 1},
    {"rx_err_pkt", PMC_RECEIVE_ERRORS, 1, 1},
    {"tx_err_pkt", PMC_TRANSMIT_ERRORS, 1, 1},
    /* cxgb4 */
    {"ip[46]InSegs", PMC_RECEIVE_PACKETS, 1, 2},
    {"ip[46]OutSegs", PMC_TRANSMIT_PACKETS, 1, 2},
    /* rxe */
    {"rcvd_pkts", PMC_RECEIVE_PACKETS, 1, 1},
    {"sent_pkts", PMC_TRANSMIT_PACKETS, 1, 1},
    {0},
};

/* The narrow fields of the PortCounters attribute. The rest have 32 bits or 64, by adapter. */
static const struct {
    const char *name;
    unsigned width;
} narrow[] = {
    {"symbol_error", 16},
    {"link_error_recovery", 8},
    {"link_downed", 8},
    {"port_rcv_errors", 16},
    {"port_rcv_remote_physical_errors", 16},
    {"port_rcv_switch_relay_errors", 16},
    {"port_xmit_discards", 16},
    {"port_xmit_constraint_errors", 8},
    {"port_rcv_constraint_errors", 8},
    {"local_link_integrity_errors", 4},
    {"excessive_buffer_overrun_errors", 4},
    {"VL15_dropped", 16},
};

static int for_each_port(const struct pmc_device *device,
                         int (*visit)(const struct pmc_device *, const char *port, void *data),
                         void *data)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/ports", device->path);
    struct dirent **ports = NULL;
    int count = scandir(path, &ports, NULL, versionsort);
    int number = count < 0 && errno != ENOENT ? errno : 0;
    for (int i = 0; i < count; i++) {
        if (!number && ports[i]->d_name[0] != '.')
            number = visit(device, ports[i]->d_name, data);
        free(ports[i]);
    }
    free(ports);
    return number;
}

static int list_port(const struct pmc_device *device, const char *port, void *listing)
{
    static const char *const folders[] = {"counters", "counters_ext", "hw_counters"};
    int number = 0;
    for (size_t i = 0; i < PMC_COUNT(folders) && !number; i++) {
        char folder[PMC_MMR_NAME_SIZE];
        snprintf(folder, sizeof folder, "ports/%s/%s", port, folders[i]);
        number = pmc_sysfs_list(device, folder, listing);
    }
    return number;
}

static int enumerate(const struct pmc_device *device, PMC_UNUSED struct pmc_batch *batch,
                     FILE *listing)
{
    int number = for_each_port(device, list_port, listing);
    return number ? number : pmc_sysfs_list(device, "hw_counters", listing);
}

/* The word of a state such as "4: ACTIVE". */
static const char *word_of(const char *state)
{
    return state + strspn(state, "0123456789: ");
}

static int read_link(const struct pmc_device *device, const char *port, void *links)
{
    const char *state = word_of(PMC_SYSFS_TEXT(device, "ports/%s/state", port));
    /* Such as "2.5 Gb/sec (1X SDR)". */
    double rate = strtod(PMC_SYSFS_TEXT(device, "ports/%s/rate", port), NULL);
    char driver[PMC_DRIVER_NAME_SIZE];
    const struct pmc_link_facts facts = {
        .port = port,
        .driver = pmc_sysfs_driver_at(device->path, driver),
        .firmware = PMC_SYSFS_TEXT(device, "fw_ver"),
        .state = state,
        .physical_state = word_of(PMC_SYSFS_TEXT(device, "ports/%s/phys_state", port)),
        .link_layer = PMC_SYSFS_TEXT(device, "ports/%s/link_layer", port),
        .up = strncmp(state, "ACTIVE", 6) == 0,
        .speed = rate > 0 && rate < 1e9 ? (uint64_t)(rate * 1000) : 0,
    };
    return pmc_link_add(links, &facts);
}

static int read_links(const struct pmc_device *device, PMC_UNUSED struct pmc_batch *batch,
                      struct pmc_link **links)
{
    return for_each_port(device, read_link, links);
}

static uint64_t ceiling_of(const char *name)
{
    for (size_t i = 0; i < PMC_COUNT(narrow); i++)
        if (strcmp(name, narrow[i].name) == 0)
            return (UINT64_C(1) << narrow[i].width) - 1;
    return UINT32_MAX;
}

static int add(struct pmc_registers *catalogue, const char *path, struct pmc_mmr mmr)
{
    if (strcmp(mmr.name, "lifespan") == 0) /* a setting */
        return 0;

    /* The width stays 64, since an adapter that has wider fields reports them here too. */
    mmr.sticks = !strstr(path, "hw_counters/");
    mmr.may_be_32 = !mmr.sticks && !strstr(mmr.name, "bytes") && !strstr(mmr.name, "Octets");
    if (strstr(path, "/counters/"))
        mmr.ceiling = ceiling_of(mmr.name);

    struct pmc_mmr_place place = {.stat = mmr.name};
    char port[16], name[PMC_MMR_NAME_SIZE];
    if (sscanf(path, "ports/%15[^/]", port) == 1) {
        snprintf(name, sizeof name, "port%s.%s", port, mmr.name);
        mmr.name = name;
        place.port = port;
    }
    return pmc_registers_add(catalogue, mmr, place);
}

static int describe(struct pmc_registers *catalogue)
{
    return pmc_sysfs_describe(catalogue, add);
}

const struct pmc_source pmc_infiniband = {
    .name = "infiniband",
    .folder = "class/infiniband",
    .traffic = traffic,
    .discover = pmc_sysfs_discover,
    .may_have_changed = pmc_sysfs_may_have_changed,
    .driver = pmc_sysfs_driver,
    .has_its_name = pmc_sysfs_has_its_name,
    .enumerate = enumerate,
    .describe = describe,
    .read_links = read_links,
    .read = pmc_sysfs_read,
};
