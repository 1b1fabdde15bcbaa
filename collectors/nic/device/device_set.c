#include "device_set.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "device_list.h"
#include "pmc/suggest.h"
#include "tasks.h"

#define PATIENCE (3 * PMC_SECOND)
/* A call is not stuck before this age, so a hurried scrape cannot make the next one fail. */
#define GRACE (500 * PMC_MILLISECOND)

static void forget_devices(struct pmc_bank *bank)
{
    pmc_roster_begin(bank);
    pmc_roster_end(bank);
    bank->listed = false;
}

static void destroy(void *data)
{
    struct pmc_bank *bank = data;
    forget_devices(bank);
    pmc_device_free(bank->configured);
    if (bank->state)
        bank->source->finish(bank->state);
    json_decref(bank->filter);
    free(bank->batch.indexes);
    free(bank->batch.values);
    free(bank->devices);
    free(bank->folder);
    free(bank);
}

struct pmc_bank *pmc_bank_new(const struct pmc_source *source, const char *sysfs,
                              struct pmc_device *configured)
{
    struct pmc_bank *bank = calloc(1, sizeof *bank);
    if (!bank) {
        pmc_device_free(configured);
        return NULL;
    }
    bank->source = source;
    bank->configured = configured;
    bank->gaps = (struct pmc_gaps){.kind = "source", .name = source->name};
    bank->faults.gaps = &bank->gaps;
    if (source->folder && asprintf(&bank->folder, "%s/%s", sysfs, source->folder) < 0)
        bank->folder = NULL;
    else
        bank->worker = pmc_worker_new(source->name, bank, destroy);
    if (!bank->worker) {
        destroy(bank);
        return NULL;
    }
    return bank;
}

void pmc_bank_free(struct pmc_bank *bank)
{
    if (!bank)
        return;
    pmc_faults_settle(&bank->faults);
    pmc_gaps_clear_all(&bank->gaps);
    json_decref(bank->next_filter);
    json_decref(bank->orders);
    pmc_worker_free(bank->worker);
}

void pmc_bank_set_filter(struct pmc_bank *bank, json_t *filter)
{
    json_decref(bank->next_filter);
    bank->next_filter = json_deep_copy(filter);
}

static bool unanswered(const struct pmc_bank *bank, const char *how, struct pmc_error *error)
{
    return pmc_fail(error, PMC_TIMEOUT,
                    "check the device and its driver; it is tried again once it answers",
                    "%s%s%s %s", bank->source->name, bank->configured ? "/" : "",
                    bank->configured ? bank->configured->name : "", how);
}

static int64_t share_of(int64_t deadline, int64_t now)
{
    return now + PMC_MIN(PATIENCE, PMC_MAX(deadline - now, 0) / 2);
}

static bool reclaim(struct pmc_bank *bank, int64_t deadline, struct pmc_error *error)
{
    int64_t share = share_of(deadline, pmc_now());
    return pmc_worker_wait(bank->worker, PMC_MIN(share, bank->lent + GRACE)) ||
           unanswered(bank, "has still not answered an earlier request", error);
}

static void perform(void *data)
{
    struct pmc_bank *bank = data;
    bank->succeeded = bank->task(bank, &bank->error);
}

/* Listing a class asks nothing of a driver, so the loop's thread may do it. */
static bool has_nothing(const struct pmc_bank *bank)
{
    if (!bank->folder || bank->count)
        return false;
    DIR *folder = opendir(bank->folder);
    if (!folder)
        return errno == ENOENT;
    const struct dirent *entry;
    while ((entry = readdir(folder)) && entry->d_name[0] == '.') {
    }
    bool empty = !entry;
    closedir(folder);
    return empty;
}

static void adopt_filter(struct pmc_bank *bank)
{
    if (!bank->next_filter)
        return;
    if (!json_equal(bank->filter, bank->next_filter))
        forget_devices(bank);
    json_decref(bank->filter);
    bank->filter = bank->next_filter;
    bank->next_filter = NULL;
}

/* Lends an idle bank to its worker. */
static bool call(struct pmc_bank *bank, bool (*task)(struct pmc_bank *, struct pmc_error *),
                 int64_t deadline, struct pmc_error *error)
{
    bank->task = task;
    bank->lent = pmc_now();
    if ((errno = pmc_worker_post(bank->worker, perform)))
        return pmc_fail(error, PMC_LIMIT, "raise the daemon's limit on tasks",
                        "cannot start a thread for %s: %m", bank->source->name);
    if (!pmc_worker_wait(bank->worker, share_of(deadline, bank->lent)))
        return unanswered(bank, "did not answer in time", error);
    if (!bank->succeeded)
        *error = bank->error;
    return bank->succeeded;
}

/* A call that starts with discovery. */
static bool explore(struct pmc_bank *bank, bool (*task)(struct pmc_bank *, struct pmc_error *),
                    int64_t deadline, struct pmc_error *error)
{
    adopt_filter(bank);
    return has_nothing(bank) || call(bank, task, deadline, error);
}

bool pmc_bank_refresh(struct pmc_bank *bank, int64_t deadline, struct pmc_error *error)
{
    if (!reclaim(bank, deadline, error))
        return false;
    return (bank->configured && bank->configured->fd >= 0) ||
           explore(bank, pmc_task_refresh, deadline, error);
}

bool pmc_bank_read_all(struct pmc_bank *bank, int64_t deadline, struct pmc_error *error)
{
    return reclaim(bank, deadline, error) && explore(bank, pmc_task_read_all, deadline, error);
}

struct pmc_device *pmc_bank_find(struct pmc_bank *bank, const char *name, int64_t deadline,
                                 struct pmc_error *error)
{
    if (bank->configured)
        return bank->configured;
    if (!reclaim(bank, deadline, error))
        return NULL;
    snprintf(bank->wanted, sizeof bank->wanted, "%s", name);
    bank->device = NULL;
    if (!explore(bank, pmc_task_find, deadline, error))
        return NULL;
    if (bank->device)
        return bank->device;

    struct pmc_suggestions suggestions = {.wanted = name};
    for (size_t i = 0; i < bank->count; i++)
        if (strcmp(bank->devices[i]->name, name) != 0)
            pmc_suggestions_offer(&suggestions, bank->devices[i]->name);
    pmc_error_set(error, PMC_OFFLINE,
                  "GET /api/v1/devices lists those that have registers and pass the nics filters",
                  "there is no device %s/%s", bank->source->name, name);
    pmc_suggestions_hint(&suggestions, error);
    return NULL;
}

struct pmc_view *pmc_bank_transfer(struct pmc_bank *bank, const struct pmc_transfer *transfer,
                                   int64_t deadline, struct pmc_error *error)
{
    if (!reclaim(bank, deadline, error))
        return NULL;
    if (!pmc_batch_resize(bank, transfer->count)) {
        pmc_fail_memory(error);
        return NULL;
    }
    /* Copied, since the call may outlive its caller. */
    for (size_t i = 0; i < transfer->count; i++) {
        bank->batch.indexes[i] = transfer->indexes[i];
        bank->batch.values[i] = transfer->values ? transfer->values[i] : 0;
    }
    bank->device = transfer->device;
    bank->nic_addr = transfer->nic_addr;
    bool done = call(bank, transfer->values ? pmc_task_write : pmc_task_read, deadline, error);
    return done ? bank->batch.view : NULL;
}

bool pmc_bank_order(struct pmc_bank *bank, enum pmc_order order, uint64_t job, uint64_t value,
                    int64_t deadline, struct pmc_error *error)
{
    if (!reclaim(bank, deadline, error))
        return false;
    bank->order = order;
    bank->job = job;
    bank->value = value;
    return call(bank, pmc_task_order, deadline, error);
}
