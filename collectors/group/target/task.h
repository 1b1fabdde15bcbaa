/* One process, held so that no other can be mistaken for it, and what becomes of it. */
#pragma once

#include <sys/types.h>

#include "pmc/host.h"
#include "pmc/perf_ring.h"

/* Starts zeroed. */
struct pmc_task {
    const struct pmc_host *host; /* NULL unless it is held */
    pid_t pid;
    uid_t uid; /* when it was first held */
    uint64_t started;
    int pidfd;
    int exec_event; /* an event on the main thread, which tells of exec; or -1 */
    struct pmc_perf_ring ring;
    int64_t watched, executed;     /* since when, and when; the second is 0 until it has */
    struct pmc_watch ended, heard; /* the owner's; `heard` is to call pmc_task_next_change */
};

/* Thread ids, in rising order. Starts zeroed; free() `ids`. */
struct pmc_threads {
    pid_t *ids;
    size_t count;
};

enum pmc_task_change {
    PMC_TASK_QUIET,
    PMC_TASK_EXECUTED,   /* or its main thread has ended, as when another thread calls exec */
    PMC_TASK_PRIVILEGED, /* it has gained privileges, and the kernel has taken its counters off */
};

bool pmc_task_hold(struct pmc_task *task, const struct pmc_host *host, pid_t pid,
                   struct pmc_error *error);
void pmc_task_release(struct pmc_task *task);

/* What was read under its pid before this returns true was about this process. */
bool pmc_task_lives(const struct pmc_task *task);
bool pmc_task_threads(const struct pmc_task *task, struct pmc_threads *threads,
                      struct pmc_error *error);
/* A new descriptor that stands for one of its threads, or -1 with errno. */
int pmc_thread_hold(const struct pmc_task *task, pid_t thread);
/* Closes it, and tells whether the id has been that thread's all along. */
bool pmc_thread_release(int held);

/* Whether any process is on its way out, or gone. */
bool pmc_task_is_exiting(const struct pmc_host *host, pid_t pid);

/* Puts the two watches on the loop. */
bool pmc_task_watch(struct pmc_task *task, bool for_exec, struct pmc_error *error);
/* Each is told once. */
enum pmc_task_change pmc_task_next_change(struct pmc_task *task);
