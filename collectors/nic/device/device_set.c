#include "device_set.h"

#include <dirent.h>
#include <errno.h>

#include "pmc/duration.h"
#include "pmc/suggest.h"

#define WAIT_LIMIT (3 * PMC_SECOND)
/* A call is not stuck before this age, so a hurried scrape cannot make the next one fail. */
#define GRACE (500 * PMC_MILLISECOND)

struct pmc_device_set *pmc_device_set_new(const struct pmc_source *source, const char *sysfs,
                                          struct pmc_device *configured)
{
    struct pmc_device_set *set = calloc(1, sizeof *set);
    if (!set || !(set->call = calloc(1, sizeof *set->call))) {
        pmc_device_free(configured);
        free(set);
        return NULL;
    }
    set->source = source;
    set->configured = set->call->configured = configured;
    set->gaps = (struct pmc_gaps){.kind = "source", .name = source->name};
    set->faults.gaps = &set->gaps;
    if ((set->list = set->call->list = pmc_device_list_new(source, sysfs)) &&
        (set->worker = pmc_worker_new(source->name, set->call, pmc_device_call_free)))
        return set;
    pmc_device_call_free(set->call);
    free(set);
    return NULL;
}

void pmc_device_set_free(struct pmc_device_set *set)
{
    if (!set)
        return;
    pmc_faults_end_round(&set->faults);
    pmc_gaps_clear_all(&set->gaps);
    json_decref(set->filter);
    json_decref(set->driver_settings);
    pmc_worker_free(set->worker);
    free(set);
}

void pmc_device_set_set_filter(struct pmc_device_set *set, json_t *filter)
{
    json_decref(set->filter);
    set->filter = json_incref(filter);
}

static bool unanswered(const struct pmc_device_set *set, const char *how, struct pmc_error *error)
{
    return pmc_fail(error, PMC_TIMEOUT,
                    "check the device and its driver; it is tried again once it answers",
                    "%s%s%s %s", set->source->name, set->configured ? "/" : "",
                    set->configured ? set->configured->name : "", how);
}

static int64_t share_of(int64_t deadline, int64_t now)
{
    return now + PMC_MIN(WAIT_LIMIT, PMC_MAX(deadline - now, 0) / 2);
}

static bool wait_idle(struct pmc_device_set *set, int64_t deadline, struct pmc_error *error)
{
    int64_t share = share_of(deadline, pmc_now());
    return pmc_worker_wait(set->worker, PMC_MIN(share, set->posted + GRACE)) ||
           unanswered(set, "has still not answered an earlier request", error);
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

/* Posts the call to an idle worker, and waits for it. */
static bool call(struct pmc_device_set *set, pmc_device_task *task, int64_t deadline,
                 struct pmc_error *error)
{
    set->call->task = task;
    set->posted = pmc_now();
    if ((errno = pmc_worker_post(set->worker, pmc_device_call_run)))
        return pmc_fail(error, PMC_LIMIT, "raise the daemon's limit on tasks",
                        "cannot start a thread for %s: %m", set->source->name);
    if (!pmc_worker_wait(set->worker, share_of(deadline, set->posted)))
        return unanswered(set, "did not answer in time", error);
    if (!set->call->succeeded)
        *error = set->call->error;
    return set->call->succeeded;
}

static bool call_on_list(struct pmc_device_set *set, pmc_device_task *task, int64_t deadline,
                         struct pmc_error *error)
{
    struct pmc_device_list *list = set->list;
    if (list->filter != set->filter && !json_equal(list->filter, set->filter)) {
        list->listed = false;
        json_decref(list->filter);
        list->filter = json_incref(set->filter);
    }
    return has_nothing(list) || call(set, task, deadline, error);
}

struct pmc_device *pmc_device_set_known(struct pmc_device_set *set)
{
    return pmc_worker_wait(set->worker, 0) ? set->list->devices : NULL;
}

bool pmc_device_set_refresh(struct pmc_device_set *set, int64_t deadline, struct pmc_error *error)
{
    if (!wait_idle(set, deadline, error))
        return false;
    if (!(set->call->device = set->configured))
        return call_on_list(set, pmc_task_refresh, deadline, error);
    return set->configured->fd >= 0 || call(set, pmc_task_open, deadline, error);
}

bool pmc_device_set_read_all(struct pmc_device_set *set, int64_t deadline, struct pmc_error *error)
{
    return wait_idle(set, deadline, error) && call_on_list(set, pmc_task_read_all, deadline, error);
}

struct pmc_device *pmc_device_set_find(struct pmc_device_set *set, const char *name,
                                       int64_t deadline, struct pmc_error *error)
{
    if (set->configured)
        return set->configured;
    if (!wait_idle(set, deadline, error))
        return NULL;
    snprintf(set->call->wanted, sizeof set->call->wanted, "%s", name);
    set->call->device = NULL;
    if (!call_on_list(set, pmc_task_find, deadline, error))
        return NULL;
    if (set->call->device)
        return set->call->device;

    struct pmc_suggestions suggestions = {.wanted = name};
    for (const struct pmc_device *device = set->list->devices; device; device = device->hh.next)
        if (strcmp(device->name, name) != 0)
            pmc_suggestions_offer(&suggestions, device->name);
    pmc_error_set(error, PMC_OFFLINE,
                  "GET /api/v1/devices lists those that have registers and pass the nics filters",
                  "there is no device %s/%s", set->source->name, name);
    pmc_suggestions_hint(&suggestions, error);
    return NULL;
}

struct pmc_nic_state *pmc_device_set_transfer(struct pmc_device_set *set,
                                              const struct pmc_transfer *transfer, int64_t deadline,
                                              struct pmc_error *error)
{
    if (!wait_idle(set, deadline, error))
        return NULL;
    struct pmc_batch *batch = &set->call->batch;
    if (!pmc_batch_resize(batch, transfer->count)) {
        pmc_fail_memory(error);
        return NULL;
    }
    /* Copied, since the call may outlive its caller. */
    for (size_t i = 0; i < transfer->count; i++) {
        batch->indexes[i] = transfer->indexes[i];
        batch->values[i] = transfer->values ? transfer->values[i] : 0;
    }
    set->call->device = transfer->device;
    batch->nic_addr = transfer->nic_addr;
    bool done = call(set, transfer->values ? pmc_task_write : pmc_task_read, deadline, error);
    return done ? pmc_device_nic_state(transfer->device, transfer->nic_addr) : NULL;
}

bool pmc_device_set_tell_driver(struct pmc_device_set *set, enum pmc_driver_setting setting,
                                uint64_t job, uint64_t value, int64_t deadline,
                                struct pmc_error *error)
{
    if (!wait_idle(set, deadline, error))
        return false;
    set->call->device = set->configured;
    set->call->setting = setting;
    set->call->job = job;
    set->call->value = value;
    return call(set, pmc_task_tell_driver, deadline, error);
}
