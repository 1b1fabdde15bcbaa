#include "pmc/background.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

STAILQ_HEAD(work_queue, pmc_work);

struct pmc_background {
    struct pmc_loop *loop;
    const char *name;
    int wakeup; /* an eventfd, written after each piece */
    struct pmc_watch watch;
    pthread_t thread;
    bool joinable;

    pthread_mutex_t lock; /* covers the rest */
    struct work_queue waiting, finished;
    bool working; /* false once the thread has found nothing left, and is ending */
};

/* The caller holds the lock. */
static struct pmc_work *take_first(struct work_queue *queue)
{
    struct pmc_work *work = STAILQ_FIRST(queue);

    if (work)
        STAILQ_REMOVE_HEAD(queue, link);
    return work;
}

static void *run_waiting(void *data)
{
    struct pmc_background *background = data;
    struct pmc_work *work;

    pthread_setname_np(pthread_self(), background->name);
    pthread_mutex_lock(&background->lock);
    while ((work = take_first(&background->waiting))) {
        pthread_mutex_unlock(&background->lock);
        work->run(work->data);
        pthread_mutex_lock(&background->lock);
        STAILQ_INSERT_TAIL(&background->finished, work, link);
        eventfd_write(background->wakeup, 1);
    }
    background->working = false;
    pthread_mutex_unlock(&background->lock);
    return NULL;
}

static void join(struct pmc_background *background)
{
    if (background->joinable)
        pthread_join(background->thread, NULL);
    background->joinable = false;
}

static void call_done(void *data)
{
    struct pmc_background *background = data;
    struct work_queue finished = STAILQ_HEAD_INITIALIZER(finished);
    struct pmc_work *work;
    eventfd_t count;

    pthread_mutex_lock(&background->lock);
    eventfd_read(background->wakeup, &count);
    STAILQ_CONCAT(&finished, &background->finished);
    bool working = background->working;
    pthread_mutex_unlock(&background->lock);

    if (!working)
        join(background);
    while ((work = take_first(&finished)))
        work->done(work->data);
}

struct pmc_background *pmc_background_new(struct pmc_loop *loop, const char *name,
                                          struct pmc_error *error)
{
    struct pmc_background *background = malloc(sizeof *background);

    if (!background) {
        pmc_fail_memory(error);
        return NULL;
    }
    *background = (struct pmc_background){
        .loop = loop,
        .name = name,
        .wakeup = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
        .watch = {call_done, background},
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .waiting = STAILQ_HEAD_INITIALIZER(background->waiting),
        .finished = STAILQ_HEAD_INITIALIZER(background->finished),
    };
    if (background->wakeup < 0)
        pmc_error_set(error, PMC_INTERNAL, "check the limit on descriptors",
                      "cannot make an eventfd: %m");
    else if (pmc_loop_watch(loop, background->wakeup, &background->watch, error))
        return background;
    pmc_background_free(background);
    return NULL;
}

void pmc_background_free(struct pmc_background *background)
{
    if (!background)
        return;
    pmc_background_finish(background);
    if (background->wakeup >= 0) {
        pmc_loop_unwatch(background->loop, background->wakeup);
        close(background->wakeup);
    }
    free(background);
}

bool pmc_background_add(struct pmc_background *background, struct pmc_work *work)
{
    pthread_mutex_lock(&background->lock);
    if (!background->working) {
        join(background);
        errno = pthread_create(&background->thread, NULL, run_waiting, background);
        background->joinable = errno == 0;
        background->working = errno == 0;
    }
    bool added = background->working;
    if (added)
        STAILQ_INSERT_TAIL(&background->waiting, work, link);
    pthread_mutex_unlock(&background->lock);
    return added;
}

void pmc_background_finish(struct pmc_background *background)
{
    while (background->joinable) {
        join(background);
        call_done(background);
    }
}
