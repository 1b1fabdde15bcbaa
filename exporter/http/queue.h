/*
 * Requests that wait their turn. When several arrive together, one is served in each turn of the
 * loop, and the peer that has had the least time goes first. So a scrape waits for the request
 * under way, and not for all that other users have sent.
 */
#pragma once

#include "connection.h"

struct pmc_queue {
    struct pmc_connections *connections;
    struct pmc_timer next; /* set while any may be waiting */
    int64_t turn_began;    /* when libmicrohttpd was last run */
    bool hashing;          /* those that want the hasher are passed over */
};

void pmc_queue_init(struct pmc_queue *queue, struct pmc_connections *connections);

/* Whether the connection's request may be served now. If not, it has been added. */
bool pmc_queue_admit(struct pmc_queue *queue, struct pmc_connection *connection);
/* Suspends the connection until its turn. */
void pmc_queue_add(struct pmc_queue *queue, struct pmc_connection *connection);
/* Looks for one to serve, in the loop's next turn. */
void pmc_queue_wake(struct pmc_queue *queue);
