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

static struct pmc_device_worker *add_worker(struct pmc_device_pool *pool)
{
    struct pmc_device_call *call = calloc(1, sizeof *call);
    if (!call)
        return NULL;
    call->list = pool->list;
    pool->list->references++;
    struct pmc_worker *thread =
        pmc_worker_new(pool->list->source->name, call, pmc_device_call_free);
    if (!thread) {
        pmc_device_call_free(call);
        return NULL;
    }
    struct pmc_device_worker *worker = &pool->workers[pool->count++];
    *worker = (struct pmc_device_worker){.thread = thread, .call = call};
    return worker;
}

struct pmc_device_worker *pmc_device_pool_idle(struct pmc_device_pool *pool)
{
    for (size_t i = 0; i < pool->count; i++) {
        struct pmc_device_worker *worker = &pool->workers[i];
        if (!worker->result_wanted && pmc_worker_wait(worker->thread, 0))
            return worker;
    }
    return pool->count < PMC_WORKER_LIMIT ? add_worker(pool) : NULL;
}

static bool may_hold(const struct pmc_device_worker *worker, const struct pmc_device *device)
{
    return !device || !worker->call->device || worker->call->device == device;
}

bool pmc_device_pool_may_answer(const struct pmc_device_pool *pool, const struct pmc_device *device)
{
    for (size_t i = 0; i < pool->count; i++) {
        const struct pmc_device_worker *worker = &pool->workers[i];
        bool overdue = pmc_now() >= worker->posted + PMC_DEVICE_WAIT;
        if (may_hold(worker, device) && !overdue && !pmc_worker_wait(worker->thread, 0))
            return true;
    }
    return false;
}

void pmc_device_pool_leave_early(struct pmc_device_pool *pool, int64_t since)
{
    for (size_t i = 0; i < pool->count; i++) {
        struct pmc_device_worker *worker = &pool->workers[i];
        if (worker->posted >= since && !pmc_worker_wait(worker->thread, 0))
            worker->left_early = true;
    }
}

bool pmc_device_pool_wait_for_left(struct pmc_device_pool *pool, const struct pmc_device *device,
                                   int64_t until)
{
    bool found = false;
    for (size_t i = 0; i < pool->count; i++) {
        struct pmc_device_worker *worker = &pool->workers[i];
        if (!worker->left_early || !may_hold(worker, device))
            continue;
        pmc_worker_wait(worker->thread, PMC_MIN(until, worker->posted + PMC_DEVICE_WAIT));
        worker->left_early = false;
        found = true;
    }
    return found;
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
    worker->left_early = false;
    if (device)
        device->use = PMC_DEVICE_BUSY;
    errno = pmc_worker_post(worker->thread, pmc_device_call_run);
    if (!errno)
        return true;
    if (device)
        device->use = PMC_DEVICE_IDLE;
    return pmc_fail(error, PMC_LIMIT, "raise the daemon's limit on tasks",
                    "cannot start a thread for %s: %m", pool->list->source->name);
}

static bool post_round(struct pmc_device_pool *pool, struct pmc_device_worker *worker, bool reading,
                       struct pmc_device **queue, size_t count, struct pmc_error *error)
{
    struct pmc_device_call *call = worker->call;
    pmc_device_call_clear_queue(call);
    call->queue = calloc(count, sizeof *queue);
    if (!call->queue)
        return pmc_fail_memory(error);
    for (size_t i = 0; i < count; i++)
        call->queue[i] = pmc_device_hold(queue[i]);
    call->queued = count;
    call->reading = reading;
    return pmc_device_pool_post(pool, worker, pmc_task_round, NULL, error);
}

/*
 * More workers are no help where the kernel serves one device at a time, as for ethtool. So quick
 * devices go first, then slow ones in turns, and last those that take longer than anyone waits.
 */
static int64_t rank(const struct pmc_device *device)
{
    int64_t duration = device->read_duration;
    if (duration < SLOW)
        return -1;
    if (duration < PMC_DEVICE_WAIT)
        return device->last_served;
    return INT64_MAX / 2 + duration;
}

static int compare_ranks(const void *left, const void *right)
{
    int64_t a = rank(*(struct pmc_device *const *)left);
    int64_t b = rank(*(struct pmc_device *const *)right);
    return (a > b) - (a < b);
}

static size_t fill_queue(struct pmc_device_pool *pool, struct pmc_device **queue)
{
    size_t count = 0;
    bool slow = false;
    for (struct pmc_device *device = pool->list->devices; device; device = device->hh.next) {
        if (device->use == PMC_DEVICE_BUSY || device->round == pool->round)
            continue;
        atomic_store_explicit(&device->use, pool->round, memory_order_release);
        if (device->read_duration >= SLOW)
            slow = true;
        queue[count++] = device;
    }
    if (slow)
        qsort(queue, count, sizeof *queue, compare_ranks);
    return count;
}

static bool worth_waiting(struct pmc_device **queue, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (queue[i]->use != PMC_DEVICE_IDLE && queue[i]->read_duration < PMC_DEVICE_WAIT)
            return true;
    return false;
}

/* Adds a worker whenever the last one is slow, until every device of the queue has been begun. */
static bool start_workers(struct pmc_device_pool *pool, bool reading, struct pmc_device **queue,
                          size_t count, int64_t until, struct pmc_error *error)
{
    int64_t step = PMC_MIN(SLOW, (until - pmc_now()) / PMC_WORKER_LIMIT);
    while (count && queue[count - 1]->use == pool->round && pmc_now() < until) {
        struct pmc_device_worker *worker = pmc_device_pool_idle(pool);
        if (!worker)
            break;
        if (!post_round(pool, worker, reading, queue, count, error))
            return false;
        pmc_worker_wait(worker->thread, PMC_MIN(until, worker->posted + step));
    }
    return true;
}

bool pmc_device_pool_round(struct pmc_device_pool *pool, bool reading, int64_t until,
                           struct pmc_error *error)
{
    struct pmc_device **queue = calloc(HASH_COUNT(pool->list->devices) + 1, sizeof *queue);
    if (!queue)
        return pmc_fail_memory(error);
    size_t count = fill_queue(pool, queue);
    int64_t began = pmc_now();
    bool started = start_workers(pool, reading, queue, count, until, error);

    for (size_t i = 0; i < pool->count; i++)
        if (pool->workers[i].posted >= began && worth_waiting(queue, count))
            pmc_worker_wait(pool->workers[i].thread, until);
    for (size_t i = 0; i < count; i++) {
        struct pmc_device *device = queue[i];
        uint64_t queued = pool->round;
        if (device->use == queued) /* no worker has begun it, so it is taken back */
            atomic_compare_exchange_strong(&device->use, &queued, PMC_DEVICE_IDLE);
        else if (reading && device->use == PMC_DEVICE_IDLE)
            device->last_served = began;
    }
    free(queue);
    return started;
}
