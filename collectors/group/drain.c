#include "drain.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

enum { URGENT_NICE = -20, WAKE_BATCH = 64 };

static void *drain_rings(void *data)
{
    struct pmc_drain *drain = data;
    struct epoll_event events[WAKE_BATCH];

    pthread_setname_np(pthread_self(), "pmc-drain");
    /* Where that is allowed: a ring fills fastest just when the machine is busy. */
    setpriority(PRIO_PROCESS, gettid(), URGENT_NICE);

    for (bool wanted = true; wanted;) {
        struct pmc_ring *ring;

        epoll_wait(drain->epoll, events, WAKE_BATCH, -1);
        pthread_mutex_lock(&drain->lock);
        LIST_FOREACH(ring, &drain->rings, link)
            ring->empty(ring->data);
        wanted = !LIST_EMPTY(&drain->rings);
        pthread_mutex_unlock(&drain->lock);
    }
    return NULL;
}

/* Edge-triggered, since the ring of a CPU that has gone may stay hung up. */
static bool wake_on(const struct pmc_drain *drain, int fd)
{
    struct epoll_event event = {.events = EPOLLIN | EPOLLET};
    return epoll_ctl(drain->epoll, EPOLL_CTL_ADD, fd, &event) == 0;
}

static void close_descriptors(const struct pmc_drain *drain)
{
    if (drain->epoll >= 0)
        close(drain->epoll);
    if (drain->quit >= 0)
        close(drain->quit);
}

static bool start(struct pmc_drain *drain, int first)
{
    drain->epoll = epoll_create1(EPOLL_CLOEXEC);
    drain->quit = eventfd(0, EFD_CLOEXEC);
    if (drain->epoll >= 0 && drain->quit >= 0 && wake_on(drain, drain->quit) &&
        wake_on(drain, first)) {
        errno = pthread_create(&drain->thread, NULL, drain_rings, drain);
        if (!errno)
            return true;
    }
    close_descriptors(drain);
    return false;
}

bool pmc_drain_add(struct pmc_drain *drain, struct pmc_ring *ring)
{
    pthread_mutex_lock(&drain->lock);
    bool added = LIST_EMPTY(&drain->rings) ? start(drain, ring->fd) : wake_on(drain, ring->fd);
    if (added)
        LIST_INSERT_HEAD(&drain->rings, ring, link);
    pthread_mutex_unlock(&drain->lock);
    return added;
}

void pmc_drain_remove(struct pmc_drain *drain, struct pmc_ring *ring)
{
    epoll_ctl(drain->epoll, EPOLL_CTL_DEL, ring->fd, NULL);
    pthread_mutex_lock(&drain->lock);
    LIST_REMOVE(ring, link);
    pthread_mutex_unlock(&drain->lock);

    if (LIST_EMPTY(&drain->rings)) {
        eventfd_write(drain->quit, 1);
        pthread_join(drain->thread, NULL);
        close_descriptors(drain);
    }
}
