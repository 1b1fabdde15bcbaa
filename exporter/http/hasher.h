/* Checks passwords against their bcrypt hashes, one at a time and off the loop. */
#pragma once

#include "pmc/background.h"
#include "queue.h"

/* Starts zeroed but for `queue`. */
struct pmc_hasher {
    struct pmc_queue *queue;
    struct pmc_background *background; /* NULL until the first check */
    struct pmc_token_bucket time;      /* that all checks share, beside each peer's own */
    struct pmc_password_check *check;  /* the one under way, or NULL */
    struct pmc_timer rest;             /* set from the end of a check until the next may begin */
};

/*
 * Suspends the connection, so that its request is handled anew when the password can be recalled
 * or `wrong_password` is set, or when the hasher is free. Leaves the error alone unless it refuses.
 */
void pmc_hasher_check(struct pmc_hasher *hasher, struct pmc_connection *connection,
                      struct pmc_web *web, const char *name, const char *password,
                      struct pmc_error *error);
/* For the exit, once the loop has had its last turn. It does not wait for a check under way. */
void pmc_hasher_stop(struct pmc_hasher *hasher);
