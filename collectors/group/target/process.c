/* A process as a group's target: each of its threads gets counters, which its offspring inherit. */
#include <errno.h>
#include <stdlib.h>

#include "collectors/group/cgroup/hierarchy.h"
#include "collectors/group/core/run.h"
#include "collectors/group/core/sampling.h"
#include "collectors/group/feed/types.h"
#include "cpu_times.h"
#include "job_tasks.h"
#include "offspring.h"
#include "pmc/process.h"
#include "task.h"
#include "types.h"

#define ATTACH_TIME (250 * PMC_MILLISECOND)

enum { LEAST_ATTEMPTS = 3, DEEPEST_FAMILY = 4096 };

struct process_state {
    struct pmc_task task;
    struct pmc_target *target;
    struct pmc_offspring offspring;
    char *home;                      /* its cgroup */
    struct pmc_job_tasks *job_tasks; /* only for a job */
};

static struct pmc_task *task_of(const struct pmc_group *group)
{
    return &((struct process_state *)group->state)->task;
}

static void release(struct pmc_group *group)
{
    struct process_state *state = group->state;

    pmc_task_release(&state->task);
    pmc_offspring_close(&state->offspring);
    pmc_job_tasks_free(state->job_tasks);
    state->job_tasks = NULL;
}

static void destroy(struct pmc_group *group)
{
    free(((struct process_state *)group->state)->home);
}

static void begin(struct pmc_group *group)
{
    struct process_state *state = group->state;
    int64_t since = state->task.executed ? state->task.executed : pmc_now();

    group->object->phase = PMC_PHASE_LIVE;
    pmc_group_begin_target(state->target, (struct pmc_presence){.since = since});
}

static void give_up(struct pmc_group *group)
{
    struct process_state *state = group->state;
    struct pmc_error cause;

    pmc_error_set(&cause, PMC_PERMISSION, "count its cgroup instead",
                  "process %d ran a privileged program, and the kernel stopped counting it",
                  state->task.pid);
    pmc_gaps_set(&group->object->gaps, "pid", &cause);
    state->target->fault = cause.kind;
    pmc_group_sampling_switch(group);
}

static void heard(void *data)
{
    struct pmc_group *group = data;

    for (enum pmc_task_change change;
         (change = pmc_task_next_change(task_of(group))) != PMC_TASK_QUIET;) {
        if (group->object->phase == PMC_PHASE_PENDING)
            begin(group);
        if (change == PMC_TASK_PRIVILEGED)
            give_up(group);
    }
}

static void refused(struct pmc_group *group, const struct pmc_error *cause, bool keep)
{
    pmc_gaps_set(&group->object->gaps, "pid", cause);
    pmc_group_finish(group, keep);
}

static void poll_process(struct pmc_group *group)
{
    struct process_state *state = group->state;

    if (group->object->phase == PMC_PHASE_PENDING)
        heard(group);
    if (state->job_tasks)
        pmc_job_tasks_check(state->job_tasks);
}

/* Children that outlive the process are counted up to here, as by perf stat. */
static void ended(void *data)
{
    struct pmc_group *group = data;
    const struct process_state *state = group->state;

    heard(group);
    poll_process(group);
    if (group->object->phase == PMC_PHASE_FINISHED)
        return;
    if (group->run.running)
        pmc_offspring_check_end(&state->offspring, group);
    pmc_group_finish(group, true);
}

static bool plan(struct pmc_group *group, struct pmc_error *error)
{
    const struct pmc_group_spec *spec = group->spec;
    struct pmc_needs *needs = &group->object->needs;
    struct process_state *state = group->state;
    struct pmc_task *task = &state->task;
    struct pmc_threads threads = {0};

    if (pmc_group_spec_filters(spec)) {
        pmc_error_set(error, PMC_UNSUPPORTED, "put the process in a cgroup, and count that",
                      "the kernel cannot filter the counts of a process");
        return pmc_fail_within(error, spec->interrupts != PMC_INCLUDE ? "interrupts" : "idle");
    }
    if (!pmc_task_hold(task, group->module->host, (pid_t)spec->pid, error))
        return pmc_fail_within(error, "pid");

    /* Listing ends by checking that the process lives, so the cgroup was its own too. */
    state->home = pmc_hierarchy_locate(task->host, task->pid);
    bool listed = pmc_task_threads(task, &threads, error);
    free(threads.ids);

    group->plan.threads = threads.count;
    needs->cgroup = state->home;
    needs->why = "a process outside the daemon's cgroup namespace";
    needs->pid = task->pid;
    needs->pid_started = task->started;
    needs->descriptors = 2 + pmc_group_most_threads(group); /* the last for its offspring */
    return listed || pmc_fail_within(error, "pid");
}

static void detach_thread(struct pmc_counter *counter, pid_t thread)
{
    pmc_rows_foreach(row, counter->table)
        pmc_counter_detach(counter, row, thread);
}

/* Closes the handles of one thread, or all for 0, without reading them. */
static void detach(struct pmc_group *group, pid_t thread)
{
    struct process_state *state = group->state;

    pmc_feeds_foreach(feed, group)
        if (feed->pmu)
            detach_thread(pmc_counter_of(feed, state->target), thread);
    detach_thread(&state->offspring.counter, thread);
}

static bool attach_counter(struct pmc_counter *counter, struct pmc_perf_target where,
                           size_t *culprit)
{
    pmc_rows_foreach(row, counter->table)
        if (!pmc_counter_attach(counter, row, where, culprit))
            return false;
    return true;
}

/* A thread that is ending is left out. */
static bool attach_rows(struct pmc_group *group, pid_t thread, struct pmc_error *error)
{
    struct process_state *state = group->state;
    struct pmc_perf_target where = {PMC_ON_THREAD, thread, .at_exec = group->spec->wait};
    bool attached = true;
    size_t culprit;

    pmc_feeds_foreach(feed, group) {
        if (attached && feed->pmu)
            attached = attach_counter(pmc_counter_of(feed, state->target), where, &culprit);
        if (!attached && errno != ESRCH)
            return pmc_feed_refusal(feed, NULL, culprit, error);
    }
    where.at_exec = false;
    if (attached && attach_counter(&state->offspring.counter, where, &culprit))
        return true;
    if (errno != ESRCH)
        return pmc_host_refusal(group->module->host, "the process", errno, error);
    detach(group, thread);
    return true;
}

static bool can_be_read(const struct pmc_group *group)
{
    const struct process_state *state = group->state;

    pmc_feeds_foreach(feed, group)
        if (feed->pmu && !pmc_counter_fetch(pmc_counter_of(feed, state->target)))
            return false;
    return true;
}

/* The kernel takes a bare id, so the counters are kept only if it was this thread's throughout. */
static bool attach_thread(struct pmc_group *group, pid_t thread, struct pmc_error *error)
{
    int held = pmc_thread_hold(task_of(group), thread);
    if (held < 0)
        return errno == ENOENT || errno == ESRCH ||
               pmc_host_refusal(group->module->host, "the process", errno, error);

    bool attached = attach_rows(group, thread, error);
    if (pmc_thread_release(held))
        return attached;
    detach(group, thread);
    return true;
}

static bool has_newcomer(const struct pmc_threads *before, const struct pmc_threads *after)
{
    for (size_t i = 0, known = 0; i < after->count; i++) {
        while (known < before->count && before->ids[known] < after->ids[i])
            known++;
        if (known == before->count || before->ids[known] != after->ids[i])
            return true;
    }
    return false;
}

/*
 * A thread born while we attach may or may not have inherited counters, and nothing tells which. So
 * only an attempt during which none was born is kept. A child that inherited half a group shows by
 * making reads fail.
 */
static bool attach_all(struct pmc_group *group, struct pmc_threads lists[2],
                       struct pmc_error *error)
{
    struct process_state *state = group->state;
    int64_t deadline = pmc_now() + ATTACH_TIME;

    for (int attempt = 0; attempt < LEAST_ATTEMPTS || pmc_now() < deadline; attempt++) {
        if (!pmc_task_threads(task_of(group), &lists[0], error))
            return false;
        if (lists[0].count > pmc_group_most_threads(group))
            break;
        for (size_t i = 0; i < lists[0].count; i++)
            if (!attach_thread(group, lists[0].ids[i], error))
                return false;

        if (!pmc_task_threads(task_of(group), &lists[1], error))
            return false;
        if (!has_newcomer(&lists[0], &lists[1]) && can_be_read(group))
            return true;
        detach(group, 0);
    }
    return pmc_fail(error, PMC_TIMEOUT, "try again, or count its cgroup instead",
                    "process %d starts threads faster than counters can be attached",
                    state->task.pid);
}

static bool open_process(struct pmc_group *group, struct pmc_error *error)
{
    struct process_state *state = group->state;
    struct pmc_threads lists[2] = {0};

    if (!pmc_group_open_feeds(group, error) ||
        !(state->target = pmc_target_new(group, state->home, error)))
        return false;
    if (!pmc_offspring_open(&state->offspring, group))
        return pmc_fail_memory(error);
    if (group->object->job && !group->object->from_config &&
        !(state->job_tasks = pmc_job_tasks_new(group, refused)))
        return pmc_fail_memory(error);
    state->task.ended = (struct pmc_watch){ended, group};
    state->task.heard = (struct pmc_watch){heard, group};
    if (group->spec->wait)
        group->object->phase = PMC_PHASE_PENDING;
    else
        begin(group);

    bool opened = pmc_group_follow_cpus(group, error) &&
                  pmc_task_watch(task_of(group), group->spec->wait, error) &&
                  attach_all(group, lists, error);
    if (opened)
        pmc_offspring_check_start(group, &lists[0]);
    if (opened && state->job_tasks) {
        pmc_job_tasks_attached(state->job_tasks, &lists[0]);
        state->offspring.set.slow_to_close = true;
        pmc_feeds_foreach(feed, group)
            feed->set.slow_to_close = true;
    }
    free(lists[0].ids);
    free(lists[1].ids);
    return opened || pmc_fail_within(error, "pid");
}

/* No process is older than its parent, so a pid that was used again ends the climb. */
static bool covers(const struct pmc_group *group, pid_t pid)
{
    const struct pmc_task *task = task_of(group);
    uint64_t youngest = UINT64_MAX;
    struct pmc_process process;

    for (int depth = 0; depth < DEEPEST_FAMILY; depth++, pid = process.parent) {
        if (!pmc_process_read(group->module->host, pid, &process) || process.started > youngest)
            break;
        if (pid == task->pid)
            return pmc_task_lives(task);
        youngest = process.started;
    }
    return false;
}

static void describe(const struct pmc_group *group, json_t *document)
{
    if (group->object->phase == PMC_PHASE_PENDING)
        json_object_set_new(document, "waiting_for", json_string("exec"));
}

const struct pmc_target_type pmc_process_target = {
    .field = "pid",
    .state_size = sizeof(struct process_state),
    .by_thread = true,
    .plan = plan,
    .open = open_process,
    .poll = poll_process,
    .covers = covers,
    .cpu_times = pmc_process_cpu_times,
    .describe = describe,
    .release = release,
    .destroy = destroy,
};
