/* Work on devices that a timer starts, so that no scrape has to. It never makes the loop wait long.
 */
#pragma once

#include "collectors/nic/device/late.h"

/* The most that one try waits for devices. Each call gets half of what is left. */
#define PMC_ATTEMPT_WAIT (300 * PMC_MILLISECOND)

/* Embedded in its owner, who fills the first four members and zeroes the rest. */
struct pmc_repair {
    struct pmc_loop *loop;
    struct pmc_attempt *attempt; /* the one that all the device sets look at */
    /* If it meets a slow device, it is run again from the start once that has answered. */
    void (*run)(void *data);
    void *data;

    struct pmc_timer timer;
    struct pmc_waiter waiter;
    int64_t since; /* its first try, while it waits for a device */
};

/* Runs it after a delay, unless it is to run sooner anyway. */
void pmc_repair_schedule(struct pmc_repair *repair, int64_t delay);
void pmc_repair_cancel(struct pmc_repair *repair);

/* A try of a repair or of a request goes between these. The second gives what to wait for, or NULL.
 */
void pmc_attempt_begin(struct pmc_attempt *attempt, int64_t since, int64_t wait);
struct pmc_waiters *pmc_attempt_end(struct pmc_attempt *attempt);
