/*
 * Which reports of ended jobs are kept: each for 30 days, and 64 MiB of them in all. Past that size
 * the user who has the most loses their oldest, so that one user's many jobs push out no one
 * else's.
 */
#pragma once

#include "pmc/loop.h"

/* Embedded in a report, which fills the first three members. */
struct pmc_retained {
    void *data;
    size_t size;
    bool in_memory; /* it could not be written, and then counts eight times */

    struct pmc_retention_user *user; /* NULL unless it is retained */
    size_t cost;
    int64_t expires;
    TAILQ_ENTRY(pmc_retained) link;
};

/* Its owner fills the first two members and zeroes the rest. */
struct pmc_retention {
    struct pmc_loop *loop;
    void (*discard)(void *data); /* must call pmc_retention_remove */

    struct pmc_retention_user *users;
    size_t cost;
    struct pmc_timer review;
};

/* Add a user's oldest first. What is past a limit is discarded in a later turn of the loop. */
bool pmc_retention_add(struct pmc_retention *retention, struct pmc_retained *retained, int64_t uid,
                       int64_t age);
/* For when `in_memory` has changed. */
void pmc_retention_update(struct pmc_retention *retention, struct pmc_retained *retained);
/* Safe on one that is not retained. */
void pmc_retention_remove(struct pmc_retention *retention, struct pmc_retained *retained);
