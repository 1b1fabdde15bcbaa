#include "traffic.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

struct pmc_traffic {
    struct pmc_traffic *next;
    const struct pmc_traffic_rule *rule;
    struct pmc_labels *port; /* NULL for the whole device */
    bool withheld;           /* it would count another's traffic again */
    size_t parts;
    uint32_t slots[8];
};

static const struct pmc_family families[] = {
    [PMC_RECEIVE_BYTES] = {"pmc_nic_receive_bytes_total", PMC_COUNTER, "Bytes received."},
    [PMC_RECEIVE_PACKETS] = {"pmc_nic_receive_packets_total", PMC_COUNTER, "Packets received."},
    [PMC_RECEIVE_ERRORS] = {"pmc_nic_receive_errors_total", PMC_COUNTER,
                            "Packets received with an error."},
    [PMC_RECEIVE_DROPS] = {"pmc_nic_receive_drops_total", PMC_COUNTER,
                           "Packets dropped on the way in."},
    [PMC_TRANSMIT_BYTES] = {"pmc_nic_transmit_bytes_total", PMC_COUNTER, "Bytes sent."},
    [PMC_TRANSMIT_PACKETS] = {"pmc_nic_transmit_packets_total", PMC_COUNTER, "Packets sent."},
    [PMC_TRANSMIT_ERRORS] = {"pmc_nic_transmit_errors_total", PMC_COUNTER,
                             "Packets not sent because of an error."},
    [PMC_TRANSMIT_DROPS] = {"pmc_nic_transmit_drops_total", PMC_COUNTER,
                            "Packets dropped on the way out."},
};

/* The sum for a rule's family on a port, made if need be. A device's own must be offered first. */
static struct pmc_traffic *sum_for(struct pmc_traffic **list, const struct pmc_traffic_rule *rule,
                                   const char *port)
{
    for (; *list; list = &(*list)->next) {
        struct pmc_traffic *sum = *list;
        if (sum->rule->family != rule->family)
            continue;
        if (strcmp(sum->port ? sum->port->pairs[1] : "", port ? port : "") == 0)
            return sum;
        sum->withheld |= !sum->port;
    }
    struct pmc_traffic *sum = calloc(1, sizeof *sum);
    if (!sum || (port && !(sum->port = pmc_labels_new("port", port)))) {
        free(sum);
        return NULL;
    }
    sum->rule = rule;
    return *list = sum;
}

bool pmc_traffic_offer(struct pmc_traffic **list, const struct pmc_traffic_rule *rules,
                       const char *stat, const char *port, const struct pmc_mmr *mmr)
{
    const struct pmc_traffic_rule *rule = rules;
    while (rule->glob && fnmatch(rule->glob, stat, 0) != 0)
        rule++;
    if (!rule->glob)
        return true;

    struct pmc_traffic *sum = sum_for(list, rule, port);
    if (sum && sum->rule == rule && mmr && sum->parts < PMC_COUNT(sum->slots))
        sum->slots[sum->parts++] = mmr->slot;
    return sum;
}

void pmc_traffic_free(struct pmc_traffic *list)
{
    for (struct pmc_traffic *next; list; list = next) {
        next = list->next;
        pmc_labels_free(list->port);
        free(list);
    }
}

static bool is_exported(const struct pmc_traffic *sum)
{
    return !sum->withheld && sum->parts == sum->rule->parts;
}

bool pmc_traffic_uses(const struct pmc_traffic *list, uint32_t slot)
{
    for (; list; list = list->next)
        for (size_t i = 0; i < list->parts; i++)
            if (list->slots[i] == slot)
                return true;
    return false;
}

size_t pmc_traffic_count(const struct pmc_traffic *list)
{
    size_t count = 0;
    for (; list; list = list->next)
        count += is_exported(list);
    return count;
}

void pmc_traffic_collect(const struct pmc_traffic *list, const struct pmc_mmr_state *states,
                         struct pmc_labels *device, struct pmc_scrape *scrape)
{
    for (const struct pmc_traffic *sum = list; sum; sum = sum->next) {
        uint64_t total = 0;
        bool whole = is_exported(sum);
        for (size_t i = 0; i < sum->parts; i++) {
            const struct pmc_mmr_state *state = &states[sum->slots[i]];
            total += state->total;
            whole = whole && !state->failure && !state->negative;
        }
        if (whole)
            scrape->count(scrape, &families[sum->rule->family], device, sum->port,
                          total * sum->rule->scale);
    }
}
