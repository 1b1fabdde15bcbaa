#include "ring_thread.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

enum { URGENT_NICE = -20, WAKE_BATCH = 64 };

static void *read_rings(void *data)
{
    struct pmc_ring_thread *drainer = data;
    struct epoll_event events[WAKE_BATCH];

    pthread_setname_np(pthread_self(), "pmc-drain");
    /* Where that is allowed: a ring fills fastest just when the machine is busy. */
    setpriority(PRIO_PROCESS, 0, URGENT_NICE);

    for (bool wanted = true; wanted;) {
        struct pmc_ring *ring;

        epoll_wait(drainer->epoll, events, WAKE_BATCH, -1);
        pthread_mutex_lock(&drainer->lock);
        LIST_FOREACH(ring, &drainer->rings, link)
            ring->empty(ring->data);
        wanted = !LIST_EMPTY(&drainer->rings);
        pthread_mutex_unlock(&drainer->lock);
    }
    return NULL;
}

/* Edge-triggered, since the ring of a CPU that has gone may stay hung up. */
static bool wake_on(const struct pmc_ring_thread *drainer, int fd)
{
    struct epoll_event event = {.events = EPOLLIN | EPOLLET};
    return epoll_ctl(drainer->epoll, EPOLL_CTL_ADD, fd, &event) == 0;
}

static void close_descriptors(const struct pmc_ring_thread *drainer)
{
    if (drainer->epoll >= 0)
        close(drainer->epoll);
    if (drainer->quit >= 0)
        close(drainer->quit);
}

static bool start(struct pmc_ring_thread *drainer, int first)
{
    drainer->epoll = epoll_create1(EPOLL_CLOEXEC);
    drainer->quit = eventfd(0, EFD_CLOEXEC);
    if (drainer->epoll >= 0 && drainer->quit >= 0 && wake_on(drainer, drainer->quit) &&
        wake_on(drainer, first)) {
        errno = pthread_create(&drainer->thread, NULL, read_rings, drainer);
        if (!errno)
            return true;
    }
    close_descriptors(drainer);
    return false;
}

bool pmc_ring_thread_add(struct pmc_ring_thread *drainer, struct pmc_ring *ring)
{
    pthread_mutex_lock(&drainer->lock);
    bool added =
        LIST_EMPTY(&drainer->rings) ? start(drainer, ring->fd) : wake_on(drainer, ring->fd);
    if (added)
        LIST_INSERT_HEAD(&drainer->rings, ring, link);
    pthread_mutex_unlock(&drainer->lock);
    return added;
}

void pmc_ring_thread_remove(struct pmc_ring_thread *drainer, struct pmc_ring *ring)
{
    epoll_ctl(drainer->epoll, EPOLL_CTL_DEL, ring->fd, NULL);
    pthread_mutex_lock(&drainer->lock);
    LIST_REMOVE(ring, link);
    pthread_mutex_unlock(&drainer->lock);

    if (LIST_EMPTY(&drainer->rings)) {
        eventfd_write(drainer->quit, 1);
        pthread_join(drainer->thread, NULL);
        close_descriptors(drainer);
    }
}
