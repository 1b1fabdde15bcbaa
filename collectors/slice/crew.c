#include "crew.h"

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

TAILQ_HEAD(pmc_queue, pmc_crew_task);

struct worker {
    struct pmc_crew *crew;
    int cpu;
    pthread_t thread;
    sem_t bell;
    bool asleep;
    unsigned tasks;    /* at 0 the thread ends */
    unsigned counting; /* how many of them want counters */
    bool ended;
    struct pmc_queue queue;
    struct pmc_crew_task *current;
    atomic_bool cancelled;
    struct pmc_counters_plan plan;

    /* The thread's own. */
    struct pmc_counters counters;
    int64_t charged;
};

struct pmc_crew {
    pthread_mutex_t lock;
    struct pmc_crew_task *soloist; /* the one solo task that may run now */
    struct pmc_queue soloists;     /* those that wait for it */
    int cpus;
    struct worker *workers[];
};

struct pmc_crew *pmc_crew_new(int cpus)
{
    struct pmc_crew *crew = calloc(1, sizeof *crew + cpus * sizeof *crew->workers);

    if (!crew)
        return NULL;
    pthread_mutex_init(&crew->lock, NULL);
    TAILQ_INIT(&crew->soloists);
    crew->cpus = cpus;
    return crew;
}

void pmc_crew_free(struct pmc_crew *crew)
{
    if (!crew)
        return;
    pthread_mutex_destroy(&crew->lock);
    free(crew);
}

void pmc_crew_lock(struct pmc_crew *crew)
{
    pthread_mutex_lock(&crew->lock);
}

void pmc_crew_unlock(struct pmc_crew *crew)
{
    pthread_mutex_unlock(&crew->lock);
}

/*
 * A worker never queues for the lock. On a busy CPU it would be slow to take its turn, and a scrape
 * would have to wait behind it.
 */
static void lock_politely(struct pmc_crew *crew)
{
    while (pthread_mutex_trylock(&crew->lock) != 0)
        usleep(RETRY_MICROSECONDS);
}

static void doze(struct worker *worker)
{
    worker->asleep = true;
    pmc_crew_unlock(worker->crew);
    sem_wait(&worker->bell);
    lock_politely(worker->crew);
}

static void wake(struct worker *worker)
{
    if (worker->asleep)
        sem_post(&worker->bell);
    worker->asleep = false;
}

static void enqueue(struct pmc_queue *queue, struct pmc_crew_task *task)
{
    task->queue = queue;
    TAILQ_INSERT_TAIL(queue, task, link);
}

static void dequeue(struct pmc_crew_task *task)
{
    if (task->queue)
        TAILQ_REMOVE(task->queue, task, link);
    task->queue = NULL;
}

void pmc_crew_post(struct pmc_crew *crew, struct pmc_crew_task *task)
{
    struct worker *worker = crew->workers[task->cpu];

    task->posted = true;
    if (task->recipe->workload->solo) {
        if (crew->soloist) {
            enqueue(&crew->soloists, task);
            return;
        }
        crew->soloist = task;
    }
    enqueue(&worker->queue, task);
    wake(worker);
}

/* Ends a posting, and gives the next soloist its turn. */
static void withdraw(struct pmc_crew *crew, struct pmc_crew_task *task)
{
    dequeue(task);
    task->posted = false;
    if (crew->soloist != task)
        return;

    struct pmc_crew_task *next = TAILQ_FIRST(&crew->soloists);
    crew->soloist = NULL;
    if (next) {
        dequeue(next);
        pmc_crew_post(crew, next);
    }
}

/* 0 or an errno. */
static int pin(pthread_t thread, int cpu)
{
    struct pmc_cpus only = {0};

    pmc_cpus_add(&only, cpu);
    return pthread_setaffinity_np(thread, sizeof only, (const cpu_set_t *)&only);
}

static void perform(struct worker *worker, const struct pmc_recipe *recipe,
                    const struct pmc_counters_plan *plan, struct pmc_run_outcome *outcome)
{
    bool counts = recipe->counter != PMC_COUNTER_NONE;

    /* Each time, since hotplug and cpusets undo it without a word. */
    outcome->pin_errno = pin(pthread_self(), worker->cpu);
    if (outcome->pin_errno)
        return;
    if (counts && !worker->counters.opened && !pmc_counters_open(&worker->counters, plan))
        outcome->counter_errno = errno;
    pmc_meter_run(recipe, &worker->counters, &worker->cancelled, &outcome->run);
    outcome->run.cpu = worker->cpu;
    if (counts && !outcome->run.counted) {
        outcome->shut_out =
            pmc_counters_read(&worker->counters, PMC_COUNTER_READ, &(struct pmc_counts){0}) &&
            recipe->counter == PMC_COUNTER_RDPMC;
        pmc_counters_close(&worker->counters);
    }

    int64_t used = pmc_thread_time();
    outcome->cost = used - worker->charged;
    worker->charged = used;
}

/* Works from copies while it is unlocked, since the task may be dismissed and freed meanwhile. */
static void serve(struct worker *worker, struct pmc_crew_task *task)
{
    struct pmc_crew *crew = worker->crew;
    const struct pmc_recipe recipe = *task->recipe;
    const struct pmc_counters_plan plan = worker->plan;
    struct pmc_run_outcome outcome = {0};

    dequeue(task);
    worker->current = task;
    worker->cancelled = false;
    pmc_crew_unlock(crew);
    perform(worker, &recipe, &plan, &outcome);
    lock_politely(crew);
    if (!worker->current)
        return;

    worker->current = NULL;
    withdraw(crew, task);
    task->done(task->data, &outcome);
    if (task->repeats && !outcome.pin_errno)
        pmc_crew_post(crew, task);
}

static void *work(void *data)
{
    struct worker *worker = data;
    struct pmc_crew *crew = worker->crew;
    char name[16];

    snprintf(name, sizeof name, "slice/%d", worker->cpu);
    pthread_setname_np(pthread_self(), name);
    /* A batch thread waits for its turn on a busy CPU, and then has a whole time slice. */
    pthread_setschedparam(pthread_self(), SCHED_BATCH, &(struct sched_param){0});

    lock_politely(crew);
    while (worker->tasks || worker->counters.opened) {
        if (!worker->counting && worker->counters.opened) {
            pmc_crew_unlock(crew);
            pmc_counters_close(&worker->counters);
            lock_politely(crew);
        } else if (TAILQ_EMPTY(&worker->queue)) {
            doze(worker);
        } else {
            serve(worker, TAILQ_FIRST(&worker->queue));
        }
    }
    worker->ended = true;
    pmc_crew_unlock(crew);
    return NULL;
}

static void worker_free(struct worker *worker)
{
    worker->crew->workers[worker->cpu] = NULL;
    sem_destroy(&worker->bell);
    free(worker);
}

static bool hire(struct pmc_crew *crew, int cpu, struct pmc_error *error)
{
    struct worker *worker = malloc(sizeof *worker);
    pthread_attr_t attributes;

    if (!worker)
        return pmc_fail_memory(error);
    *worker = (struct worker){.crew = crew, .cpu = cpu};
    sem_init(&worker->bell, 0, 0);
    TAILQ_INIT(&worker->queue);
    crew->workers[cpu] = worker;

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

bool pmc_crew_enlist(struct pmc_crew *crew, struct pmc_crew_task *task,
                     const struct pmc_counters_plan *plan, struct pmc_error *error)
{
    pmc_crew_lock(crew);
    bool staffed = crew->workers[task->cpu] || hire(crew, task->cpu, error);
    if (staffed) {
        struct worker *worker = crew->workers[task->cpu];

        worker->tasks++;
        if (plan) {
            worker->counting++;
            worker->plan = *plan;
        }
    }
    pmc_crew_unlock(crew);
    return staffed;
}

void pmc_crew_dismiss(struct pmc_crew *crew, struct pmc_crew_task *task)
{
    struct worker *worker = crew->workers[task->cpu];

    pmc_crew_lock(crew);
    withdraw(crew, task);
    if (worker->current == task) {
        worker->current = NULL;
        worker->cancelled = true;
    }
    worker->tasks--;
    worker->counting -= task->recipe->counter != PMC_COUNTER_NONE;
    wake(worker);
    pmc_crew_unlock(crew);
}

/* A thread may never get its own CPU back from a real-time task, so a slow one is lent ours. */
static void join(struct worker *worker)
{
    for (;;) {
        int64_t limit = pmc_wall_clock() + 2 * PMC_MILLISECOND;
        struct timespec until = {limit / PMC_SECOND, limit % PMC_SECOND};

        if (pthread_timedjoin_np(worker->thread, NULL, &until) != ETIMEDOUT)
            return;
        pmc_crew_lock(worker->crew);
        if (!worker->ended)
            pin(worker->thread, sched_getcpu());
        pmc_crew_unlock(worker->crew);
    }
}

void pmc_crew_reap(struct pmc_crew *crew)
{
    for (int cpu = 0; cpu < crew->cpus; cpu++) {
        struct worker *worker = crew->workers[cpu];

        if (worker && !worker->tasks) {
            join(worker);
            worker_free(worker);
        }
    }
}
