/*
 * The thread that empties perf rings as they fill, since the loop's thread may be busy for longer
 * than a ring lasts. It exists only while there is a ring, and sleeps between wake-ups.
 */
#pragma once

#include <pthread.h>
#include <sys/queue.h>

#include "pmc/util.h"

struct pmc_ring {
    int fd;
    void (*empty)(void *data); /* called with the thread's lock held */
    void *data;
    LIST_ENTRY(pmc_ring) link;
};

/* Starts zeroed but for the lock, which covers the list and whatever `empty` touches. */
struct pmc_ring_thread {
    pthread_mutex_t lock;
    LIST_HEAD(, pmc_ring) rings;
    pthread_t thread;
    int epoll, quit;
};

/* Both are for the loop's thread. On failure errno says why. */
bool pmc_ring_thread_add(struct pmc_ring_thread *drainer, struct pmc_ring *ring);
void pmc_ring_thread_remove(struct pmc_ring_thread *drainer, struct pmc_ring *ring);
