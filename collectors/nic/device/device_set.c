#include "device_set.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "device_list.h"
#include "pmc/suggest.h"
#include "tasks.h"

#define WAIT_LIMIT (3 * PMC_SECOND)
/* A call is not stuck before this age, so a hurried scrape cannot make the next one fail. */
#define GRACE (500 * PMC_MILLISECOND)

static void forget_devices(struct pmc_device_set *set)
{
    pmc_device_list_begin(set);
    pmc_device_list_end(set);
    set->listed = false;
}

static void destroy(void *data)
{
    struct pmc_device_set *set = data;
    forget_devices(set);
    pmc_device_free(set->configured);
    if (set->state)
        set->source->finish(set->state);
    json_decref(set->filter);
    free(set->batch.indexes);
    free(set->batch.values);
    free(set->devices);
    free(set->folder);
    free(set);
}

struct pmc_device_set *pmc_device_set_new(const struct pmc_source *source, const char *sysfs,
                                          struct pmc_device *configured)
{
    struct pmc_device_set *set = calloc(1, sizeof *set);
    if (!set) {
        pmc_device_free(configured);
        return NULL;
    }
    set->source = source;
    set->configured = configured;
    set->gaps = (struct pmc_gaps){.kind = "source", .name = source->name};
    set->faults.gaps = &set->gaps;
    if (source->folder && asprintf(&set->folder, "%s/%s", sysfs, source->folder) < 0)
        set->folder = NULL;
    else
        set->worker = pmc_worker_new(source->name, set, destroy);
    if (!set->worker) {
        destroy(set);
        return NULL;
    }
    return set;
}

void pmc_device_set_free(struct pmc_device_set *set)
{
    if (!set)
        return;
    pmc_faults_end_round(&set->faults);
    pmc_gaps_clear_all(&set->gaps);
    json_decref(set->next_filter);
    json_decref(set->driver_settings);
    pmc_worker_free(set->worker);
}

void pmc_device_set_set_filter(struct pmc_device_set *set, json_t *filter)
{
    json_decref(set->next_filter);
    set->next_filter = json_deep_copy(filter);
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

static bool reclaim(struct pmc_device_set *set, int64_t deadline, struct pmc_error *error)
{
    int64_t share = share_of(deadline, pmc_now());
    return pmc_worker_wait(set->worker, PMC_MIN(share, set->lent + GRACE)) ||
           unanswered(set, "has still not answered an earlier request", error);
}

static void perform(void *data)
{
    struct pmc_device_set *set = data;
    set->succeeded = set->task(set, &set->error);
}

/* Listing a class asks nothing of a driver, so the loop's thread may do it. */
static bool has_nothing(const struct pmc_device_set *set)
{
    if (!set->folder || set->count)
        return false;
    DIR *folder = opendir(set->folder);
    if (!folder)
        return errno == ENOENT;
    const struct dirent *entry;
    while ((entry = readdir(folder)) && entry->d_name[0] == '.') {
    }
    bool empty = !entry;
    closedir(folder);
    return empty;
}

static void adopt_filter(struct pmc_device_set *set)
{
    if (!set->next_filter)
        return;
    if (!json_equal(set->filter, set->next_filter))
        forget_devices(set);
    json_decref(set->filter);
    set->filter = set->next_filter;
    set->next_filter = NULL;
}

/* Lends an idle set to its worker. */
static bool call(struct pmc_device_set *set,
                 bool (*task)(struct pmc_device_set *, struct pmc_error *), int64_t deadline,
                 struct pmc_error *error)
{
    set->task = task;
    set->lent = pmc_now();
    if ((errno = pmc_worker_post(set->worker, perform)))
        return pmc_fail(error, PMC_LIMIT, "raise the daemon's limit on tasks",
                        "cannot start a thread for %s: %m", set->source->name);
    if (!pmc_worker_wait(set->worker, share_of(deadline, set->lent)))
        return unanswered(set, "did not answer in time", error);
    if (!set->succeeded)
        *error = set->error;
    return set->succeeded;
}

/* A call that starts with discovery. */
static bool explore(struct pmc_device_set *set,
                    bool (*task)(struct pmc_device_set *, struct pmc_error *), int64_t deadline,
                    struct pmc_error *error)
{
    adopt_filter(set);
    return has_nothing(set) || call(set, task, deadline, error);
}

bool pmc_device_set_refresh(struct pmc_device_set *set, int64_t deadline, struct pmc_error *error)
{
    if (!reclaim(set, deadline, error))
        return false;
    return (set->configured && set->configured->fd >= 0) ||
           explore(set, pmc_task_refresh, deadline, error);
}

bool pmc_device_set_read_all(struct pmc_device_set *set, int64_t deadline, struct pmc_error *error)
{
    return reclaim(set, deadline, error) && explore(set, pmc_task_read_all, deadline, error);
}

struct pmc_device *pmc_device_set_find(struct pmc_device_set *set, const char *name,
                                       int64_t deadline, struct pmc_error *error)
{
    if (set->configured)
        return set->configured;
    if (!reclaim(set, deadline, error))
        return NULL;
    snprintf(set->wanted, sizeof set->wanted, "%s", name);
    set->device = NULL;
    if (!explore(set, pmc_task_find, deadline, error))
        return NULL;
    if (set->device)
        return set->device;

    struct pmc_suggestions suggestions = {.wanted = name};
    for (size_t i = 0; i < set->count; i++)
        if (strcmp(set->devices[i]->name, name) != 0)
            pmc_suggestions_offer(&suggestions, set->devices[i]->name);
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
    if (!reclaim(set, deadline, error))
        return NULL;
    if (!pmc_batch_resize(set, transfer->count)) {
        pmc_fail_memory(error);
        return NULL;
    }
    /* Copied, since the call may outlive its caller. */
    for (size_t i = 0; i < transfer->count; i++) {
        set->batch.indexes[i] = transfer->indexes[i];
        set->batch.values[i] = transfer->values ? transfer->values[i] : 0;
    }
    set->device = transfer->device;
    set->nic_addr = transfer->nic_addr;
    bool done = call(set, transfer->values ? pmc_task_write : pmc_task_read, deadline, error);
    return done ? set->batch.nic : NULL;
}

bool pmc_device_set_tell_driver(struct pmc_device_set *set, enum pmc_driver_setting setting,
                                uint64_t job, uint64_t value, int64_t deadline,
                                struct pmc_error *error)
{
    if (!reclaim(set, deadline, error))
        return false;
    set->setting = setting;
    set->job = job;
    set->value = value;
    return call(set, pmc_task_tell_driver, deadline, error);
}
