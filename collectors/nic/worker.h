/* A thread that makes the calls that can block, so that its caller can give up on them. */
#pragma once

#include "pmc/error.h"

struct pmc_worker;

/* The worker owns `data` from now on. Its thread starts with the first task. */
struct pmc_worker *pmc_worker_new(const char *name, void *data, void (*destroy)(void *data));
/* Destroys the data, later if a task is stuck. Does not wait for that task. */
void pmc_worker_free(struct pmc_worker *worker);

/* Whether a task that was given up on is still running. If not, the data is the caller's to use. */
bool pmc_worker_busy(struct pmc_worker *worker);
/* Runs a task on a worker that is not busy. Returns 0, or ETIMEDOUT at `deadline`, or an errno. */
int pmc_worker_run(struct pmc_worker *worker, void (*task)(void *data), int64_t deadline);
