/*
 * What the server keeps about its connections: their deadlines, and who gives way when it is full.
 */
#pragma once

#include <sys/queue.h>

#include "peer.h"
#include "pmc/duration.h"
#include "pmc/loop.h"
#include "web.h"

/* libmicrohttpd's own time-out measures silence, which a trickle defeats. These are absolute. */
#define PMC_REQUEST_DEADLINE  (10 * PMC_SECOND)
#define PMC_RESPONSE_DEADLINE (60 * PMC_SECOND)
#define PMC_IDLE_DEADLINE     (5 * PMC_MINUTE)

enum { PMC_BODY_LIMIT = 1 << 20 };

struct MHD_Connection;

/* Starts zeroed. */
struct pmc_connections {
    struct pmc_loop *loop;
    size_t weight, capacity;
    TAILQ_HEAD(, pmc_connection) all; /* longest unserved first */
    struct pmc_accounts accounts;
};

/* A request that will be answered later; see pmc_request_defer. Embedded in its owner. */
struct pmc_deferred {
    struct pmc_connection *connection; /* NULL once the connection or the server has gone */
};

struct pmc_connection {
    TAILQ_ENTRY(pmc_connection) link;
    struct pmc_connections *connections;
    int fd;
    struct pmc_peer peer;
    size_t weight; /* 0 once it has been cut off */
    struct pmc_timer deadline;
    bool is_kept; /* it has answered a request, and stayed open */

    struct pmc_web *web; /* the one that its TLS session uses, or NULL */
    bool certified;

    struct MHD_Connection *mhd;
    struct pmc_timer *wake;        /* makes libmicrohttpd look at the connection again */
    struct pmc_deferred *deferred; /* set while it is suspended */
    struct pmc_deferred queued;    /* `deferred` is this one while it waits its turn */
    bool was_suspended;            /* since the handler was last called */

    /* The request under way. */
    struct pmc_progress {
        char *body;
        size_t received;
        bool query_too_large, over_rate_limit, wrong_password;
        bool has_turn, wants_hasher;
    } request;
};

void pmc_connections_init(struct pmc_connections *connections, struct pmc_loop *loop, size_t limit);

struct pmc_connection *pmc_connection_new(struct pmc_connections *connections, int fd);
void pmc_connection_free(struct pmc_connection *connection);

/* Hangs up. `why` is for the log. */
void pmc_connection_cut_off(struct pmc_connection *connection, const char *why);

/* Begins a phase that must end within `allowed` and holds `bytes`; the request is forgotten. */
void pmc_connection_enter(struct pmc_connection *connection, int64_t allowed, size_t bytes);
/* Adds to the request's body, or only counts once that is past the limit. */
bool pmc_connection_receive(struct pmc_connection *connection, const char *data, size_t size);

/* Stops serving the connection until it is resumed. The request is kept. */
void pmc_connection_suspend(struct pmc_connection *connection, struct pmc_deferred *deferred);
/* Does nothing unless it is suspended. */
void pmc_connection_resume(struct pmc_connection *connection);
