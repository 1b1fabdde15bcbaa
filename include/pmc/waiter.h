/* Those who wait for slow work, while the loop goes on. For the loop's thread alone. */
#pragma once

#include <sys/queue.h>

#include "pmc/util.h"

/* Embedded in its owner, who fills the first two members and zeroes the rest. */
struct pmc_waiter {
    void (*wake)(void *data); /* it may free the waiter, or add it again */
    void *data;
    bool waiting;
    LIST_ENTRY(pmc_waiter) link;
};

/* Embedded in whoever does the work, zeroed. It must be woken before it goes. */
LIST_HEAD(pmc_waiters, pmc_waiter);

/* A waiter is in one list at most, so this first cancels any earlier wait. */
void pmc_waiters_add(struct pmc_waiters *waiters, struct pmc_waiter *waiter);
/* Empties the list, and wakes those that were in it, oldest first. */
void pmc_waiters_wake(struct pmc_waiters *waiters);
void pmc_waiter_cancel(struct pmc_waiter *waiter);
