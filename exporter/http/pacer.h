/*
 * Paces the scrapes of peers who are not known to be trustworthy. Counters that are read quickly
 * are a side channel, and each reading interrupts every CPU. A scrape past the pace is not refused:
 * it waits, and the peer whose last scrape was longest ago goes first.
 */
#pragma once

#include "connection.h"

struct pmc_pacer {
    struct pmc_connections *connections;
    struct pmc_token_bucket scrapes; /* of all paced peers together */
    struct pmc_timer next;           /* set while any may be waiting */
};

void pmc_pacer_init(struct pmc_pacer *pacer, struct pmc_connections *connections);
/* Whether the connection may have its scrape now. If not, it is suspended until it may. */
bool pmc_pacer_admit(struct pmc_pacer *pacer, struct pmc_connection *connection);
void pmc_pacer_stop(struct pmc_pacer *pacer);
