/*
 * Calls that the loop stopped waiting for, on behalf of a caller that will try again.
 *
 * Such a caller, a request or a repair, waits only briefly. If a device is slower than that, the
 * call fails and goes on running. The caller is woken when it has ended, and begins again from the
 * start. When it comes to the same call, it gets the recorded result. For the loop's thread alone.
 */
#pragma once

#include "pmc/loop.h"
#include "pmc/waiter.h"
#include "pool.h"

/* The try that such a caller is making. All zero while there is none. */
struct pmc_attempt {
    int64_t since;         /* when the caller first tried, which also tells it from the others */
    int64_t wait;          /* how long this try's waits may take together */
    int64_t deadline;      /* of those; 0 until the first, so that reading a spec uses none of it */
    unsigned late_results; /* how many it has been given */
    struct pmc_waiters *awaited; /* set once a call has failed that is worth trying again */
};

/* Registers of a device that pmc_device_set_find has just given. */
struct pmc_transfer {
    struct pmc_device *device;
    uint32_t nic_addr;
    size_t count;
    const uint32_t *indexes;
    const uint64_t *values; /* to write and then read back; NULL to read */
};

/* What a call is to do. It borrows everything. */
struct pmc_call_arguments {
    pmc_device_task *task;
    struct pmc_transfer transfer; /* its device is NULL for a task on the list */
    struct pmc_driver_setting setting;
};

struct pmc_late_call {
    struct pmc_late_call *next;
    int64_t since; /* its caller's */
    struct pmc_call_arguments arguments;
    struct pmc_device_worker *worker; /* NULL once it has ended, or is overdue */
    bool succeeded;
    struct pmc_error error;
    uint32_t indexes[];
};

/* Those of one pool. */
struct pmc_late_calls {
    struct pmc_loop *loop;
    struct pmc_device_pool *pool;
    struct pmc_late_call *first;
    struct pmc_waiters waiters;
    struct pmc_timer timer;
};

void pmc_late_calls_open(struct pmc_late_calls *calls, struct pmc_loop *loop,
                         struct pmc_device_pool *pool);
/* Wakes all who wait. */
void pmc_late_calls_close(struct pmc_late_calls *calls);

/* Records a call that is still running. `overdue` is its result if it does not end in time. */
void pmc_late_calls_add(struct pmc_late_calls *calls, struct pmc_attempt *attempt,
                        const struct pmc_call_arguments *arguments,
                        struct pmc_device_worker *worker, const struct pmc_error *overdue);
/* The same call from one of the caller's earlier tries, or NULL. */
const struct pmc_late_call *pmc_late_calls_find(const struct pmc_late_calls *calls,
                                                const struct pmc_attempt *attempt,
                                                const struct pmc_call_arguments *arguments);
/* Whether one of those tries has begun this task. */
bool pmc_late_calls_began(const struct pmc_late_calls *calls, const struct pmc_attempt *attempt,
                          pmc_device_task *task);
/* Has the caller try again when a call has ended, unless it has been trying for too long. */
void pmc_late_calls_await(struct pmc_late_calls *calls, struct pmc_attempt *attempt);
