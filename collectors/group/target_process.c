/* A process as a group's target: each of its threads gets counters, which its offspring inherit. */
#include <errno.h>
#include <stdlib.h>

#include "pmc/duration.h"
#include "pmc/process.h"
#include "private.h"

#define ATTACH_TIME (250 * PMC_MILLISECOND)

enum { LEAST_ATTEMPTS = 3, DEEPEST_FAMILY = 4096 };

static void release(struct pmc_group *group)
{
    pmc_task_release(&group->task);
}

/* Exec has started the counters, whether or not the group was running. */
static void begin(struct pmc_group *group)
{
    group->object->phase = PMC_PHASE_LIVE;
    pmc_group_switch(group, group->running);
}

static void give_up(struct pmc_group *group)
{
    struct pmc_error cause;

    pmc_error_set(&cause, PMC_PERMISSION, "count its cgroup instead",
                  "process %d ran a privileged program, and the kernel stopped counting it",
                  group->task.pid);
    pmc_gaps_set(&group->object->gaps, "pid", &cause);
    pmc_sets_foreach(bundle, group)
        pmc_totals_foreach(row, bundle)
            row->fault = cause.kind;
}

static void stirred(void *data)
{
    struct pmc_group *group = data;

    for (enum pmc_task_news news; (news = pmc_task_news(&group->task)) != PMC_TASK_QUIET;) {
        if (group->object->phase == PMC_PHASE_PENDING)
            begin(group);
        if (news == PMC_TASK_SHIELDED)
            give_up(group);
    }
}

/* Children that outlive the process are counted up to here, as by perf stat. */
static void ended(void *data)
{
    struct pmc_group *group = data;

    stirred(group);
    pmc_group_finish(group);
}

static void poll_process(struct pmc_group *group)
{
    if (group->object->phase == PMC_PHASE_PENDING)
        stirred(group);
}

static bool plan(struct pmc_group *group, size_t *copies, struct pmc_error *error)
{
    struct pmc_needs *needs = &group->object->needs;
    struct pmc_task *task = &group->task;
    struct pmc_threads threads = {0};

    if (!pmc_task_hold(task, group->module->host, (pid_t)group->spec->pid, error))
        return pmc_fail_within(error, "pid");

    /* Listing ends by checking that the process lives, which vouches for the cgroup too. */
    group->home = pmc_hierarchy_locate(task->host, task->pid);
    bool listed = pmc_task_threads(task, &threads, error);
    free(threads.ids);

    *copies = group->thread_limit = threads.count + threads.count / 4 + 3;
    needs->cgroup = group->home;
    needs->pid = task->pid;
    needs->pid_started = task->started;
    needs->descriptors = 2;
    return listed || pmc_fail_within(error, "pid");
}

static bool attach_rows(struct pmc_group *group, pid_t thread, struct pmc_error *error)
{
    struct pmc_perf_target place = {PMC_ON_THREAD, thread, .at_exec = group->spec->wait};
    size_t culprit;

    pmc_sets_foreach(bundle, group) {
        pmc_totals_foreach(row, bundle) {
            if (pmc_totals_attach(row, &bundle->attrs, place, &culprit))
                continue;
            if (errno != ESRCH)
                return pmc_group_refusal(group, bundle, culprit, error);
            pmc_group_detach(group, thread);
            return true; /* it is ending */
        }
    }
    return true;
}

/* The kernel takes a bare id, so the counters are kept only if it was this thread's throughout. */
static bool attach_thread(struct pmc_group *group, pid_t thread, struct pmc_error *error)
{
    int held = pmc_thread_hold(&group->task, thread);
    if (held < 0)
        return errno == ENOENT || errno == ESRCH ||
               pmc_host_refusal(group->module->host, "the process", errno, error);

    bool attached = attach_rows(group, thread, error);
    if (pmc_thread_release(held))
        return attached;
    pmc_group_detach(group, thread);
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
    int64_t deadline = pmc_now() + ATTACH_TIME;

    for (int attempt = 0; attempt < LEAST_ATTEMPTS || pmc_now() < deadline; attempt++) {
        if (!pmc_task_threads(&group->task, &lists[0], error))
            return false;
        if (lists[0].count > group->thread_limit)
            break;
        for (size_t i = 0; i < lists[0].count; i++)
            if (!attach_thread(group, lists[0].ids[i], error))
                return false;

        if (!pmc_task_threads(&group->task, &lists[1], error))
            return false;
        if (!has_newcomer(&lists[0], &lists[1]) && pmc_group_discard(group))
            return true;
        pmc_group_detach(group, 0);
    }
    return pmc_fail(error, PMC_TIMEOUT, "try again, or count its cgroup instead",
                    "process %d starts threads faster than counters can be attached",
                    group->task.pid);
}

static bool open_process(struct pmc_group *group, struct pmc_error *error)
{
    struct pmc_threads lists[2] = {0};

    group->task.ended = (struct pmc_watch){ended, group};
    group->task.stirred = (struct pmc_watch){stirred, group};
    group->object->phase = group->spec->wait ? PMC_PHASE_PENDING : PMC_PHASE_LIVE;

    bool opened = pmc_group_follow_cpus(group, error) &&
                  pmc_task_watch(&group->task, group->spec->wait, error) &&
                  attach_all(group, lists, error);
    free(lists[0].ids);
    free(lists[1].ids);
    return opened || pmc_fail_within(error, "pid");
}

/* No process is older than its parent, so a pid that was used again ends the climb. */
static bool covers(const struct pmc_group *group, pid_t pid)
{
    const struct pmc_task *task = &group->task;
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

const struct pmc_target pmc_process_target = {
    .plan = plan,
    .open = open_process,
    .poll = poll_process,
    .covers = covers,
    .release = release,
};
