#include "worker.h"

#include <pthread.h>
#include <stdlib.h>

#include "pmc/duration.h"

struct pmc_worker {
    const char *name;
    void *data;
    void (*destroy)(void *data);
    pthread_t thread;
    bool started;

    pthread_mutex_t lock; /* covers what follows */
    pthread_cond_t posted, done;
    void (*task)(void *data); /* set until the task has returned */
    bool leaving;
};

static struct timespec to_timespec(int64_t time)
{
    return (struct timespec){.tv_sec = time / PMC_SECOND, .tv_nsec = time % PMC_SECOND};
}

struct pmc_worker *pmc_worker_new(const char *name, void *data, void (*destroy)(void *data))
{
    struct pmc_worker *worker = malloc(sizeof *worker);
    if (!worker)
        return NULL;
    *worker = (struct pmc_worker){.name = name,
                                  .data = data,
                                  .destroy = destroy,
                                  .lock = PTHREAD_MUTEX_INITIALIZER,
                                  .posted = PTHREAD_COND_INITIALIZER};
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&worker->done, &monotonic);
    pthread_condattr_destroy(&monotonic);
    return worker;
}

static void destroy_worker(struct pmc_worker *worker)
{
    worker->destroy(worker->data);
    free(worker);
}

static void *serve(void *argument)
{
    struct pmc_worker *worker = argument;
    pthread_setname_np(pthread_self(), worker->name);
    for (;;) {
        pthread_mutex_lock(&worker->lock);
        while (!worker->task && !worker->leaving)
            pthread_cond_wait(&worker->posted, &worker->lock);
        void (*task)(void *data) = worker->leaving ? NULL : worker->task;
        pthread_mutex_unlock(&worker->lock);
        if (!task)
            break;

        task(worker->data);
        pthread_mutex_lock(&worker->lock);
        worker->task = NULL;
        pthread_mutex_unlock(&worker->lock);
        pthread_cond_signal(&worker->done);
    }
    destroy_worker(worker);
    return NULL;
}

void pmc_worker_free(struct pmc_worker *worker)
{
    if (!worker->started) {
        destroy_worker(worker);
        return;
    }
    pthread_t thread = worker->thread;
    pthread_mutex_lock(&worker->lock);
    bool stuck = worker->task;
    worker->leaving = true;
    pthread_cond_signal(&worker->posted);
    pthread_mutex_unlock(&worker->lock);

    /* Closing a device can block too. */
    struct timespec limit = to_timespec(pmc_wall_clock() + PMC_SECOND);
    if (stuck || pthread_timedjoin_np(thread, NULL, &limit) != 0)
        pthread_detach(thread);
}

int pmc_worker_post(struct pmc_worker *worker, void (*task)(void *data))
{
    if (!worker->started) {
        int number = pthread_create(&worker->thread, NULL, serve, worker);
        if (number)
            return number;
        worker->started = true;
    }

    /* Signalled outside the lock, or the thread would wake only to wait for it. */
    pthread_mutex_lock(&worker->lock);
    worker->task = task;
    pthread_mutex_unlock(&worker->lock);
    pthread_cond_signal(&worker->posted);
    return 0;
}

bool pmc_worker_wait(struct pmc_worker *worker, int64_t deadline)
{
    struct timespec limit = to_timespec(deadline);
    pthread_mutex_lock(&worker->lock);
    int number = 0;
    while (worker->task && !number)
        number = pthread_cond_timedwait(&worker->done, &worker->lock, &limit);
    bool idle = !worker->task;
    pthread_mutex_unlock(&worker->lock);
    return idle;
}
