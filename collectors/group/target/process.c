/* A process as a group's target: each of its threads gets counters, which its offspring inherit. */
#include <errno.h>
#include <stdlib.h>

#include "collectors/group/cgroup/hierarchy.h"
#include "collectors/group/core/hotplug.h"
#include "collectors/group/core/target.h"
#include "collectors/group/core/update.h"
#include "cpu_times.h"
#include "job_tasks.h"
#include "pmc/process.h"
#include "task.h"
#include "types.h"

#define ATTACH_TIME (250 * PMC_MILLISECOND)

enum { LEAST_ATTEMPTS = 3, DEEPEST_FAMILY = 4096 };

struct process_state {
    struct pmc_task task;
    struct pmc_target *target;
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
    pmc_job_tasks_free(state->job_tasks);
    state->job_tasks = NULL;
}

static void destroy(struct pmc_group *group)
{
    free(((struct process_state *)group->state)->home);
}

/* Exec has started the counters, whether or not the group was running. */
static void begin(struct pmc_group *group)
{
    struct process_state *state = group->state;

    group->object->phase = PMC_PHASE_LIVE;
    pmc_group_switch(group);
    if (state->target->ticked && state->task.executed)
        state->target->ticked = state->task.executed;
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
    pmc_group_switch(group);
}

static void heard(void *data)
{
    struct pmc_group *group = data;

    for (enum pmc_task_news news; (news = pmc_task_news(task_of(group))) != PMC_TASK_QUIET;) {
        if (group->object->phase == PMC_PHASE_PENDING)
            begin(group);
        if (news == PMC_TASK_PRIVILEGED)
            give_up(group);
    }
}

static void refused(struct pmc_group *group, const struct pmc_error *cause, bool keep)
{
    struct process_state *state = group->state;

    if (!keep) {
        pmc_target_detach(group, state->target, 0);
        state->target->ticked = 0;
    }
    pmc_gaps_set(&group->object->gaps, "pid", cause);
    pmc_group_finish(group);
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

    heard(group);
    poll_process(group);
    if (group->object->phase != PMC_PHASE_FINISHED)
        pmc_group_finish(group);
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

    group->threads = threads.count;
    needs->cgroup = state->home;
    needs->why = "a process outside the daemon's cgroup namespace";
    needs->pid = task->pid;
    needs->pid_started = task->started;
    needs->descriptors = 2;
    return listed || pmc_fail_within(error, "pid");
}

static bool attach_rows(struct pmc_group *group, pid_t thread, struct pmc_error *error)
{
    struct pmc_target *target = ((struct process_state *)group->state)->target;
    struct pmc_perf_target where = {PMC_ON_THREAD, thread, .at_exec = group->spec->wait};
    size_t culprit;

    pmc_counters_foreach(counter, target, group) {
        pmc_rows_foreach(row, counter) {
            if (pmc_counter_attach(counter, row, where, &culprit))
                continue;
            if (errno != ESRCH)
                return pmc_group_refusal(group, counter, culprit, error);
            pmc_target_detach(group, target, thread);
            return true; /* it is ending */
        }
    }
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
    pmc_target_detach(group, TAILQ_FIRST(&group->targets), thread);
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
        if (!has_newcomer(&lists[0], &lists[1]) && pmc_group_discard(group))
            return true;
        pmc_target_detach(group, state->target, 0);
    }
    return pmc_fail(error, PMC_TIMEOUT, "try again, or count its cgroup instead",
                    "process %d starts threads faster than counters can be attached",
                    state->task.pid);
}

static bool open_process(struct pmc_group *group, struct pmc_error *error)
{
    struct process_state *state = group->state;
    struct pmc_threads lists[2] = {0};

    if (!(state->target = pmc_target_new(group, state->home, error)))
        return false;
    if (group->object->job && !group->object->from_config &&
        !(state->job_tasks = pmc_job_tasks_new(group, refused)))
        return pmc_fail_memory(error);
    state->task.ended = (struct pmc_watch){ended, group};
    state->task.heard = (struct pmc_watch){heard, group};
    group->object->phase = group->spec->wait ? PMC_PHASE_PENDING : PMC_PHASE_LIVE;

    bool opened = pmc_group_follow_cpus(group, error) &&
                  pmc_task_watch(task_of(group), group->spec->wait, error) &&
                  attach_all(group, lists, error);
    if (opened && state->job_tasks) {
        pmc_job_tasks_attached(state->job_tasks, &lists[0]);
        pmc_sets_foreach(set, group)
            set->set.slow_to_close = true;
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
