/* Checks passwords against their bcrypt hashes, one at a time, on a thread that lasts as long. */
#pragma once

#include "queue.h"

struct pmc_hasher {
    struct pmc_queue *queue;
    struct pmc_account everyone; /* all checks share one allowance, beside each peer's own */

    /* The check under way, while the queue's `hashing` is set. */
    int verdict_fd;
    struct pmc_watch watch;
    struct pmc_deferred deferred;
    struct pmc_web *web;
    struct pmc_user *user; /* NULL if there is none of that name */
    struct pmc_digest digest;
    int64_t began;
};

/*
 * Suspends the connection, so that its request is handled anew when the password can be recalled
 * or `wrong_password` is set, or when the hasher is free. Leaves the error alone unless it refuses.
 */
void pmc_hasher_check(struct pmc_hasher *hasher, struct pmc_connection *connection,
                      struct pmc_web *web, const char *name, const char *password,
                      struct pmc_error *error);
/* Abandons the check under way, without waiting for its thread. */
void pmc_hasher_stop(struct pmc_hasher *hasher);
