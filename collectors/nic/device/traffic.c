#include "traffic.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

/* The statistics that match one rule on one port. */
struct pmc_traffic {
    struct pmc_traffic *next;     /* of another family or port */
    struct pmc_traffic *fallback; /* of the same, by a later rule */
    const struct pmc_traffic_rule *rule;
    struct pmc_labels *port; /* NULL for the whole device */
    bool withheld;           /* the device's own, which its ports count too */
    size_t offered, parts;   /* how many the device has, and how many of them pass the filter */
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

static bool is_on(const struct pmc_traffic *sum, const char *port)
{
    return strcmp(sum->port ? sum->port->pairs[1] : "", port ? port : "") == 0;
}

/* The sum for a rule on a port, made if need be. A device's own must be offered first. */
static struct pmc_traffic *sum_for(struct pmc_traffic **list, const struct pmc_traffic_rule *rule,
                                   const char *port)
{
    for (; *list; list = &(*list)->next) {
        if ((*list)->rule->family != rule->family)
            continue;
        if (is_on(*list, port))
            break;
        if (!(*list)->port)
            (*list)->withheld = true;
    }
    while (*list && (*list)->rule < rule)
        list = &(*list)->fallback;
    if (*list && (*list)->rule == rule)
        return *list;

    struct pmc_traffic *sum = calloc(1, sizeof *sum);
    if (!sum)
        return NULL;
    sum->port = port ? pmc_labels_new("port", port) : NULL;
    if (port && !sum->port) {
        free(sum);
        return NULL;
    }
    sum->rule = rule;
    sum->fallback = *list;
    if (sum->fallback) {
        sum->next = sum->fallback->next;
        sum->fallback->next = NULL;
    }
    *list = sum;
    return sum;
}

bool pmc_traffic_offer(struct pmc_traffic **list, const struct pmc_traffic_rule *rules,
                       const char *stat, const char *port, const struct pmc_mmr *mmr)
{
    const struct pmc_traffic_rule *rule = rules;
    while (rule->glob && fnmatch(rule->glob, stat, FNM_EXTMATCH) != 0)
        rule++;
    if (!rule->glob)
        return true;

    struct pmc_traffic *sum = sum_for(list, rule, port);
    if (!sum)
        return false;
    sum->offered++;
    if (mmr && sum->parts < PMC_COUNT(sum->slots))
        sum->slots[sum->parts++] = mmr->slot;
    return true;
}

void pmc_traffic_free(struct pmc_traffic *list)
{
    for (struct pmc_traffic *next; list; list = next) {
        next = list->next;
        pmc_traffic_free(list->fallback);
        pmc_labels_free(list->port);
        free(list);
    }
}

bool pmc_traffic_uses(const struct pmc_traffic *list, uint32_t slot)
{
    for (; list; list = list->next)
        for (const struct pmc_traffic *sum = list; sum; sum = sum->fallback)
            for (size_t i = 0; i < sum->parts; i++)
                if (sum->slots[i] == slot)
                    return true;
    return false;
}

static bool was_refused(const struct pmc_traffic *sum, const struct pmc_mmr_state *states)
{
    for (size_t i = 0; i < sum->parts; i++)
        if (states[sum->slots[i]].retry_at)
            return true;
    return false;
}

/* A fallback is for good, since the total would jump if it gave way again. */
static const struct pmc_traffic *choose(const struct pmc_traffic *sum,
                                        const struct pmc_mmr_state *states)
{
    while (sum->fallback && was_refused(sum, states))
        sum = sum->fallback;
    return sum;
}

bool pmc_traffic_has_bytes(const struct pmc_traffic *list, const struct pmc_mmr_state *states,
                           const char *port)
{
    for (; list; list = list->next) {
        const struct pmc_traffic *sum = choose(list, states);
        enum pmc_traffic_family family = sum->rule->family;
        if ((family == PMC_RECEIVE_BYTES || family == PMC_TRANSMIT_BYTES) &&
            (!sum->port || is_on(sum, port)) && sum->offered == sum->rule->parts)
            return true;
    }
    return false;
}

size_t pmc_traffic_count(const struct pmc_traffic *list)
{
    size_t count = 0;
    for (; list; list = list->next)
        if (!list->withheld && list->parts == list->rule->parts)
            count++;
    return count;
}

void pmc_traffic_collect(const struct pmc_traffic *list, const struct pmc_mmr_state *states,
                         struct pmc_labels *device, struct pmc_scrape *scrape)
{
    for (; list; list = list->next) {
        const struct pmc_traffic *sum = choose(list, states);
        uint64_t total = 0;
        bool whole = !list->withheld && sum->parts == sum->rule->parts;
        for (size_t i = 0; i < sum->parts; i++) {
            const struct pmc_mmr_state *state = &states[sum->slots[i]];
            total += state->total;
            if (!pmc_mmr_has_count(state))
                whole = false;
        }
        if (whole)
            scrape->count(scrape, &families[sum->rule->family], device, sum->port,
                          total * sum->rule->scale);
    }
}
