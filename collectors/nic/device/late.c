#include "late.h"

#include <stdlib.h>
#include <string.h>

/* A caller may queue behind others and make several calls, but not for longer than this. */
#define CALLER_LIMIT (10 * PMC_SECOND)
/* The results are kept until no caller can come back for them. */
#define RESULT_LIFETIME (CALLER_LIMIT + 2 * PMC_DEVICE_WAIT)
/* Slow devices are rare, so the loop looks in on them, and quick calls need signal nothing. */
#define POLL_INTERVAL (10 * PMC_MILLISECOND)

static void release_worker(struct pmc_late_call *call)
{
    if (call->worker)
        call->worker->result_wanted = false;
    call->worker = NULL;
}

/* False while it is still worth waiting for. */
static bool take_result(struct pmc_late_call *call)
{
    const struct pmc_device_worker *worker = call->worker;
    if (pmc_worker_wait(worker->thread, 0)) {
        call->succeeded = worker->call->succeeded;
        call->error = worker->call->error;
    } else if (pmc_now() < worker->posted + PMC_DEVICE_WAIT) {
        return false;
    }
    release_worker(call);
    return true;
}

static void drop(struct pmc_late_call **link)
{
    struct pmc_late_call *call = *link;
    *link = call->next;
    release_worker(call);
    pmc_device_release(call->arguments.transfer.device);
    free(call);
}

static void poll_calls(void *data)
{
    struct pmc_late_calls *calls = data;
    bool running = pmc_device_pool_may_answer(calls->pool, NULL), one_ended = false;
    int64_t now = pmc_now();
    struct pmc_late_call **link = &calls->first;
    while (*link) {
        struct pmc_late_call *call = *link;
        if (call->worker && take_result(call))
            one_ended = true;
        if (now > call->since + RESULT_LIFETIME)
            drop(link);
        else
            link = &call->next;
    }

    if (running)
        pmc_loop_schedule(calls->loop, &calls->timer, now + POLL_INTERVAL);
    else if (calls->first)
        pmc_loop_schedule(calls->loop, &calls->timer, now + RESULT_LIFETIME);
    if (one_ended || !running)
        pmc_waiters_wake(&calls->waiters);
}

void pmc_late_calls_open(struct pmc_late_calls *calls, struct pmc_loop *loop,
                         struct pmc_device_pool *pool)
{
    *calls = (struct pmc_late_calls){
        .loop = loop, .pool = pool, .timer = {.fire = poll_calls, .data = calls}};
}

void pmc_late_calls_close(struct pmc_late_calls *calls)
{
    pmc_loop_schedule(calls->loop, &calls->timer, 0);
    while (calls->first)
        drop(&calls->first);
    pmc_waiters_wake(&calls->waiters);
}

static bool has_given_up(const struct pmc_attempt *attempt)
{
    return pmc_now() > attempt->since + CALLER_LIMIT;
}

void pmc_late_calls_await(struct pmc_late_calls *calls, struct pmc_attempt *attempt)
{
    if (!has_given_up(attempt))
        attempt->awaited = &calls->waiters;
    int64_t due = pmc_now() + POLL_INTERVAL;
    if (!calls->timer.due || calls->timer.due > due)
        pmc_loop_schedule(calls->loop, &calls->timer, due);
}

void pmc_late_calls_add(struct pmc_late_calls *calls, struct pmc_attempt *attempt,
                        const struct pmc_call_arguments *arguments,
                        struct pmc_device_worker *worker, const struct pmc_error *overdue)
{
    const struct pmc_transfer *transfer = &arguments->transfer;
    if (has_given_up(attempt))
        return;
    struct pmc_late_call *call = malloc(sizeof *call + transfer->count * sizeof *call->indexes);
    if (!call)
        return;
    *call = (struct pmc_late_call){.next = calls->first,
                                   .since = attempt->since,
                                   .arguments = *arguments,
                                   .worker = worker,
                                   .error = *overdue};
    for (size_t i = 0; i < transfer->count; i++)
        call->indexes[i] = transfer->indexes[i];
    call->arguments.transfer.indexes = call->indexes;
    call->arguments.transfer.values = NULL; /* one caller writes the same ones at every try */
    if (transfer->device)
        pmc_device_hold(transfer->device);
    worker->result_wanted = true;
    calls->first = call;
    pmc_late_calls_await(calls, attempt);
}

static bool same_transfer(const struct pmc_transfer *a, const struct pmc_transfer *b)
{
    if (a->device != b->device || a->nic_addr != b->nic_addr || a->count != b->count)
        return false;
    return !a->count || memcmp(a->indexes, b->indexes, a->count * sizeof *a->indexes) == 0;
}

static bool same_setting(const struct pmc_driver_setting *a, const struct pmc_driver_setting *b)
{
    return a->what == b->what && a->job == b->job && a->value == b->value;
}

const struct pmc_late_call *pmc_late_calls_find(const struct pmc_late_calls *calls,
                                                const struct pmc_attempt *attempt,
                                                const struct pmc_call_arguments *arguments)
{
    for (const struct pmc_late_call *call = calls->first; call; call = call->next)
        if (call->since == attempt->since && call->arguments.task == arguments->task &&
            same_transfer(&call->arguments.transfer, &arguments->transfer) &&
            same_setting(&call->arguments.setting, &arguments->setting))
            return call;
    return NULL;
}

bool pmc_late_calls_began(const struct pmc_late_calls *calls, const struct pmc_attempt *attempt,
                          pmc_device_task *task)
{
    for (const struct pmc_late_call *call = calls->first; call; call = call->next)
        if (call->since == attempt->since && call->arguments.task == task)
            return true;
    return false;
}
