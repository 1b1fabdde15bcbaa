#include "pmc/waiter.h"

void pmc_waiters_add(struct pmc_waiters *waiters, struct pmc_waiter *waiter)
{
    pmc_waiter_cancel(waiter);
    LIST_INSERT_HEAD(waiters, waiter, link);
    waiter->waiting = true;
}

void pmc_waiters_wake(struct pmc_waiters *waiters)
{
    struct pmc_waiters oldest_first = LIST_HEAD_INITIALIZER(oldest_first);
    struct pmc_waiter *waiter;

    while ((waiter = LIST_FIRST(waiters)))
        pmc_waiters_add(&oldest_first, waiter);
    while ((waiter = LIST_FIRST(&oldest_first))) {
        pmc_waiter_cancel(waiter);
        waiter->wake(waiter->data);
    }
}

void pmc_waiter_cancel(struct pmc_waiter *waiter)
{
    if (waiter->waiting)
        LIST_REMOVE(waiter, link);
    waiter->waiting = false;
}
