#include "repair.h"

void pmc_attempt_begin(struct pmc_attempt *attempt, int64_t since, int64_t wait)
{
    *attempt = (struct pmc_attempt){.since = since, .wait = wait};
}

struct pmc_waiters *pmc_attempt_end(struct pmc_attempt *attempt)
{
    struct pmc_waiters *awaited = attempt->awaited;
    *attempt = (struct pmc_attempt){0};
    return awaited;
}

/* Through the timer, since a set also wakes its waiters in the middle of a reload. */
static void wake(void *data)
{
    pmc_repair_schedule(data, 0);
}

static void fire(void *data)
{
    struct pmc_repair *repair = data;
    pmc_waiter_cancel(&repair->waiter);
    if (!repair->since)
        repair->since = pmc_now();
    pmc_attempt_begin(repair->attempt, repair->since, PMC_ATTEMPT_WAIT);
    repair->run(repair->data);
    struct pmc_waiters *awaited = pmc_attempt_end(repair->attempt);
    if (awaited) {
        repair->waiter = (struct pmc_waiter){.wake = wake, .data = repair};
        pmc_waiters_add(awaited, &repair->waiter);
    } else {
        repair->since = 0;
    }
}

void pmc_repair_schedule(struct pmc_repair *repair, int64_t delay)
{
    int64_t due = pmc_now() + delay;
    if (repair->timer.due && repair->timer.due <= due)
        return;
    repair->timer.fire = fire;
    repair->timer.data = repair;
    pmc_loop_schedule(repair->loop, &repair->timer, due);
}

void pmc_repair_cancel(struct pmc_repair *repair)
{
    if (repair->timer.due)
        pmc_loop_schedule(repair->loop, &repair->timer, 0);
    pmc_waiter_cancel(&repair->waiter);
    repair->since = 0;
}
