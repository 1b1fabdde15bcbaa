/*
 * Closes perf groups on another thread. To close an inherited event, the kernel removes its copy
 * from every task and waits for any that is forking, which a job can stretch to milliseconds each.
 */
#pragma once

#include <pthread.h>

#include "perf_group.h"

/* Starts zeroed but for the lock. */
struct pmc_closer {
    pthread_mutex_t lock; /* covers the next three */
    struct pmc_handle *waiting;
    size_t room; /* for more descriptors */
    bool busy;   /* the thread has yet to find that nothing is left to close */
    bool joinable;
    pthread_t thread;
};

/* Takes the group, unless there is no room or no thread for it. */
bool pmc_closer_take(struct pmc_closer *closer, struct pmc_perf_group *group);
/* Waits until all that it has taken is closed. */
void pmc_closer_join(struct pmc_closer *closer);
