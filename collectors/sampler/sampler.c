#include "pmc/sampler.h"

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "pmc/duration.h"
#include "pmc/token_bucket.h"

/* How long a tick that was left out keeps the gap open, so that it does not come and go. */
#define SKIP_MEMORY PMC_MINUTE

enum { URGENT_NICE = -20, JOBS_IN_A_SHARE = 4 };

struct pmc_sampler_task {
    struct pmc_sampler *sampler;
    struct pmc_object *object; /* the loop's alone */
    struct pmc_sampler_call call;
    LIST_ENTRY(pmc_sampler_task) link;
    int64_t due;  /* on the wall clock */
    bool removed; /* while it was being taken, so the thread frees it */

    size_t load;                      /* what it has booked; with none it is held to no share */
    double most;                      /* of a CPU, however little the others have booked */
    struct pmc_token_bucket cpu_time; /* in nanoseconds */
    int64_t took;                     /* at the latest tick */
    int64_t skipped_at;
};

/* The lock covers the sampler and its tasks, and no one holds it during a `take`. */
struct pmc_sampler {
    const struct pmc_host *host;
    char name[16];
    pthread_mutex_t lock;
    pthread_cond_t changed;
    LIST_HEAD(, pmc_sampler_task) tasks;
    struct pmc_sampler_task *current;
    double share;
    size_t load;
    bool has_thread;
    bool abandoned; /* its thread frees it */
};

struct pmc_sampler *pmc_sampler_new(const struct pmc_host *host, const char *name)
{
    struct pmc_sampler *sampler = malloc(sizeof *sampler);
    pthread_condattr_t attributes;

    if (!sampler)
        return NULL;
    *sampler = (struct pmc_sampler){.host = host, .lock = PTHREAD_MUTEX_INITIALIZER};
    snprintf(sampler->name, sizeof sampler->name, "%s", name);
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&sampler->changed, &attributes);
    pthread_condattr_destroy(&attributes);
    return sampler;
}

/* The owner and the thread each end with this, and the later of them frees the sampler. */
static void unlock_and_leave(struct pmc_sampler *sampler)
{
    bool last = sampler->abandoned && !sampler->has_thread;

    pthread_mutex_unlock(&sampler->lock);
    if (!last)
        return;
    pthread_cond_destroy(&sampler->changed);
    pthread_mutex_destroy(&sampler->lock);
    free(sampler);
}

void pmc_sampler_free(struct pmc_sampler *sampler)
{
    if (!sampler)
        return;
    pthread_mutex_lock(&sampler->lock);
    sampler->abandoned = true;
    unlock_and_leave(sampler);
}

static void end_task(struct pmc_sampler_task *task)
{
    LIST_REMOVE(task, link);
    task->sampler->load -= task->load;
    pthread_cond_broadcast(&task->sampler->changed);
    if (task->call.release)
        task->call.release(task->call.data);
    free(task);
}

/*
 * The share is divided as it was booked, so that a task that has become slow, as a process's does
 * when it starts many threads, cannot crowd out the rest. Unused time is saved up for a second.
 */
static struct pmc_token_rate share_of(const struct pmc_sampler_task *task)
{
    const struct pmc_sampler *sampler = task->sampler;
    double part = fmin(task->most, sampler->share * (double)task->load / (double)sampler->load);

    return (struct pmc_token_rate){
        .per_second = part * PMC_SECOND,
        .burst = part * (double)PMC_MAX(task->call.period, PMC_SECOND),
    };
}

static bool is_within_share(struct pmc_sampler_task *task, int64_t now)
{
    if (!task->load || pmc_tokens_left(&task->cpu_time, share_of(task), now) > 0)
        return true;
    task->skipped_at = now;
    return false;
}

static void take(struct pmc_sampler_task *task, int64_t *clock)
{
    struct pmc_sampler *sampler = task->sampler;
    int64_t began = *clock;

    sampler->current = task;
    pthread_mutex_unlock(&sampler->lock);
    task->call.take(task->call.data);
    *clock = pmc_now();
    pthread_mutex_lock(&sampler->lock);
    sampler->current = NULL;
    task->took = *clock - began;
}

/* Takes every task that is due, and returns how long they took together. */
static int64_t take_all(struct pmc_sampler *sampler, int64_t began)
{
    int64_t now = pmc_wall_clock(), clock = began;
    struct pmc_sampler_task *task, *next;

    for (task = LIST_FIRST(&sampler->tasks); task; task = next) {
        bool is_due = task->due <= now;

        /* A tick that is too far off is from before the clock was put back. */
        if (is_due || task->due - now > 2 * task->call.period)
            task->due = pmc_next_tick(now, task->call.period);
        task->took = 0;
        if (is_due && is_within_share(task, began))
            take(task, &clock);
        next = LIST_NEXT(task, link);
        if (task->removed)
            end_task(task);
    }
    return clock - began;
}

/*
 * Takes the samples and returns the time of the next tick. The thread's CPU time costs a system
 * call, so it is asked for once, and charged to the tasks by how long each of them took.
 */
static int64_t tick(struct pmc_sampler *sampler, int64_t *charged)
{
    int64_t began = pmc_now();
    int64_t took = take_all(sampler, began);
    int64_t used = pmc_thread_time(), earliest = INT64_MAX;
    double busy = (double)(used - *charged) / (double)PMC_MAX(took, 1);
    struct pmc_sampler_task *task;

    *charged = used;
    LIST_FOREACH(task, &sampler->tasks, link) {
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): LIST_REMOVE has unlinked what was freed */
        if (task->load && task->took)
            pmc_tokens_take(&task->cpu_time, share_of(task), began, busy * (double)task->took);
        earliest = PMC_MIN(earliest, task->due);
    }
    return earliest;
}

static void *sample(void *data)
{
    struct pmc_sampler *sampler = data;
    int64_t charged = 0;

    pthread_setname_np(pthread_self(), sampler->name);
    /* Where that is allowed: the samples that matter most are due when the machine is busy. */
    setpriority(PRIO_PROCESS, 0, URGENT_NICE); /* on Linux, of this thread alone */

    pthread_mutex_lock(&sampler->lock);
    for (;;) {
        int64_t due = tick(sampler, &charged);

        if (LIST_EMPTY(&sampler->tasks))
            break;
        /* On the monotonic clock, so that a step of the other costs one period at most. */
        int64_t left = due - pmc_wall_clock(), until = pmc_now() + left;

        if (left > 0)
            pthread_cond_timedwait(&sampler->changed, &sampler->lock,
                                   &(struct timespec){until / PMC_SECOND, until % PMC_SECOND});
    }
    sampler->has_thread = false;
    unlock_and_leave(sampler);
    return NULL;
}

/* Returns 0 or an errno. */
static int start_or_wake_thread(struct pmc_sampler *sampler)
{
    pthread_t thread;

    if (sampler->has_thread)
        return pthread_cond_broadcast(&sampler->changed);
    int number = pthread_create(&thread, NULL, sample, sampler);
    if (number)
        return number;
    pthread_detach(thread);
    sampler->has_thread = true;
    return 0;
}

static struct pmc_sampler_task *refuse(struct pmc_object *object, int number)
{
    struct pmc_error cause;

    errno = number;
    pmc_error_set(&cause, PMC_LIMIT,
                  "allow the daemon more threads (TasksMax=, ulimit -u), then stop and start this",
                  "cannot start a thread to take samples: %m");
    pmc_gaps_set(&object->gaps, "period", &cause);
    return NULL;
}

struct pmc_sampler_task *pmc_sampler_add(struct pmc_sampler *sampler, struct pmc_object *object,
                                         struct pmc_sampler_call call)
{
    struct pmc_sampler_task *task = malloc(sizeof *task);
    double share = sampler->host->limits.sampling_share;

    if (!task)
        return refuse(object, ENOMEM);
    *task = (struct pmc_sampler_task){
        .sampler = sampler,
        .object = object,
        .call = call,
        .due = pmc_next_tick(pmc_wall_clock(), call.period),
        .load = object->needs.sampling,
        .most = object->job ? share / JOBS_IN_A_SHARE : share,
    };

    pthread_mutex_lock(&sampler->lock);
    int number = start_or_wake_thread(sampler);
    if (!number) {
        LIST_INSERT_HEAD(&sampler->tasks, task, link);
        sampler->load += task->load;
        sampler->share = share;
    }
    pthread_mutex_unlock(&sampler->lock);

    if (number) {
        free(task);
        return refuse(object, number);
    }
    pmc_gaps_clear(&object->gaps, "period");
    return task;
}

void pmc_sampler_remove(struct pmc_sampler_task *task)
{
    if (!task)
        return;
    struct pmc_sampler *sampler = task->sampler;
    bool waits = !task->call.release;

    pmc_gaps_clear(&task->object->gaps, "period");
    pthread_mutex_lock(&sampler->lock);
    if (sampler->current != task) {
        end_task(task);
    } else {
        task->removed = true;
        while (waits && sampler->current == task)
            pthread_cond_wait(&sampler->changed, &sampler->lock);
    }
    pthread_mutex_unlock(&sampler->lock);
}

void pmc_sampler_review(struct pmc_sampler_task *task)
{
    struct pmc_error cause;

    if (!task)
        return;
    pthread_mutex_lock(&task->sampler->lock);
    int64_t skipped_at = task->skipped_at;
    pthread_mutex_unlock(&task->sampler->lock);

    if (!skipped_at)
        return;
    pmc_error_set(&cause, PMC_LIMIT, "lengthen period, or raise limits.sampling_share",
                  "samples take more CPU time than was estimated, so some are left out");
    if (pmc_now() - skipped_at < SKIP_MEMORY)
        pmc_gaps_set(&task->object->gaps, "period", &cause);
    else
        pmc_gaps_clear(&task->object->gaps, "period");
}
