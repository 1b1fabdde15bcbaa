#include "ring_reader.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

enum { URGENT_NICE = -20, WAKE_BATCH = 64 };

static void *read_rings(void *data)
{
    struct pmc_ring_reader *reader = data;
    struct epoll_event events[WAKE_BATCH];

    pthread_setname_np(pthread_self(), "pmc-drain");
    /* Where that is allowed: a ring fills fastest just when the machine is busy. */
    setpriority(PRIO_PROCESS, gettid(), URGENT_NICE);

    for (bool wanted = true; wanted;) {
        struct pmc_ring *ring;

        epoll_wait(reader->epoll, events, WAKE_BATCH, -1);
        pthread_mutex_lock(&reader->lock);
        LIST_FOREACH(ring, &reader->rings, link)
            ring->empty(ring->data);
        wanted = !LIST_EMPTY(&reader->rings);
        pthread_mutex_unlock(&reader->lock);
    }
    return NULL;
}

/* Edge-triggered, since the ring of a CPU that has gone may stay hung up. */
static bool wake_on(const struct pmc_ring_reader *reader, int fd)
{
    struct epoll_event event = {.events = EPOLLIN | EPOLLET};
    return epoll_ctl(reader->epoll, EPOLL_CTL_ADD, fd, &event) == 0;
}

static void close_descriptors(const struct pmc_ring_reader *reader)
{
    if (reader->epoll >= 0)
        close(reader->epoll);
    if (reader->quit >= 0)
        close(reader->quit);
}

static bool start(struct pmc_ring_reader *reader, int first)
{
    reader->epoll = epoll_create1(EPOLL_CLOEXEC);
    reader->quit = eventfd(0, EFD_CLOEXEC);
    if (reader->epoll >= 0 && reader->quit >= 0 && wake_on(reader, reader->quit) &&
        wake_on(reader, first)) {
        errno = pthread_create(&reader->thread, NULL, read_rings, reader);
        if (!errno)
            return true;
    }
    close_descriptors(reader);
    return false;
}

bool pmc_ring_reader_add(struct pmc_ring_reader *reader, struct pmc_ring *ring)
{
    pthread_mutex_lock(&reader->lock);
    bool added = LIST_EMPTY(&reader->rings) ? start(reader, ring->fd) : wake_on(reader, ring->fd);
    if (added)
        LIST_INSERT_HEAD(&reader->rings, ring, link);
    pthread_mutex_unlock(&reader->lock);
    return added;
}

void pmc_ring_reader_remove(struct pmc_ring_reader *reader, struct pmc_ring *ring)
{
    epoll_ctl(reader->epoll, EPOLL_CTL_DEL, ring->fd, NULL);
    pthread_mutex_lock(&reader->lock);
    LIST_REMOVE(ring, link);
    pthread_mutex_unlock(&reader->lock);

    if (LIST_EMPTY(&reader->rings)) {
        eventfd_write(reader->quit, 1);
        pthread_join(reader->thread, NULL);
        close_descriptors(reader);
    }
}
