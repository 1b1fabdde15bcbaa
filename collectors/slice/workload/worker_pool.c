#include "worker_pool.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "pmc/duration.h"

enum { STACK_SIZE = 64 * 1024, RETRY_MICROSECONDS = 50 };

TAILQ_HEAD(pmc_task_queue, pmc_pool_task);

struct worker {
    struct pmc_pool *pool;
    int cpu;
    pthread_t thread;
    sem_t wakeup;
    bool asleep;
    unsigned tasks;    /* at 0 the thread ends */
    unsigned counting; /* how many of them want counters */
    bool ended;
    struct pmc_task_queue queue;
    struct pmc_pool_task *current;
    atomic_bool cancelled;
    struct pmc_thread_counters_plan plan;

    /* The thread's own. */
    struct pmc_thread_counters counters;
    int64_t charged;
};

struct pmc_pool {
    pthread_mutex_t lock;
    struct pmc_pool_task *exclusive; /* the one exclusive task that may run now */
    struct pmc_task_queue waiting;   /* those that wait for it */
    int cpus;
    struct worker *workers[];
};

struct pmc_pool *pmc_pool_new(int cpus)
{
    struct pmc_pool *pool = calloc(1, sizeof *pool + cpus * sizeof *pool->workers);

    if (!pool)
        return NULL;
    pthread_mutex_init(&pool->lock, NULL);
    TAILQ_INIT(&pool->waiting);
    pool->cpus = cpus;
    return pool;
}

void pmc_pool_free(struct pmc_pool *pool)
{
    if (!pool)
        return;
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

void pmc_pool_lock(struct pmc_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
}

void pmc_pool_unlock(struct pmc_pool *pool)
{
    pthread_mutex_unlock(&pool->lock);
}

/*
 * A worker never queues for the lock. On a busy CPU it would be slow to take its turn, and a scrape
 * would have to wait behind it.
 */
static void lock_without_queueing(struct pmc_pool *pool)
{
    while (pthread_mutex_trylock(&pool->lock) != 0)
        usleep(RETRY_MICROSECONDS);
}

static void wait_for_work(struct worker *worker)
{
    worker->asleep = true;
    pmc_pool_unlock(worker->pool);
    sem_wait(&worker->wakeup);
    lock_without_queueing(worker->pool);
}

static void wake(struct worker *worker)
{
    if (worker->asleep)
        sem_post(&worker->wakeup);
    worker->asleep = false;
}

static void enqueue(struct pmc_task_queue *queue, struct pmc_pool_task *task)
{
    task->queue = queue;
    TAILQ_INSERT_TAIL(queue, task, link);
}

static void dequeue(struct pmc_pool_task *task)
{
    if (task->queue)
        TAILQ_REMOVE(task->queue, task, link);
    task->queue = NULL;
}

void pmc_pool_post(struct pmc_pool *pool, struct pmc_pool_task *task)
{
    struct worker *worker = pool->workers[task->cpu];

    task->posted = true;
    if (task->run_spec->workload->exclusive) {
        if (pool->exclusive) {
            enqueue(&pool->waiting, task);
            return;
        }
        pool->exclusive = task;
    }
    enqueue(&worker->queue, task);
    wake(worker);
}

/* Ends a posting, and gives the next exclusive task its turn. */
static void withdraw(struct pmc_pool *pool, struct pmc_pool_task *task)
{
    dequeue(task);
    task->posted = false;
    if (pool->exclusive != task)
        return;

    struct pmc_pool_task *next = TAILQ_FIRST(&pool->waiting);
    pool->exclusive = NULL;
    if (next) {
        dequeue(next);
        pmc_pool_post(pool, next);
    }
}

/* 0 or an errno. */
static int pin(pthread_t thread, int cpu)
{
    struct pmc_cpus only = {0};

    pmc_cpus_add(&only, cpu);
    return pthread_setaffinity_np(thread, sizeof only, (const cpu_set_t *)&only);
}

static void perform(struct worker *worker, const struct pmc_run_spec *run_spec,
                    const struct pmc_thread_counters_plan *plan, struct pmc_run_outcome *outcome)
{
    bool counts = run_spec->counter != PMC_COUNTER_NONE;

    /* Each time, since hotplug and cpusets undo it without a word. */
    outcome->pin_errno = pin(pthread_self(), worker->cpu);
    if (outcome->pin_errno)
        return;
    if (counts && !worker->counters.opened && !pmc_thread_counters_open(&worker->counters, plan))
        outcome->counter_errno = errno;
    pmc_measure_run(run_spec, &worker->counters, &worker->cancelled, &outcome->run);
    outcome->run.cpu = worker->cpu;
    if (counts && !outcome->run.counted) {
        outcome->rdpmc_denied = pmc_thread_counters_read(&worker->counters, PMC_COUNTER_READ,
                                                         &(struct pmc_counts){0}) &&
                                run_spec->counter == PMC_COUNTER_RDPMC;
        pmc_thread_counters_close(&worker->counters);
    }

    int64_t used = pmc_thread_time();
    outcome->cost = used - worker->charged;
    worker->charged = used;
}

/* Works from copies while it is unlocked, since the task may be removed and freed meanwhile. */
static void serve(struct worker *worker, struct pmc_pool_task *task)
{
    struct pmc_pool *pool = worker->pool;
    const struct pmc_run_spec run_spec = *task->run_spec;
    const struct pmc_thread_counters_plan plan = worker->plan;
    struct pmc_run_outcome outcome = {0};

    dequeue(task);
    worker->current = task;
    worker->cancelled = false;
    pmc_pool_unlock(pool);
    perform(worker, &run_spec, &plan, &outcome);
    lock_without_queueing(pool);
    if (!worker->current)
        return;

    worker->current = NULL;
    withdraw(pool, task);
    task->done(task->data, &outcome);
    if (task->repeats && !outcome.pin_errno)
        pmc_pool_post(pool, task);
}

static void *work(void *data)
{
    struct worker *worker = data;
    struct pmc_pool *pool = worker->pool;
    char name[16];

    snprintf(name, sizeof name, "slice/%d", worker->cpu);
    pthread_setname_np(pthread_self(), name);
    /* A batch thread waits for its turn on a busy CPU, and then has a whole time slice. */
    pthread_setschedparam(pthread_self(), SCHED_BATCH, &(struct sched_param){0});

    lock_without_queueing(pool);
    while (worker->tasks || worker->counters.opened) {
        if (!worker->counting && worker->counters.opened) {
            pmc_pool_unlock(pool);
            pmc_thread_counters_close(&worker->counters);
            lock_without_queueing(pool);
        } else if (TAILQ_EMPTY(&worker->queue)) {
            wait_for_work(worker);
        } else {
            serve(worker, TAILQ_FIRST(&worker->queue));
        }
    }
    worker->ended = true;
    pmc_pool_unlock(pool);
    return NULL;
}

static void worker_free(struct worker *worker)
{
    worker->pool->workers[worker->cpu] = NULL;
    sem_destroy(&worker->wakeup);
    free(worker);
}

static bool start_worker(struct pmc_pool *pool, int cpu, struct pmc_error *error)
{
    struct worker *worker = malloc(sizeof *worker);
    pthread_attr_t attributes;

    if (!worker)
        return pmc_fail_memory(error);
    *worker = (struct worker){.pool = pool, .cpu = cpu};
    sem_init(&worker->wakeup, 0, 0);
    TAILQ_INIT(&worker->queue);
    pool->workers[cpu] = worker;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, PMC_MAX(STACK_SIZE, PTHREAD_STACK_MIN));
    int number = pthread_create(&worker->thread, &attributes, work, worker);
    pthread_attr_destroy(&attributes);
    if (number == 0)
        return true;
    worker_free(worker);
    errno = number;
    return pmc_fail(error, PMC_LIMIT,
                    "allow the daemon one thread for each CPU (TasksMax, ulimit -u)",
                    "cannot start a thread for CPU %d: %m", cpu);
}

bool pmc_pool_add(struct pmc_pool *pool, struct pmc_pool_task *task,
                  const struct pmc_thread_counters_plan *plan, struct pmc_error *error)
{
    pmc_pool_lock(pool);
    bool started = pool->workers[task->cpu] || start_worker(pool, task->cpu, error);
    if (started) {
        struct worker *worker = pool->workers[task->cpu];

        worker->tasks++;
        if (plan) {
            worker->counting++;
            worker->plan = *plan;
        }
    }
    pmc_pool_unlock(pool);
    return started;
}

void pmc_pool_remove(struct pmc_pool *pool, struct pmc_pool_task *task)
{
    struct worker *worker = pool->workers[task->cpu];

    pmc_pool_lock(pool);
    withdraw(pool, task);
    if (worker->current == task) {
        worker->current = NULL;
        worker->cancelled = true;
    }
    worker->tasks--;
    if (task->run_spec->counter != PMC_COUNTER_NONE)
        worker->counting--;
    wake(worker);
    pmc_pool_unlock(pool);
}

/* A thread may never get its own CPU back from a real-time task, so a slow one is lent ours. */
static void join(struct worker *worker)
{
    for (;;) {
        int64_t limit = pmc_wall_clock() + 2 * PMC_MILLISECOND;
        struct timespec until = {limit / PMC_SECOND, limit % PMC_SECOND};

        if (pthread_timedjoin_np(worker->thread, NULL, &until) != ETIMEDOUT)
            return;
        pmc_pool_lock(worker->pool);
        if (!worker->ended)
            pin(worker->thread, sched_getcpu());
        pmc_pool_unlock(worker->pool);
    }
}

void pmc_pool_join(struct pmc_pool *pool)
{
    for (int cpu = 0; cpu < pool->cpus; cpu++) {
        struct worker *worker = pool->workers[cpu];

        if (worker && !worker->tasks) {
            join(worker);
            worker_free(worker);
        }
    }
}
