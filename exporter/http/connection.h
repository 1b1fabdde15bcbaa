/* What the server keeps about its connections: their deadlines, and who gives way when it is full.
 */
#pragma once

#include "message.h"
#include "pmc/duration.h"
#include "pmc/loop.h"

/* libmicrohttpd's own time-out measures silence, which a trickle defeats. These are absolute. */
#define PMC_REQUEST_DEADLINE  (10 * PMC_SECOND)
#define PMC_RESPONSE_DEADLINE (60 * PMC_SECOND)
#define PMC_IDLE_DEADLINE     (5 * PMC_MINUTE)

struct pmc_pool {
    struct pmc_loop *loop;
    size_t weight, capacity;
    TAILQ_HEAD(, pmc_connection) connections; /* longest unserved first */
    struct pmc_peers peers;
};

struct pmc_connection {
    TAILQ_ENTRY(pmc_connection) link;
    struct pmc_pool *pool;
    int fd;
    struct pmc_peer *peer;
    pid_t pid;
    size_t weight; /* 0 once it has been cut off */
    struct pmc_timer deadline;

    struct pmc_web *web; /* the one that its TLS session uses, or NULL */
    bool certified;

    struct MHD_Connection *mhd;
    struct pmc_timer *wake;        /* makes libmicrohttpd look at the connection again */
    struct pmc_deferred *deferred; /* set while it is suspended */
    bool answers_later;            /* the handler's last call deferred the request */

    char *body; /* of the request under way */
    size_t received;
};

/* The pool starts zeroed. */
void pmc_pool_init(struct pmc_pool *pool, struct pmc_loop *loop, size_t connections);

struct pmc_connection *pmc_connection_new(struct pmc_pool *pool, int fd);
void pmc_connection_free(struct pmc_connection *connection);

/* Hangs up. `why` is for the log. */
void pmc_connection_cut_off(struct pmc_connection *connection, const char *why);

/* Begins a phase that must end within `allowed` and holds `bytes`; any body is let go. */
void pmc_connection_enter(struct pmc_connection *connection, int64_t allowed, size_t bytes);
/* Stops serving the connection until it is resumed. The request's body is kept. */
void pmc_connection_suspend(struct pmc_connection *connection, struct pmc_deferred *deferred);
/* Does nothing unless it is suspended. */
void pmc_connection_resume(struct pmc_connection *connection);
/* Adds to the request's body, or only counts once that is past the limit. */
bool pmc_connection_receive(struct pmc_connection *connection, const char *data, size_t size);
