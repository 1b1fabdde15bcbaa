/*
 * Requests that wait their turn. When several arrive together, one is served in each turn of the
 * loop, and the peer that was served longest ago goes first. So a scrape waits for the request
 * under way, and not for all that other users have sent.
 */
#pragma once

#include "connection.h"

struct pmc_queue {
    struct pmc_connections *connections;
    struct pmc_timer next; /* set while any may be waiting */
    int64_t turn_began;    /* when libmicrohttpd was last run */
};

void pmc_queue_init(struct pmc_queue *queue, struct pmc_connections *connections);
/* Whether the connection's request may be served now. If not, it is suspended until its turn. */
bool pmc_queue_admit(struct pmc_queue *queue, struct pmc_connection *connection);
/* Has the connection wait for its turn, also if it was waiting for something else. */
void pmc_queue_add(struct pmc_queue *queue, struct pmc_connection *connection);
void pmc_queue_stop(struct pmc_queue *queue);
