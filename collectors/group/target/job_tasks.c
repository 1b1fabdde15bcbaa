#include "job_tasks.h"

#include <dirent.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include <uthash.h>

#include "collectors/group/cgroup/hierarchy.h"
#include "job_records.h"
#include "pmc/cgroup.h"
#include "pmc/process.h"

/* A process stays under its own id until its last thread has gone, whichever that is. */
struct job_task {
    UT_hash_handle hh;
    pid_t id;
    size_t threads; /* 0 for a thread that does not lead its process */
};

struct pmc_job_tasks {
    struct pmc_task_listener listener;
    struct pmc_group *group;
    pmc_job_tasks_refused *refused;

    struct job_task *all; /* parents before their children */
    bool incomplete;      /* records were lost */
    bool unlocated;       /* a move may have been missed */

    const char *home;      /* the group's own */
    char cgroup[PATH_MAX]; /* the deepest that holds every place where a task has been */
    bool moved;            /* since the grant was last asked */
};

static struct job_task *find(const struct pmc_job_tasks *tasks, pid_t id)
{
    struct job_task *task;

    HASH_FIND_INT(tasks->all, &id, task);
    return task;
}

static struct job_task *insert(struct pmc_job_tasks *tasks, pid_t id)
{
    struct job_task *task = calloc(1, sizeof *task);

    if (task) {
        task->id = id;
        HASH_ADD_INT(tasks->all, id, task);
    }
    if (task && task->hh.tbl)
        return task;
    free(task);
    tasks->incomplete = true;
    return NULL;
}

static void add_thread(struct pmc_job_tasks *tasks, pid_t process, pid_t thread)
{
    struct job_task *leader = find(tasks, process);

    if (!leader && (leader = insert(tasks, process)))
        leader->threads = 1;
    if (leader && !find(tasks, thread) && insert(tasks, thread))
        leader->threads++;
}

static void erase(struct pmc_job_tasks *tasks, struct job_task *task)
{
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the table has this member
    HASH_DEL(tasks->all, task);
    free(task);
}

static void remove_thread(struct pmc_job_tasks *tasks, pid_t process, pid_t thread)
{
    struct job_task *leader = find(tasks, process), *task = find(tasks, thread);

    if (!leader || !leader->threads || !task)
        return;
    if (task != leader)
        erase(tasks, task);
    if (--leader->threads == 0)
        erase(tasks, leader);
}

static void free_tasks(struct job_task *all)
{
    struct job_task *task = all, *next;

    HASH_CLEAR(hh, all);
    for (; task; task = next) {
        next = task->hh.next;
        free(task);
    }
}

static void widen(struct pmc_job_tasks *tasks, const char *cgroup)
{
    while (tasks->cgroup[1] && !pmc_cgroup_within(cgroup, tasks->cgroup)) {
        char *slash = strrchr(tasks->cgroup, '/');

        if (slash == tasks->cgroup)
            slash++; /* the root keeps its slash */
        *slash = '\0';
        tasks->moved = true;
    }
}

static void hear(struct pmc_task_listener *listener, const struct pmc_task_record *record)
{
    struct pmc_job_tasks *tasks = (struct pmc_job_tasks *)listener;

    if (record->what == PMC_TASK_FORKED && find(tasks, record->parent))
        add_thread(tasks, record->process, record->thread);
    else if (record->what == PMC_TASK_EXITED)
        remove_thread(tasks, record->process, record->thread);
    else if (record->what == PMC_TASK_MOVED && find(tasks, record->thread))
        widen(tasks, record->cgroup);
    else if (record->what == PMC_TASK_RECORDS_LOST)
        tasks->incomplete = true;
}

/* The next number in a folder of procfs, which may be NULL; at its end, closes it and returns 0. */
static pid_t next_id(DIR *folder)
{
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (entry->d_name[0] >= '1' && entry->d_name[0] <= '9')
            return (pid_t)strtol(entry->d_name, NULL, 10);
    if (folder)
        closedir(folder);
    return 0;
}

static void add_process(struct pmc_job_tasks *tasks, pid_t process)
{
    char path[PATH_MAX];
    DIR *folder;

    snprintf(path, sizeof path, "%s/%d/task", tasks->group->module->host->procfs, process);
    folder = opendir(path);
    for (pid_t thread; (thread = next_id(folder));)
        add_thread(tasks, process, thread);
}

/* Ids mostly rise, so one pass finds a child after its parent. */
static void recount(struct pmc_job_tasks *tasks)
{
    const struct pmc_host *host = tasks->group->module->host;
    struct job_task *known = tasks->all;
    DIR *folder = opendir(host->procfs);
    struct pmc_process process;

    tasks->all = NULL;
    tasks->incomplete = false;
    tasks->unlocated = true;
    for (const struct job_task *task = known; task; task = task->hh.next)
        if (task->threads)
            add_process(tasks, task->id);
    free_tasks(known);
    for (pid_t id; (id = next_id(folder));)
        if (!find(tasks, id) && pmc_process_read(host, id, &process) && find(tasks, process.parent))
            add_process(tasks, id);
}

/* Procfs may show a process that is ending in any cgroup. */
static void locate(struct pmc_job_tasks *tasks)
{
    const struct pmc_host *host = tasks->group->module->host;

    for (const struct job_task *task = tasks->all; task; task = task->hh.next) {
        char *cgroup = task->threads ? pmc_hierarchy_locate(host, task->id) : NULL;
        bool is_inside = cgroup && pmc_cgroup_within(cgroup, tasks->cgroup);

        if (task->threads && !is_inside && !pmc_task_is_exiting(host, task->id))
            widen(tasks, cgroup ? cgroup : "/");
        free(cgroup);
    }
    tasks->unlocated = false;
}

static void review(struct pmc_task_listener *listener)
{
    struct pmc_job_tasks *tasks = (struct pmc_job_tasks *)listener;
    struct pmc_object *object = tasks->group->object;
    struct pmc_error cause;
    size_t count;

    if (tasks->incomplete)
        recount(tasks);
    if (tasks->unlocated)
        locate(tasks);
    if (tasks->moved && !pmc_object_recheck(object, &cause)) {
        pmc_error_set(&cause, PMC_PERMISSION, "count the job's cgroup instead",
                      "process %d or its offspring left job %s, so counting ended at the last read",
                      object->needs.pid, object->job);
        tasks->refused(tasks->group, &cause, false);
        return;
    }
    tasks->moved = false;

    count = HASH_COUNT(tasks->all);
    if (pmc_object_set_inherited(object, pmc_group_inherited(tasks->group, count), &cause))
        return;
    pmc_error_set(
        &cause, PMC_LIMIT,
        "count the job's cgroup instead, or have an admin raise limits.events_per_job",
        "counting ended when process %d had grown to %zu threads with %zu counters each: %s",
        object->needs.pid, count, tasks->group->plan.counters_each, cause.detail);
    tasks->refused(tasks->group, &cause, true);
}

struct pmc_job_tasks *pmc_job_tasks_new(struct pmc_group *group, pmc_job_tasks_refused *refused)
{
    struct pmc_needs *needs = &group->object->needs;
    struct pmc_job_tasks *tasks = malloc(sizeof *tasks);

    if (!tasks)
        return NULL;
    *tasks = (struct pmc_job_tasks){
        .listener = {.hear = hear, .caught_up = review},
        .group = group,
        .refused = refused,
        .unlocated = true,
        .home = needs->cgroup,
    };
    if (!pmc_task_records_join(group->module, &tasks->listener)) {
        free(tasks);
        return NULL;
    }
    snprintf(tasks->cgroup, sizeof tasks->cgroup, "%s", tasks->home ? tasks->home : "/");
    needs->cgroup = tasks->home ? tasks->cgroup : NULL;
    return tasks;
}

void pmc_job_tasks_free(struct pmc_job_tasks *tasks)
{
    if (!tasks)
        return;
    tasks->group->object->needs.cgroup = tasks->home;
    pmc_task_records_leave(tasks->group->module, &tasks->listener);
    free_tasks(tasks->all);
    free(tasks);
}

void pmc_job_tasks_attached(struct pmc_job_tasks *tasks, const struct pmc_threads *threads)
{
    for (size_t i = 0; i < threads->count; i++)
        add_thread(tasks, tasks->group->object->needs.pid, threads->ids[i]);
}

void pmc_job_tasks_check(struct pmc_job_tasks *tasks)
{
    struct pmc_groups *groups = tasks->group->module;
    const struct pmc_object *object = tasks->group->object;

    tasks->unlocated |= !pmc_task_records_show_moves(groups);
    pmc_task_records_read(groups);
    if (object->phase != PMC_PHASE_FINISHED) /* or else `tasks` has gone */
        review(&tasks->listener);
}
