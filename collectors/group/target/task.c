#include "task.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "pmc/counter.h"
#include "pmc/duration.h"
#include "pmc/file.h"
#include "pmc/kernel.h"
#include "pmc/process.h"

/* EL8's headers lack the number, which is the same on every architecture. */
enum { PIDFD_OPEN = 434 };

static bool refuse_absent(pid_t pid, struct pmc_error *error)
{
    return pmc_fail(error, PMC_OFFLINE, "give the pid of a running process, as the daemon sees it",
                    "there is no process %d", pid);
}

static bool refuse_pidfd(pid_t pid, struct pmc_error *error)
{
    if (errno == ESRCH)
        return refuse_absent(pid, error);
    if (errno == EINVAL || errno == ENOENT)
        return pmc_fail(error, PMC_UNSUPPORTED, "give the Tgid from its status file in /proc",
                        "%d is a thread, not a process", pid);
    if (errno == ENOSYS)
        return pmc_fail(error, PMC_UNSUPPORTED, "count a cgroup, or use Linux 5.3 or later",
                        "this kernel cannot hold on to a process");
    return pmc_fail(error, pmc_errno_kind(errno),
                    "check the daemon's descriptor limit, and that it may call pidfd_open",
                    "cannot hold on to process %d: %m", pid);
}

/* Under --path.procfs, a container may see processes by other numbers than it must use. */
static bool procfs_agrees(const struct pmc_task *task)
{
    char text[512];
    const char *line;

    return pmc_read_text(text, sizeof text, "%s/self/fdinfo/%d", task->host->procfs, task->pidfd) &&
           (!(line = strstr(text, "\nPid:")) || strtol(line + 5, NULL, 10) == task->pid);
}

bool pmc_task_hold(struct pmc_task *task, const struct pmc_host *host, pid_t pid,
                   struct pmc_error *error)
{
    struct pmc_process process;
    int pidfd = (int)syscall(PIDFD_OPEN, pid, 0);

    if (pidfd < 0)
        return refuse_pidfd(pid, error);
    *task = (struct pmc_task){.host = host, .pid = pid, .pidfd = pidfd, .exec_event = -1};

    bool seen = procfs_agrees(task) && pmc_process_read(host, pid, &process);
    if (!pmc_task_lives(task))
        return refuse_absent(pid, error);
    if (!seen)
        return pmc_fail(error, PMC_UNSUPPORTED,
                        "run the daemon in the pid namespace of that procfs, with no hidepid",
                        "%s does not show process %d", host->procfs, pid);
    task->started = process.started;
    task->uid = process.uid;
    return true;
}

static void close_exec_event(struct pmc_task *task)
{
    pmc_perf_ring_unmap(&task->ring);
    if (task->exec_event >= 0) {
        pmc_loop_unwatch(task->host->loop, task->exec_event);
        pmc_perf_close(task->exec_event);
    }
    task->exec_event = -1;
}

void pmc_task_release(struct pmc_task *task)
{
    if (!task->host)
        return;
    close_exec_event(task);
    pmc_loop_unwatch(task->host->loop, task->pidfd);
    close(task->pidfd);
    task->host = NULL;
}

static short events_on(int fd)
{
    struct pollfd question = {.fd = fd, .events = POLLIN};

    poll(&question, 1, 0);
    return question.revents;
}

bool pmc_task_lives(const struct pmc_task *task)
{
    return task->host && !events_on(task->pidfd);
}

static int compare_ids(const void *a, const void *b)
{
    return *(const pid_t *)a - *(const pid_t *)b;
}

bool pmc_task_threads(const struct pmc_task *task, struct pmc_threads *threads,
                      struct pmc_error *error)
{
    char path[PATH_MAX];
    size_t room = 0;

    snprintf(path, sizeof path, "%s/%d/task", task->host->procfs, task->pid);
    DIR *folder = opendir(path);
    if (!folder && errno != ENOENT)
        return pmc_host_refusal(task->host, "the process", errno, error);

    threads->count = 0;
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        if (threads->count == room) {
            room = 2 * room + 64;
            pid_t *ids = reallocarray(threads->ids, room, sizeof *ids);
            if (!ids) {
                closedir(folder);
                return pmc_fail_memory(error);
            }
            threads->ids = ids;
        }
        if (entry->d_name[0] != '.')
            threads->ids[threads->count++] = (pid_t)strtol(entry->d_name, NULL, 10);
    }
    if (folder)
        closedir(folder);
    if (!threads->count || !pmc_task_lives(task))
        return refuse_absent(task->pid, error);
    qsort(threads->ids, threads->count, sizeof *threads->ids, compare_ids);
    return true;
}

/* A directory in procfs is bound to the thread itself, and stays empty if its id is used again. */
int pmc_thread_hold(const struct pmc_task *task, pid_t thread)
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/%d/task/%d", task->host->procfs, task->pid, thread);
    return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

bool pmc_thread_release(int held)
{
    bool lives = faccessat(held, "stat", F_OK, 0) == 0;

    close(held);
    return lives;
}

/* Exec starts this event along with the counters, and its first record says when. */
bool pmc_task_watch(struct pmc_task *task, bool for_exec, struct pmc_error *error)
{
    struct perf_event_attr attr = pmc_dummy_event;

    attr.disabled = 1;
    attr.enable_on_exec = for_exec;
    attr.comm = for_exec;
    attr.sample_id_all = 1;
    attr.use_clockid = 1;
    attr.sample_type = PERF_SAMPLE_TIME;
    attr.clockid = CLOCK_MONOTONIC;
    attr.watermark = 1;
    attr.wakeup_watermark = 1;

    task->watched = pmc_now();
    if (!pmc_loop_watch(task->host->loop, task->pidfd, &task->ended, error))
        return false;
    task->exec_event = pmc_perf_open(&attr, task->pid, -1, -1, 0);
    if (task->exec_event < 0 && errno == ESRCH)
        return !for_exec || refuse_absent(task->pid, error); /* other threads may live on */
    if (task->exec_event < 0)
        return pmc_host_refusal(task->host, "the process", errno, error);

    if (!pmc_perf_ring_map(&task->ring, task->exec_event, 0))
        return pmc_fail(error, PMC_LIMIT,
                        "raise the limit on locked memory (LimitMEMLOCK=, or ulimit -l)",
                        "cannot map the two pages that tell of exec: %m");
    return pmc_loop_watch(task->host->loop, task->exec_event, &task->heard, error);
}

bool pmc_task_is_exiting(const struct pmc_host *host, pid_t pid)
{
    struct pmc_process process;

    return !pmc_process_read(host, pid, &process) || process.exiting;
}

/* Procfs hands the files of such a process to root. Exec from another thread leaves them alone. */
static bool is_privileged(const struct pmc_task *task)
{
    struct pmc_process process;
    struct stat status;
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/%d/stat", task->host->procfs, task->pid);
    return stat(path, &status) == 0 && status.st_uid == 0 &&
           pmc_process_read(task->host, task->pid, &process) && (process.uid || task->uid) &&
           !process.exiting;
}

/* 0 if it has not. The record has the new name, and ends with the time. */
static int64_t time_of_exec(const struct pmc_task *task)
{
    union {
        struct perf_event_header header;
        int64_t words[8];
    } record;

    if (!pmc_perf_ring_peek(&task->ring, &record, sizeof record))
        return 0;
    size_t words = PMC_MIN(record.header.size, sizeof record) / sizeof *record.words;
    int64_t time = record.words[words - 1], now = pmc_now();

    /* In a time namespace, the kernel's clock is not ours. */
    return time >= task->watched && time <= now ? time : now;
}

enum pmc_task_change pmc_task_next_change(struct pmc_task *task)
{
    if (!task->ring.page)
        return PMC_TASK_QUIET;

    /* Asking uses up the loop's wake-up, so look at the ring afterwards. */
    bool hung_up = events_on(task->exec_event) & POLLHUP;
    if (!task->executed && (task->executed = time_of_exec(task))) {
        pmc_perf_ioctl(task->exec_event, PERF_EVENT_IOC_DISABLE, 0);
        return PMC_TASK_EXECUTED;
    }
    if (!hung_up)
        return PMC_TASK_QUIET;
    close_exec_event(task);
    return is_privileged(task) ? PMC_TASK_PRIVILEGED : PMC_TASK_EXECUTED;
}
