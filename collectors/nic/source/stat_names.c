#include "stat_names.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>

#include "pmc/text.h"

#define QUEUE_HEADING "?x Queue#" /* vmxnet3 has one above each queue's names, which it repeats */

/* The statistics that are no counts, in the drivers of Linux 6.12. */
static const char *const gauges[] = {
    "*ifindex", /* veth */
    "*in_use*",
    "*_available",   /* ena: connections that may still be tracked */
    "*_utilization", /* ena */
    "ena_srd_mode",
    "?x_consumed_desc\\[*",             /* gve: posted, less completed */
    "outbound_pci_stalled_@(rd|wr)",    /* mlx5: percentages of the last second */
    "tc_transmit_queue_tc_*",           /* mlxsw: bytes in the queue */
    "*@(fdir_atr|fdir_sb|lpi)_status*", /* i40e, ice */
    "swapi_status",                     /* fm10k */
    "mac_rules_@(used|avail)",
    "*_@(producer|consumer)_index", /* bna: positions in a ring */
    "?x_ring*_fbd_num",             /* hns: descriptors in a ring */
    "ctx_num_lro_flows_active",     /* qlcnic */
    "rx_fwd_rate",                  /* liquidio */
    "PR*free_swqes",                /* ehea */
    "@(sig_comp_iv|swqe_refill_th)",
    "fw_enabled_*",                                            /* ibmveth */
    "@(tx_boundary|irq|MSI|MSIX|serial_number|link_up|dca_*)", /* myri10ge */
    "*_dma_bw_MBs",
    "-* slice -*",
    "\\[qbman\\] @(*pending*|buffer count)",  /* dpaa2 */
    "@(bpool *|congested *)",                 /* dpaa */
    "[RT]X Counter Rollover Status",          /* lan743x */
    "?x_@(bucket?|frame_max|frame_min)_size", /* icssg: settings */
    "max_tx_qlen",                            /* tc35815 */
    "active_*",                               /* bnxt_re */
    "watermark_*",
    "db_fifo_register",
    QUEUE_HEADING,
};

/*
 * How drivers start a name with a queue's number, and the one spelling that we give them all.
 * # is the number, and ? the r or t of a direction.
 */
static const struct queue_form {
    const char *form, *stem;
    bool like_a_size; /* other drivers spell ranges of packet sizes in the same way */
} queue_forms[] = {
    {"?x_queue_#_", "?x_queue_", false}, /* veth, virtio, igb, ixgbe, ice, netvsc */
    {"?x_queue_# ", "?x_queue_", false}, /* qlcnic */
    {"?x#_", "?x_queue_", false},        /* mlx4, mlx5, virtio, ibmvnic */
    {"?x-#.", "?x_queue_", false},       /* i40e, iavf, sfc */
    {"?x-#-", "?x_queue_", true},        /* liquidio */
    {"?x_#_", "?x_queue_", true},        /* mana, ionic, tsnep */
    {"?x_q#_", "?x_queue_", false},
    {"?x_q-#_", "?x_queue_", false},    /* idpf */
    {"?x_ring#_", "?x_queue_", false},  /* hns */
    {"?xq#: ", "?x_queue_", false},     /* be2net, thunder, octeontx2 */
    {"?xq#_", "?x_queue_", false},      /* hns3, hinic, bna, genet */
    {"?xq_#_", "?x_queue_", false},     /* xgbe, mvpp2, nfp */
    {"Rx ring # ", "rx_queue_", false}, /* enetc */
    {"Tx ring # ", "tx_queue_", false},
    {"rq[#]_", "rx_queue_", false}, /* enic */
    {"wq[#]_", "tx_queue_", false},
    {"queue_#_", "queue_", false},  /* ena */
    {"q#_", "queue_", false},       /* stmmac, macb */
    {"[#]: ", "queue_", false},     /* bnxt, bnx2x */
    {"Queue[#] ", "queue_", false}, /* atlantic */
    {"#: ", "queue_", false},       /* qede */
    {"#_", "queue_cos", true},      /* qede's transmit queues, as 1_0: NAME */
    {"# [XDP]: ", "xdp_queue_", false},
    {"xdp_queue_#_", "xdp_queue_", false},  /* ixgbevf */
    {"txq_qos#: ", "qos_tx_queue_", false}, /* octeontx2 */
    {"qos_tx#_", "qos_tx_queue_", false},   /* mlx5 */
    {"ptp_tx#_", "ptp_tx_queue_", false},
    {"ptp_rq#_", "ptp_rx_queue_", false},
    {"ptp_cq#_", "ptp_completion_queue_", false},
    {"ch#_", "channel_", false},
    {"cq#_", "completion_queue_", false}, /* bna */
    {"rvec_#_", "channel_", false},       /* nfp */
};

enum pmc_mmr_kind pmc_stat_kind(const char *name)
{
    for (size_t i = 0; i < PMC_COUNT(gauges); i++)
        if (fnmatch(gauges[i], name, FNM_EXTMATCH) == 0)
            return PMC_MMR_GAUGE;
    return PMC_MMR_COUNTER;
}

struct stat_name {
    char text[PMC_STAT_NAME_LENGTH + 1];
    char stat[2 * PMC_STAT_NAME_LENGTH];
    char queue[PMC_DECIMAL_SIZE];
};

/* One pass over a listing. */
struct stat_listing {
    struct pmc_name *totals, *seen; /* how often each name comes in all, and has come so far */
    bool has_heading;
    size_t queue; /* of the last heading */
};

/* The name at a position, less the spaces that some drivers pad it with. */
static void unpad(const struct pmc_registers *catalogue, size_t position, struct stat_name *name)
{
    const char *start = catalogue->listing + position * PMC_STAT_NAME_LENGTH;
    const char *end = start + strnlen(start, PMC_STAT_NAME_LENGTH);
    while (start < end && isspace((unsigned char)*start))
        start++;
    while (start < end && isspace((unsigned char)end[-1]))
        end--;
    if (start == end)
        snprintf(name->text, sizeof name->text, "unnamed");
    else
        snprintf(name->text, sizeof name->text, "%.*s", (int)(end - start), start);
}

/* What follows a form in a name, and where the number is; or NULL. */
static const char *match(const char *form, const char *text, const char **number, int *digits)
{
    for (; *form; form++) {
        if (*form == '#') {
            if (*text == ' ') /* enetc pads it */
                text++;
            *number = text;
            *digits = strspn(text, "0123456789");
            if (*digits == 0 || *digits > 5)
                return NULL;
            text += *digits;
            continue;
        }
        bool is_direction = *text == 'r' || *text == 't';
        bool same = *form == '?' ? is_direction : *text == *form;
        if (!same)
            return NULL;
        text++;
    }
    return text;
}

/* Tells rx_1_dropped from tx_1_col, rx_0_to_63_bytes and, on a NIC with few queues, rx_64_bytes. */
static bool is_queue(const struct stat_listing *listing, const char *text, const char *number,
                     int digits, const char *rest)
{
    if (number == text)
        return isdigit((unsigned char)rest[0]) && rest[1] == ':';
    if (fnmatch("@([0-9]|to[-_]|col)*", rest, FNM_EXTMATCH) == 0)
        return false;
    char first[PMC_STAT_NAME_LENGTH + 2];
    snprintf(first, sizeof first, "%.*s0%s", (int)(number - text), text, number + digits);
    return strtol(number, NULL, 10) < 64 || pmc_names_find(listing->totals, first);
}

static bool split_start(const struct stat_listing *listing, struct stat_name *name)
{
    for (size_t i = 0; i < PMC_COUNT(queue_forms); i++) {
        const struct queue_form *form = &queue_forms[i];
        const char *number = NULL;
        int digits = 0;
        const char *rest = match(form->form, name->text, &number, &digits);
        if (!rest || !number)
            continue;
        if (form->like_a_size && !is_queue(listing, name->text, number, digits, rest))
            continue;
        snprintf(name->queue, sizeof name->queue, "%.*s", digits, number);
        snprintf(name->stat, sizeof name->stat, "%s%s", form->stem, rest);
        if (name->stat[0] == '?')
            name->stat[0] = name->text[0];
        return true;
    }
    return false;
}

/* gve and funeth end a name in [1], and octeon_ep in [Q-1]. */
static bool split_end(struct stat_name *name)
{
    const char *text = name->text, *bracket = strchrnul(text, '['), *number = NULL;
    int digits = 0;
    const char *rest = match(strchr(bracket, 'Q') ? "[Q-#]" : "[#]", bracket, &number, &digits);
    if (!rest || *rest || !number)
        return false;
    int direction = fnmatch("[rt]x_*", text, 0) == 0 ? 3 : 0;
    snprintf(name->queue, sizeof name->queue, "%.*s", digits, number);
    snprintf(name->stat, sizeof name->stat, "%.*squeue_%.*s", direction, text,
             (int)(bracket - text) - direction, text + direction);
    return true;
}

static int add(struct pmc_registers *catalogue, size_t position, struct stat_listing *listing)
{
    struct stat_name name;
    unpad(catalogue, position, &name);
    struct pmc_name *seen = pmc_names_add(&listing->seen, name.text, 0);
    if (!seen)
        return ENOMEM;
    size_t repeat = seen->number++;
    if (fnmatch(QUEUE_HEADING, name.text, 0) == 0) {
        listing->has_heading = true;
        listing->queue = repeat;
    }

    char numbered[sizeof name.text + PMC_DECIMAL_SIZE];
    struct pmc_mmr mmr = {
        .name = name.text, .address = position, .kind = pmc_stat_kind(name.text), .width = 64};
    struct pmc_mmr_place place = {.stat = name.text};
    if (split_start(listing, &name) || split_end(&name)) {
        place = (struct pmc_mmr_place){.stat = name.stat, .queue = name.queue};
    } else if (pmc_names_find(listing->totals, name.text)->number > 1) {
        place.queue = pmc_decimal(name.queue, listing->has_heading ? listing->queue : repeat);
        snprintf(numbered, sizeof numbered, "%s@%zu", name.text, repeat);
        mmr.name = numbered;
    }
    return pmc_registers_add(catalogue, mmr, place);
}

int pmc_stat_names_describe(struct pmc_registers *catalogue)
{
    size_t count = catalogue->listing_length / PMC_STAT_NAME_LENGTH;
    struct stat_listing listing = {0};
    int number = 0;
    for (size_t i = 0; i < count && !number; i++) {
        struct stat_name name;
        unpad(catalogue, i, &name);
        struct pmc_name *total = pmc_names_add(&listing.totals, name.text, 0);
        if (total)
            total->number++;
        else
            number = ENOMEM;
    }
    for (size_t i = 0; i < count && !number; i++)
        number = add(catalogue, i, &listing);
    pmc_names_clear(&listing.totals);
    pmc_names_clear(&listing.seen);
    return number;
}
