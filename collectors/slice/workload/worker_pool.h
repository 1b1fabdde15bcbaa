/*
 * The threads that run workloads: one for each CPU that has a task, whatever the number of slices.
 * The loop's thread makes every call, but any may lock and post. One lock covers the pool, its
 * tasks and all that their `done` touches, and no one holds it during a run.
 */
#pragma once

#include <sys/queue.h>

#include "measure.h"

struct pmc_pool;

/* How a run went. */
struct pmc_run_outcome {
    struct pmc_run run;
    int64_t cost;      /* the thread's CPU time, waking included */
    int pin_errno;     /* the thread could not get to its CPU, so there is no run */
    int counter_errno; /* the counters did not open */
    bool rdpmc_denied; /* they did, and count, but RDPMC is no longer allowed */
};

/* One slice's work on one CPU. Its owner fills the first four and zeroes the rest. */
struct pmc_pool_task {
    const struct pmc_run_spec *run_spec;
    int cpu;
    void (*done)(void *data,
                 const struct pmc_run_outcome *outcome); /* on the CPU's thread, locked */
    void *data;

    bool repeats; /* it is posted again after each run; the owner's to change, locked */
    bool posted;  /* it is waiting or running */
    struct pmc_task_queue *queue;
    TAILQ_ENTRY(pmc_pool_task) link;
};

/* For CPUs numbered below `cpus`. It starts no thread yet. */
struct pmc_pool *pmc_pool_new(int cpus);
/* Every task must have left. */
void pmc_pool_free(struct pmc_pool *pool);

void pmc_pool_lock(struct pmc_pool *pool);
void pmc_pool_unlock(struct pmc_pool *pool);

/* Starts the CPU's thread, if it has none. The plan is copied, and NULL if the run spec counts
 * nothing. */
bool pmc_pool_add(struct pmc_pool *pool, struct pmc_pool_task *task,
                  const struct pmc_thread_counters_plan *plan, struct pmc_error *error);
/* Asks for one run of a task that is not posted. The caller holds the lock. */
void pmc_pool_post(struct pmc_pool *pool, struct pmc_pool_task *task);
/* Cancels the task's run without waiting for it. The pool will not touch the task again. */
void pmc_pool_remove(struct pmc_pool *pool, struct pmc_pool_task *task);
/* Waits for the threads that have lost their last task, and so for their counters to close. */
void pmc_pool_join(struct pmc_pool *pool);
