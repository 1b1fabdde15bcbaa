/* A listening socket on the event loop. */
#pragma once

#include "pmc/loop.h"

struct pmc_listener {
    /* Set by its owner. `accepted` takes the descriptor. */
    struct pmc_loop *loop;
    void (*accepted)(void *data, int fd);
    void *data;

    int fd;
    const char *path; /* of a Unix socket */
    struct pmc_watch watch;
    struct pmc_timer retry;
    bool failing;
};

/* HOST:PORT, [IPV6]:PORT, or :PORT for every address of both families. */
bool pmc_listener_open_tcp(struct pmc_listener *listener, const char *address,
                           struct pmc_error *error);
/*
 * Open to every local user. Takes over a stale socket, and leaves anything else at the path be.
 * Borrows the path.
 */
bool pmc_listener_open_unix(struct pmc_listener *listener, const char *path,
                            struct pmc_error *error);
/* Also removes a Unix socket. */
void pmc_listener_close(struct pmc_listener *listener);
