/* The byte, packet, error and drop families, which mean the same on every fabric. */
#pragma once

#include "mmr.h"

enum pmc_traffic_family {
    PMC_RECEIVE_BYTES,
    PMC_RECEIVE_PACKETS,
    PMC_RECEIVE_ERRORS,
    PMC_RECEIVE_DROPS,
    PMC_TRANSMIT_BYTES,
    PMC_TRANSMIT_PACKETS,
    PMC_TRANSMIT_ERRORS,
    PMC_TRANSMIT_DROPS,
};

/*
 * The statistics that match a rule add up to its family. Where several rules of a family match on
 * one port, the first in the table wins, unless the device refuses to give its statistics.
 */
struct pmc_traffic_rule {
    const char *glob; /* extended, as in @(a|b); NULL ends the table */
    enum pmc_traffic_family family;
    unsigned scale;
    unsigned parts; /* how many match; a sum of fewer would seem to have fallen */
};

/* The series that a catalogue's statistics feed: a list, which starts as NULL. */
struct pmc_traffic;

/* Offers a statistic to the rules. `mmr` is NULL if it is filtered out; `port` may be NULL. */
bool pmc_traffic_offer(struct pmc_traffic **list, const struct pmc_traffic_rule *rules,
                       const char *stat, const char *port, const struct pmc_mmr *mmr);
void pmc_traffic_free(struct pmc_traffic *list);

bool pmc_traffic_uses(const struct pmc_traffic *list, uint32_t slot);
/* Whether a port, or with NULL the device, has statistics that we know for a count of bytes. */
bool pmc_traffic_has_bytes(const struct pmc_traffic *list, const struct pmc_mmr_state *states,
                           const char *port);
size_t pmc_traffic_count(const struct pmc_traffic *list);
/* Hands over each sum whose parts were all read. */
void pmc_traffic_collect(const struct pmc_traffic *list, const struct pmc_mmr_state *states,
                         struct pmc_labels *device, struct pmc_scrape *scrape);
