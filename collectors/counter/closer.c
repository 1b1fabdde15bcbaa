#include "closer.h"

static size_t descriptors(const struct pmc_perf_group *group)
{
    return group->opened + (group->witness >= 0);
}

static void *close_waiting(void *data)
{
    struct pmc_closer *closer = data;

    pthread_setname_np(pthread_self(), "pmc-closer");
    pthread_mutex_lock(&closer->lock);
    while (closer->waiting) {
        struct pmc_perf_group *group = (struct pmc_perf_group *)closer->waiting;
        size_t count = descriptors(group);

        closer->waiting = group->handle.next;
        pthread_mutex_unlock(&closer->lock);
        pmc_perf_group_close(group);
        pthread_mutex_lock(&closer->lock);
        closer->room += count;
    }
    closer->busy = false;
    pthread_mutex_unlock(&closer->lock);
    return NULL;
}

void pmc_closer_join(struct pmc_closer *closer)
{
    if (closer->joinable)
        pthread_join(closer->thread, NULL);
    closer->joinable = false;
}

static bool start(struct pmc_closer *closer)
{
    pmc_closer_join(closer);
    closer->joinable = pthread_create(&closer->thread, NULL, close_waiting, closer) == 0;
    return closer->busy = closer->joinable;
}

bool pmc_closer_take(struct pmc_closer *closer, struct pmc_perf_group *group)
{
    pthread_mutex_lock(&closer->lock);
    bool taken = descriptors(group) <= closer->room && (closer->busy || start(closer));
    if (taken) {
        closer->room -= descriptors(group);
        group->handle.next = closer->waiting;
        closer->waiting = &group->handle;
    }
    pthread_mutex_unlock(&closer->lock);
    return taken;
}
