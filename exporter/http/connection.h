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

/* What the server itself can keep a request waiting for. */
enum pmc_wait {
    PMC_WAITS_FOR_NOTHING,
    PMC_WAITS_FOR_TURN,   /* queue.h */
    PMC_WAITS_FOR_HASHER, /* hasher.h */
    PMC_WAITS_FOR_PACE,   /* pacer.h */
};

struct pmc_connection {
    TAILQ_ENTRY(pmc_connection) link;
    struct pmc_connections *connections;
    int fd;
    struct pmc_peer peer;
    size_t weight; /* the bytes that it holds, plus a fixed figure; 0 once it has been cut off */
    struct pmc_timer deadline;
    bool is_kept; /* it has answered a request, and stayed open */

    struct pmc_web *web; /* the one that its TLS session uses, or NULL */
    enum pmc_certificate certificate;

    struct MHD_Connection *mhd;
    struct pmc_timer *wake;        /* makes libmicrohttpd look at the connection again */
    struct pmc_deferred *deferred; /* set while it is suspended */
    struct pmc_deferred waiting;   /* `deferred` is this one while `waits_for` is set */
    enum pmc_wait waits_for;
    bool was_suspended; /* since the handler was last called */

    /* The request under way. */
    struct pmc_progress {
        char *body;
        size_t received;
        int64_t arrived; /* when the handler was first called for it */
        bool query_too_large, over_rate_limit, wrong_password;
        bool has_turn;  /* it need not queue */
        bool was_paced; /* it has waited for the pacer, which has counted it */
    } request;
};

void pmc_connections_init(struct pmc_connections *connections, struct pmc_loop *loop, size_t limit);

struct pmc_connection *pmc_connection_new(struct pmc_connections *connections, int fd);
void pmc_connection_free(struct pmc_connection *connection);

/* Hangs up. `why` is for the log. */
void pmc_connection_cut_off(struct pmc_connection *connection, const char *why);

static inline bool pmc_connection_is_cut_off(const struct pmc_connection *connection)
{
    return connection->weight == 0;
}

/* Begins a phase that must end within `allowed` and holds `bytes`; the request is forgotten. */
void pmc_connection_enter(struct pmc_connection *connection, int64_t allowed, size_t bytes);
/* Adds to the request's body, or only counts once that is past the limit. */
bool pmc_connection_receive(struct pmc_connection *connection, const char *data, size_t size);

/* Stops serving the connection until it is resumed. The request is kept. */
void pmc_connection_suspend(struct pmc_connection *connection, struct pmc_deferred *deferred);
/* Suspends it, unless it is waiting already, and notes what for. */
void pmc_connection_wait(struct pmc_connection *connection, enum pmc_wait waits_for);
/* Does nothing unless it is suspended. */
void pmc_connection_resume(struct pmc_connection *connection);
