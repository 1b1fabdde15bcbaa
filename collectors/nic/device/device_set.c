#include "device_set.h"

#include "pmc/suggest.h"

struct pmc_device_set *pmc_device_set_new(const struct pmc_source *source,
                                          const struct pmc_host *host, struct pmc_attempt *attempt,
                                          struct pmc_device *configured)
{
    struct pmc_device_set *set = calloc(1, sizeof *set);
    if (set)
        set->pool.list = pmc_device_list_new(source, host->sysfs);
    if (!set || !set->pool.list) {
        pmc_device_release(configured);
        free(set);
        return NULL;
    }
    set->source = source;
    set->configured = configured;
    set->attempt = attempt;
    set->gaps = (struct pmc_gaps){.kind = "source", .name = source->name};
    pmc_late_calls_open(&set->late, host->loop, &set->pool);
    return set;
}

void pmc_device_set_free(struct pmc_device_set *set)
{
    pmc_late_calls_close(&set->late);
    pmc_gaps_clear_all(&set->gaps);
    json_decref(set->driver_settings);
    if (set->configured)
        set->configured->removed = true;
    /* Ours go first, so that a worker is the one to close a device, which can block. */
    pmc_device_release(set->configured);
    pmc_device_list_release(set->pool.list);
    pmc_device_pool_close(&set->pool);
    free(set);
}

void pmc_device_set_use_filter(struct pmc_device_set *set, struct pmc_nic_filter *filter)
{
    if (!pmc_nic_filter_equals(set->pool.filter, filter))
        pmc_nic_filter_assign(&set->pool.filter, filter);
}

static bool unanswered(const struct pmc_device_set *set, const struct pmc_device *device,
                       const char *how, struct pmc_error *error)
{
    return pmc_fail(
        error, PMC_TIMEOUT, "check the device and its driver; it is tried again once it answers",
        "%s%s%s %s", set->source->name, device ? "/" : "", device ? device->name : "", how);
}

static int64_t share_of(const struct pmc_device_set *set, int64_t deadline)
{
    struct pmc_attempt *attempt = set->attempt;
    int64_t now = pmc_now();
    if (attempt->since && !attempt->deadline)
        attempt->deadline = now + attempt->wait;
    if (attempt->since)
        deadline = PMC_MIN(deadline, attempt->deadline);
    return now + PMC_MIN(PMC_DEVICE_WAIT, PMC_MAX(deadline - now, 0) / 2);
}

static bool list_is_lent(struct pmc_device_set *set)
{
    if (set->lister && pmc_worker_wait(set->lister->thread, 0))
        set->lister = NULL;
    return set->lister;
}

static bool is_lent(struct pmc_device_set *set, const struct pmc_device *device)
{
    return list_is_lent(set) || (device && device->use == PMC_DEVICE_BUSY);
}

static bool still_unanswered(struct pmc_device_set *set, const struct pmc_device *device,
                             struct pmc_error *error)
{
    return unanswered(set, device, "has still not answered an earlier request", error);
}

/* Waits until no worker has the list or, unless it is NULL, the device. */
static bool wait_until_returned(struct pmc_device_set *set, const struct pmc_device *device,
                                int64_t until, struct pmc_error *error)
{
    if (!is_lent(set, device))
        return true;
    if (set->attempt->since && pmc_device_pool_may_answer(&set->pool, device)) {
        pmc_late_calls_await(&set->late, set->attempt);
        return still_unanswered(set, device, error);
    }
    if (!set->attempt->since) {
        pmc_device_pool_wait_for_left(&set->pool, device, until);
        if (is_lent(set, device))
            pmc_device_pool_wait_briefly(&set->pool, until);
    }
    if (is_lent(set, device))
        return still_unanswered(set, device, error);
    return true;
}

static struct pmc_device_worker *wait_for_worker(struct pmc_device_set *set, int64_t until)
{
    struct pmc_device_worker *worker = pmc_device_pool_idle(&set->pool);
    if (worker)
        return worker;
    pmc_device_pool_wait_briefly(&set->pool, until);
    worker = pmc_device_pool_idle(&set->pool);
    if (!worker && set->attempt->since && pmc_device_pool_may_answer(&set->pool, NULL))
        pmc_late_calls_await(&set->late, set->attempt);
    return worker;
}

/* They are copied, since the call may outlive its caller. */
static bool copy_arguments(struct pmc_device_call *call, const struct pmc_call_arguments *arguments)
{
    const struct pmc_transfer *transfer = &arguments->transfer;
    struct pmc_batch *batch = &call->batch;
    if (!pmc_batch_resize(batch, transfer->count))
        return false;
    for (size_t i = 0; i < transfer->count; i++) {
        batch->indexes[i] = transfer->indexes[i];
        batch->values[i] = transfer->values ? transfer->values[i] : 0;
    }
    batch->nic_addr = transfer->nic_addr;
    call->setting = arguments->setting;
    return true;
}

static bool give_late_result(struct pmc_device_set *set, const struct pmc_late_call *late,
                             int64_t until, struct pmc_error *error)
{
    if (late->worker)
        pmc_late_calls_await(&set->late, set->attempt);
    if (!late->succeeded) {
        *error = late->error;
        return false;
    }
    set->attempt->late_results++;
    /* What the call left behind may be with another caller's worker by now. */
    return wait_until_returned(set, late->arguments.transfer.device, until, error);
}

static bool call(struct pmc_device_set *set, const struct pmc_call_arguments *arguments,
                 int64_t until, struct pmc_error *error)
{
    struct pmc_device *device = arguments->transfer.device;
    const struct pmc_late_call *late = pmc_late_calls_find(&set->late, set->attempt, arguments);
    if (late)
        return give_late_result(set, late, until, error);

    if (!wait_until_returned(set, device, until, error))
        return false;
    struct pmc_device_worker *worker = wait_for_worker(set, until);
    if (!worker)
        return still_unanswered(set, device, error);
    if (!copy_arguments(worker->call, arguments))
        return pmc_fail_memory(error);
    if (!pmc_device_pool_post(&set->pool, worker, arguments->task, device, error))
        return false;

    if (!pmc_worker_wait(worker->thread, until)) {
        if (!device)
            set->lister = worker;
        unanswered(set, device, "did not answer in time", error);
        if (set->attempt->since) {
            pmc_device_pool_leave_early(&set->pool, worker->posted);
            pmc_late_calls_add(&set->late, set->attempt, arguments, worker, error);
        }
        return false;
    }
    if (!worker->call->succeeded)
        *error = worker->call->error;
    return worker->call->succeeded;
}

/* For a task that needs nothing but the device, or with NULL the list. */
static bool call_on(struct pmc_device_set *set, pmc_device_task *task, struct pmc_device *device,
                    int64_t until, struct pmc_error *error)
{
    const struct pmc_call_arguments arguments = {.task = task, .transfer.device = device};
    return call(set, &arguments, until, error);
}

static bool discover(struct pmc_device_set *set, int64_t until, struct pmc_error *error)
{
    const struct pmc_device_list *list = set->pool.list;
    if (!wait_until_returned(set, NULL, until, error))
        return false;
    bool filter_changed = list->listed && list->filter != set->pool.filter;
    if (filter_changed || set->source->may_have_changed(list))
        return call_on(set, pmc_task_discover, NULL, until, error);
    return true;
}

int pmc_device_set_notifications(struct pmc_device_set *set)
{
    if (!set->source->notifications || list_is_lent(set))
        return -1;
    return set->source->notifications(set->pool.list);
}

struct pmc_device *pmc_device_set_first(struct pmc_device_set *set)
{
    return list_is_lent(set) ? NULL : set->pool.list->devices;
}

bool pmc_device_set_answered(const struct pmc_device_set *set, const struct pmc_device *device,
                             struct pmc_error *error)
{
    if (device->use != PMC_DEVICE_BUSY && device->round == set->pool.round)
        return true;
    return unanswered(set, device, "did not answer in time", error);
}

static bool run_round(struct pmc_device_set *set, bool reading, int64_t until,
                      struct pmc_error *error)
{
    struct pmc_device_pool *pool = &set->pool;
    int64_t began = pmc_now();
    if (!pmc_device_pool_round(pool, reading, until, error))
        return false;
    if (set->attempt->since) {
        pmc_device_pool_leave_early(pool, began);
        return true;
    }
    /* Or a job could keep a slow device out of every scrape, by reading it without a pause. */
    if (pmc_device_pool_wait_for_left(pool, NULL, until))
        return pmc_device_pool_round(pool, reading, until, error);
    return true;
}

static bool visit_all(struct pmc_device_set *set, bool reading, int64_t deadline,
                      struct pmc_error *error)
{
    int64_t until = share_of(set, deadline);
    set->pool.round++;
    bool listed = reading && set->source->read_all
                      ? call_on(set, pmc_task_discover_and_read, NULL, until, error)
                      : discover(set, until, error);
    if (!listed || !run_round(set, reading, until, error))
        return false;

    const struct pmc_device *first = set->pool.list->devices;
    for (const struct pmc_device *device = first; device; device = device->hh.next)
        if (pmc_device_set_answered(set, device, error))
            return true;
    return !first;
}

bool pmc_device_set_refresh(struct pmc_device_set *set, int64_t deadline, struct pmc_error *error)
{
    if (!set->configured)
        return visit_all(set, false, deadline, error);
    int64_t until = share_of(set, deadline);
    if (!wait_until_returned(set, set->configured, until, error))
        return false;
    return set->configured->fd >= 0 || call_on(set, pmc_task_open, set->configured, until, error);
}

bool pmc_device_set_read_all(struct pmc_device_set *set, int64_t deadline, struct pmc_error *error)
{
    return visit_all(set, true, deadline, error);
}

static void no_such_device(const struct pmc_device_set *set, const char *name,
                           struct pmc_error *error)
{
    struct pmc_suggestions suggestions = {.wanted = name};
    for (const struct pmc_device *device = set->pool.list->devices; device;
         device = device->hh.next)
        if (strcmp(device->name, name) != 0)
            pmc_suggestions_offer(&suggestions, device->name);
    pmc_error_set(error, PMC_OFFLINE,
                  "GET /api/v1/devices lists those that have registers and pass the nics filters",
                  "there is no device %s/%s", set->source->name, name);
    pmc_suggestions_hint(&suggestions, error);
}

struct pmc_device *pmc_device_set_find(struct pmc_device_set *set, const char *name,
                                       int64_t deadline, struct pmc_error *error)
{
    if (set->configured)
        return set->configured;
    int64_t until = share_of(set, deadline);
    if (!discover(set, until, error))
        return NULL;
    struct pmc_device *device = set->pool.list->devices;
    while (device && strcmp(device->name, name) != 0)
        device = device->hh.next;
    if (device && !wait_until_returned(set, device, until, error))
        return NULL;
    if (device && device->stale & PMC_STALE_CATALOGUE &&
        !call_on(set, pmc_task_enumerate, device, until, error))
        return NULL;
    if (device && device->catalogue->count)
        return device;
    no_such_device(set, name, error);
    return NULL;
}

struct pmc_nic_state *pmc_device_set_transfer(struct pmc_device_set *set,
                                              const struct pmc_transfer *transfer, int64_t deadline,
                                              struct pmc_error *error)
{
    const struct pmc_call_arguments arguments = {
        .task = transfer->values ? pmc_task_write : pmc_task_read, .transfer = *transfer};
    if (!call(set, &arguments, share_of(set, deadline), error))
        return NULL;
    struct pmc_nic_state *nic = pmc_device_nic_state(transfer->device, transfer->nic_addr);
    if (!nic)
        pmc_fail_memory(error);
    return nic;
}

bool pmc_device_set_tell_driver(struct pmc_device_set *set, struct pmc_driver_setting setting,
                                int64_t deadline, struct pmc_error *error)
{
    const struct pmc_call_arguments arguments = {
        .task = pmc_task_tell_driver, .transfer.device = set->configured, .setting = setting};
    return call(set, &arguments, share_of(set, deadline), error);
}
