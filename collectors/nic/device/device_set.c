#include "device_set.h"

#include <dirent.h>
#include <errno.h>

#include "pmc/suggest.h"

struct pmc_device_set *pmc_device_set_new(const struct pmc_source *source, const char *sysfs,
                                          struct pmc_device *configured)
{
    struct pmc_device_set *set = calloc(1, sizeof *set);
    if (!set || !(set->pool.list = pmc_device_list_new(source, sysfs))) {
        pmc_device_release(configured);
        free(set);
        return NULL;
    }
    set->source = source;
    set->configured = configured;
    set->gaps = (struct pmc_gaps){.kind = "source", .name = source->name};
    set->faults.gaps = &set->gaps;
    return set;
}

void pmc_device_set_free(struct pmc_device_set *set)
{
    pmc_faults_end_round(&set->faults);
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

static int64_t share_of(int64_t deadline)
{
    int64_t now = pmc_now();
    return now + PMC_MIN(PMC_DEVICE_WAIT, PMC_MAX(deadline - now, 0) / 2);
}

static bool list_is_lent(struct pmc_device_set *set)
{
    if (set->lister && pmc_worker_wait(set->lister->thread, 0))
        set->lister = NULL;
    return set->lister;
}

/* An idle worker for a call on a device, or with NULL on the list, if that is free too. */
static struct pmc_device_worker *worker_for(struct pmc_device_set *set, struct pmc_device *device,
                                            int64_t until, struct pmc_error *error)
{
    for (int attempt = 0; attempt < 2; attempt++) {
        bool lent = list_is_lent(set) || (device && device->turn == PMC_DEVICE_BUSY);
        struct pmc_device_worker *worker = lent ? NULL : pmc_device_pool_idle(&set->pool);
        if (worker)
            return worker;
        pmc_device_pool_wait_briefly(&set->pool, until);
    }
    unanswered(set, device, "has still not answered an earlier request", error);
    return NULL;
}

static bool call(struct pmc_device_set *set, struct pmc_device_worker *worker,
                 pmc_device_task *task, struct pmc_device *device, int64_t until,
                 struct pmc_error *error)
{
    if (!pmc_device_pool_post(&set->pool, worker, task, device, error))
        return false;
    if (!pmc_worker_wait(worker->thread, until)) {
        set->lister = device ? NULL : worker;
        return unanswered(set, device, "did not answer in time", error);
    }
    if (!worker->call->succeeded)
        *error = worker->call->error;
    return worker->call->succeeded;
}

/* Listing a class asks nothing of a driver, so the loop's thread may do it. */
static bool has_nothing(const struct pmc_device_list *list)
{
    if (!list->folder || list->devices)
        return false;
    DIR *folder = opendir(list->folder);
    if (!folder)
        return errno == ENOENT;
    const struct dirent *entry;
    while ((entry = readdir(folder)) && entry->d_name[0] == '.') {
    }
    bool empty = !entry;
    closedir(folder);
    return empty;
}

static bool discover(struct pmc_device_set *set, pmc_device_task *task, int64_t until,
                     struct pmc_error *error)
{
    if (!list_is_lent(set) && has_nothing(set->pool.list))
        return true;
    struct pmc_device_worker *worker = worker_for(set, NULL, until, error);
    return worker && call(set, worker, task, NULL, until, error);
}

struct pmc_device *pmc_device_set_first(struct pmc_device_set *set)
{
    return list_is_lent(set) ? NULL : set->pool.list->devices;
}

bool pmc_device_set_answered(const struct pmc_device_set *set, const struct pmc_device *device,
                             struct pmc_error *error)
{
    return (device->turn != PMC_DEVICE_BUSY && device->round == set->pool.round) ||
           unanswered(set, device, "did not answer in time", error);
}

static bool visit_all(struct pmc_device_set *set, bool reading, int64_t deadline,
                      struct pmc_error *error)
{
    int64_t until = share_of(deadline);
    set->pool.round++;
    if (!discover(set, reading ? pmc_task_discover_and_read : pmc_task_discover, until, error) ||
        !pmc_device_pool_round(&set->pool, reading, until, error))
        return false;
    const struct pmc_device *device = set->pool.list->devices;
    while (device && !pmc_device_set_answered(set, device, error))
        device = device->hh.next;
    return device || !set->pool.list->devices;
}

bool pmc_device_set_refresh(struct pmc_device_set *set, int64_t deadline, struct pmc_error *error)
{
    if (!set->configured)
        return visit_all(set, false, deadline, error);
    int64_t until = share_of(deadline);
    struct pmc_device_worker *worker = worker_for(set, set->configured, until, error);
    return worker && (set->configured->fd >= 0 ||
                      call(set, worker, pmc_task_open, set->configured, until, error));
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
    int64_t until = share_of(deadline);
    if (!discover(set, pmc_task_discover, until, error))
        return NULL;
    struct pmc_device *device = set->pool.list->devices;
    while (device && strcmp(device->name, name) != 0)
        device = device->hh.next;
    if (device) {
        struct pmc_device_worker *worker = worker_for(set, device, until, error);
        if (!worker || (device->stale & PMC_STALE_CATALOGUE &&
                        !call(set, worker, pmc_task_enumerate, device, until, error)))
            return NULL;
        if (device->catalogue->count)
            return device;
    }
    no_such_device(set, name, error);
    return NULL;
}

struct pmc_nic_state *pmc_device_set_transfer(struct pmc_device_set *set,
                                              const struct pmc_transfer *transfer, int64_t deadline,
                                              struct pmc_error *error)
{
    int64_t until = share_of(deadline);
    struct pmc_device_worker *worker = worker_for(set, transfer->device, until, error);
    if (!worker)
        return NULL;
    struct pmc_batch *batch = &worker->call->batch;
    if (!pmc_batch_resize(batch, transfer->count)) {
        pmc_fail_memory(error);
        return NULL;
    }
    /* Copied, since the call may outlive its caller. */
    for (size_t i = 0; i < transfer->count; i++) {
        batch->indexes[i] = transfer->indexes[i];
        batch->values[i] = transfer->values ? transfer->values[i] : 0;
    }
    batch->nic_addr = transfer->nic_addr;
    pmc_device_task *task = transfer->values ? pmc_task_write : pmc_task_read;
    return call(set, worker, task, transfer->device, until, error)
               ? pmc_device_nic_state(transfer->device, transfer->nic_addr)
               : NULL;
}

bool pmc_device_set_tell_driver(struct pmc_device_set *set, enum pmc_driver_setting setting,
                                uint64_t job, uint64_t value, int64_t deadline,
                                struct pmc_error *error)
{
    int64_t until = share_of(deadline);
    struct pmc_device_worker *worker = worker_for(set, set->configured, until, error);
    if (!worker)
        return false;
    worker->call->setting = setting;
    worker->call->job = job;
    worker->call->value = value;
    return call(set, worker, pmc_task_tell_driver, set->configured, until, error);
}
