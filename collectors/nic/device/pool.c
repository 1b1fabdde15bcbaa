#include "pool.h"

#include <errno.h>

#include "pmc/duration.h"

/* A call is not stuck before this age, so a hurried scrape cannot make the next one fail. */
#define GRACE (500 * PMC_MILLISECOND)
/* How long a round waits for one worker before it adds another. */
#define SLOW (100 * PMC_MILLISECOND)

void pmc_device_pool_close(struct pmc_device_pool *pool)
{
    for (size_t i = 0; i < pool->count; i++)
        pmc_worker_free(pool->workers[i].thread);
    pmc_nic_filter_assign(&pool->filter, NULL);
}

struct pmc_device_worker *pmc_device_pool_idle(struct pmc_device_pool *pool)
{
    for (size_t i = 0; i < pool->count; i++)
        if (pmc_worker_wait(pool->workers[i].thread, 0))
            return &pool->workers[i];
    if (pool->count == PMC_WORKER_LIMIT)
        return NULL;

    struct pmc_device_worker *worker = &pool->workers[pool->count];
    if (!(worker->call = calloc(1, sizeof *worker->call)))
        return NULL;
    worker->call->list = pool->list;
    pool->list->references++;
    worker->thread = pmc_worker_new(pool->list->source->name, worker->call, pmc_device_call_free);
    if (!worker->thread) {
        pmc_device_call_free(worker->call);
        return NULL;
    }
    pool->count++;
    return worker;
}

void pmc_device_pool_wait_briefly(struct pmc_device_pool *pool, int64_t until)
{
    for (size_t i = 0; i < pool->count; i++)
        pmc_worker_wait(pool->workers[i].thread, PMC_MIN(until, pool->workers[i].posted + GRACE));
}

bool pmc_device_pool_post(struct pmc_device_pool *pool, struct pmc_device_worker *worker,
                          pmc_device_task *task, struct pmc_device *device, struct pmc_error *error)
{
    struct pmc_device_call *call = worker->call;
    pmc_nic_filter_assign(&call->filter, pool->filter);
    pmc_device_release(call->device);
    call->device = device ? pmc_device_hold(device) : NULL;
    call->task = task;
    call->round = pool->round;
    worker->posted = pmc_now();
    if (device)
        device->turn = PMC_DEVICE_BUSY;
    if (!(errno = pmc_worker_post(worker->thread, pmc_device_call_run)))
        return true;
    if (device)
        device->turn = PMC_DEVICE_IDLE;
    return pmc_fail(error, PMC_LIMIT, "raise the daemon's limit on tasks",
                    "cannot start a thread for %s: %m", pool->list->source->name);
}

static bool post_round(struct pmc_device_pool *pool, struct pmc_device_worker *worker, bool reading,
                       struct pmc_device **queue, size_t count, struct pmc_error *error)
{
    struct pmc_device_call *call = worker->call;
    pmc_device_call_clear_queue(call);
    if (!(call->queue = calloc(count, sizeof *queue)))
        return pmc_fail_memory(error);
    for (; call->queued < count; call->queued++)
        call->queue[call->queued] = pmc_device_hold(queue[call->queued]);
    call->reading = reading;
    return pmc_device_pool_post(pool, worker, pmc_task_round, NULL, error);
}

/*
 * More workers are no help where the kernel serves one device at a time, as for ethtool. So quick
 * devices go first, then slow ones in turns, and last those that take longer than anyone waits.
 */
static int64_t rank(const struct pmc_device *device)
{
    int64_t took = device->took;
    return took < SLOW ? -1 : took < PMC_DEVICE_WAIT ? device->served : INT64_MAX / 2 + took;
}

static int compare_ranks(const void *left, const void *right)
{
    int64_t a = rank(*(struct pmc_device *const *)left),
            b = rank(*(struct pmc_device *const *)right);
    return (a > b) - (a < b);
}

static size_t fill_queue(struct pmc_device_pool *pool, struct pmc_device **queue)
{
    size_t count = 0;
    bool slow = false;
    for (struct pmc_device *device = pool->list->devices; device; device = device->hh.next) {
        if (device->turn == PMC_DEVICE_BUSY || device->round == pool->round)
            continue;
        device->turn = pool->round;
        slow |= device->took >= SLOW;
        queue[count++] = device;
    }
    if (slow)
        qsort(queue, count, sizeof *queue, compare_ranks);
    return count;
}

static bool worth_waiting(struct pmc_device **queue, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (queue[i]->turn != PMC_DEVICE_IDLE && queue[i]->took < PMC_DEVICE_WAIT)
            return true;
    return false;
}

bool pmc_device_pool_round(struct pmc_device_pool *pool, bool reading, int64_t until,
                           struct pmc_error *error)
{
    struct pmc_device **queue = calloc(HASH_COUNT(pool->list->devices) + 1, sizeof *queue);
    if (!queue)
        return pmc_fail_memory(error);
    size_t count = fill_queue(pool, queue);
    int64_t began = pmc_now(), step = PMC_MIN(SLOW, (until - began) / PMC_WORKER_LIMIT);
    bool posted = true;
    for (struct pmc_device_worker *worker;
         posted && count && queue[count - 1]->turn == pool->round && pmc_now() < until &&
         (worker = pmc_device_pool_idle(pool));)
        if ((posted = post_round(pool, worker, reading, queue, count, error)))
            pmc_worker_wait(worker->thread, PMC_MIN(until, worker->posted + step));

    for (size_t i = 0; i < pool->count; i++)
        if (pool->workers[i].posted >= began && worth_waiting(queue, count))
            pmc_worker_wait(pool->workers[i].thread, until);
    for (size_t i = 0; i < count; i++) {
        struct pmc_device *device = queue[i];
        if (device->turn == pool->round) /* no worker has begun it, so it is taken back */
            atomic_compare_exchange_strong(&device->turn, &(uint64_t){pool->round},
                                           PMC_DEVICE_IDLE);
        else if (reading && device->turn == PMC_DEVICE_IDLE)
            device->served = began;
    }
    free(queue);
    return posted;
}
