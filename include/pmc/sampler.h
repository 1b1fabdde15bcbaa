/*
 * A thread that takes samples between scrapes, so that no request on the loop can delay one. A
 * period's ticks are its multiples on the wall clock, and so are the same for every sampler on
 * every node. The tasks of one sampler run one after another: what can block needs its own.
 * The loop's thread makes every call.
 */
#pragma once

#include "pmc/host.h"
#include "pmc/object.h"

struct pmc_sampler;
struct pmc_sampler_task;

/* Borrows the host. The thread has this name, and exists only while there is a task. */
struct pmc_sampler *pmc_sampler_new(const struct pmc_host *host, const char *name);
/* Once every task is removed. It does not wait for one that is stuck. */
void pmc_sampler_free(struct pmc_sampler *sampler);

struct pmc_sampler_call {
    int64_t period;
    /* On the sampler's thread, after each tick. Ticks that pass meanwhile are not made up for. */
    void (*take)(void *data);
    /* For a `take` that can block, or else NULL: the last use of `data`, on either thread. */
    void (*release)(void *data);
    void *data;
};

/*
 * Starts a task for an object. Ticks are left out while it uses more than its part of
 * limits.sampling_share. On failure it returns NULL, opens the object's gap "period", and does not
 * call `release`.
 */
struct pmc_sampler_task *pmc_sampler_add(struct pmc_sampler *sampler, struct pmc_object *object,
                                         struct pmc_sampler_call call);
/* Ends a task, or NULL. Unless it has `release`, this waits for a `take` that is under way. */
void pmc_sampler_remove(struct pmc_sampler_task *task);
/* For a task, or NULL: opens that gap too if ticks were lately left out, or else closes it. */
void pmc_sampler_review(struct pmc_sampler_task *task);

/* The first tick of a period after a time, both on the wall clock. */
static inline int64_t pmc_next_tick(int64_t time, int64_t period)
{
    return (time / period + 1) * period;
}
