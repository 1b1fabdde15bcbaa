/* HPE Slingshot: the telemetry files of each Cassini NIC. */
#include <fnmatch.h>

#include "sysfs.h"

/* Packets and drops are kept for each of eight traffic classes. */
static const struct pmc_traffic_rule traffic[] = {
    {"hni_sts_rx_ok_octets", PMC_RECEIVE_BYTES, 1, 1},
    {"hni_sts_tx_ok_octets", PMC_TRANSMIT_BYTES, 1, 1},
    {"hni_pkts_recv_by_tc_[0-7]", PMC_RECEIVE_PACKETS, 1, 8},
    {"hni_pkts_sent_by_tc_[0-7]", PMC_TRANSMIT_PACKETS, 1, 8},
    {"hni_discard_cntr_[0-7]", PMC_RECEIVE_DROPS, 1, 8},
    {0},
};

static int enumerate(const struct pmc_device *device, PMC_UNUSED struct pmc_batch *batch,
                     FILE *listing)
{
    return pmc_sysfs_list(device, "device/telemetry", listing);
}

/* Status and configuration registers hold levels, but for these. */
static bool is_gauge(const char *name)
{
    static const char *const counters[] = {
        "*_octets*", "*_payload_data_*",           "*_cntr",
        "*_ovf_cnt", "lpe_sts_*_match_attempts_*", "lpe_sts_load_stats_*load_*"};
    if (!strstr(name, "_sts_") && !strstr(name, "_cfg_"))
        return false;
    for (size_t i = 0; i < PMC_COUNT(counters); i++)
        if (fnmatch(counters[i], name, 0) == 0)
            return false;
    return true;
}

static int add(struct pmc_registers *catalogue, PMC_UNUSED const char *path, struct pmc_mmr mmr)
{
    if (strcmp(mmr.name, "ALL-in-binary") == 0 || strcmp(mmr.name, "reset_counters") == 0)
        return 0;
    if (is_gauge(mmr.name))
        mmr.kind = PMC_MMR_GAUGE;
    return pmc_registers_add(catalogue, mmr, (struct pmc_mmr_place){.stat = mmr.name});
}

static int describe(struct pmc_registers *catalogue)
{
    return pmc_sysfs_describe(catalogue, add);
}

static int read_links(const struct pmc_device *device, PMC_UNUSED struct pmc_batch *batch,
                      struct pmc_link **links)
{
    const char *link = PMC_SYSFS_TEXT(device, "device/properties/link");
    long speed = strtol(PMC_SYSFS_TEXT(device, "device/properties/speed"), NULL, 10);
    bool up = strcmp(link, "1") == 0;
    const char *state = NULL;
    if (up)
        state = "up";
    else if (strcmp(link, "0") == 0)
        state = "down";
    char driver[PMC_DRIVER_NAME_SIZE];
    const struct pmc_link_facts facts = {
        .driver = pmc_sysfs_driver_at(device->path, driver),
        .firmware = PMC_SYSFS_TEXT(device, "device/uc/qspi_blob_version"),
        .state = state,
        .up = up,
        .speed = up && speed > 0 ? speed : 0,
    };
    return pmc_link_add(links, &facts);
}

const struct pmc_source pmc_cxi = {
    .name = "cxi",
    .folder = "class/cxi",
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
