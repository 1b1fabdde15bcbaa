/* A thread that makes the calls that can block, so that its caller can give up on them. */
#pragma once

#include "pmc/error.h"

struct pmc_worker;

/* The worker owns `data` from now on. Its thread starts with the first task. */
struct pmc_worker *pmc_worker_new(const char *name, void *data, void (*destroy)(void *data));
/* Destroys the data, later if a task is stuck. Does not wait for that task. */
void pmc_worker_free(struct pmc_worker *worker);

/* Hands a task to a worker that has none. Returns 0, or the errno of starting its thread. */
int pmc_worker_post(struct pmc_worker *worker, void (*task)(void *data));
/* Whether it has no task, by `deadline`. If so, the data is the caller's to use. */
bool pmc_worker_wait(struct pmc_worker *worker, int64_t deadline);
