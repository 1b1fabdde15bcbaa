/*
 * The workers of a device set, so that a device that blocks holds up no other.
 * There is one until a call is slow. For the loop's thread alone.
 */
#pragma once

#include "call.h"
#include "worker.h"

enum { PMC_WORKER_LIMIT = 8 };

struct pmc_device_worker {
    struct pmc_worker *thread;
    struct pmc_device_call *call;
    int64_t posted;     /* when its last call began */
    bool left_early;    /* its caller waited only briefly, so that call may be slow and yet sound */
    bool result_wanted; /* it gets no other call until that one's result has been taken */
};

/* Starts zeroed, but for `list`, which it borrows. */
struct pmc_device_pool {
    struct pmc_device_list *list;
    struct pmc_nic_filter *filter;
    uint64_t round; /* the number of the latest */
    size_t count;
    struct pmc_device_worker workers[PMC_WORKER_LIMIT];
};

void pmc_device_pool_close(struct pmc_device_pool *pool);

/* A worker that has no call, made if need be; or NULL. */
struct pmc_device_worker *pmc_device_pool_idle(struct pmc_device_pool *pool);
/* Whether a call that may hold a device, or with NULL any, is under way and not yet overdue. */
bool pmc_device_pool_may_answer(const struct pmc_device_pool *pool,
                                const struct pmc_device *device);
/* Says of the calls that began since then, and have not ended, that their caller left early. */
void pmc_device_pool_leave_early(struct pmc_device_pool *pool, int64_t since);
/* Waits for such calls that may hold a device, or with NULL for all. False if there were none. */
bool pmc_device_pool_wait_for_left(struct pmc_device_pool *pool, const struct pmc_device *device,
                                   int64_t until);
/* Waits for the calls that are too young to be called stuck. */
void pmc_device_pool_wait_briefly(struct pmc_device_pool *pool, int64_t until);
/* Starts an idle worker on a task, and on a device that is not busy or on NULL. */
bool pmc_device_pool_post(struct pmc_device_pool *pool, struct pmc_device_worker *worker,
                          pmc_device_task *task, struct pmc_device *device,
                          struct pmc_error *error);

/* Enumerates, and perhaps reads, each device that is neither busy nor done with this round. */
bool pmc_device_pool_round(struct pmc_device_pool *pool, bool reading, int64_t until,
                           struct pmc_error *error);
