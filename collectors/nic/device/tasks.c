#include "tasks.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

bool pmc_batch_resize(struct pmc_device_set *set, size_t count)
{
    struct pmc_batch *batch = &set->batch;
    if (count > set->batch_capacity) {
        free(batch->indexes);
        free(batch->values);
        batch->indexes = calloc(count, sizeof *batch->indexes);
        batch->values = calloc(count, sizeof *batch->values);
        set->batch_capacity = batch->indexes && batch->values ? count : 0;
    }
    batch->count = count;
    return count <= set->batch_capacity;
}

static bool source_failed(const struct pmc_device_set *set, int number, struct pmc_error *error)
{
    errno = number;
    return pmc_fail(error, pmc_errno_kind(number),
                    "check the daemon's sandbox: it needs to read sysfs and to use AF_NETLINK",
                    "cannot list the devices of %s: %m", set->source->name);
}

static bool discover(struct pmc_device_set *set, struct pmc_error *error)
{
    int number = set->source->discover(set);
    return !number || source_failed(set, number, error);
}

static int enumerate(struct pmc_device_set *set, struct pmc_device *device)
{
    int number = device->enumerated ? 0 : set->source->enumerate(set, device);
    device->enumerated = !number;
    return number;
}

bool pmc_task_refresh(struct pmc_device_set *set, struct pmc_error *error)
{
    if (set->configured)
        return pmc_device_open(set->configured, error);
    if (!discover(set, error))
        return false;
    for (size_t i = 0; i < set->count; i++)
        set->devices[i]->failure = enumerate(set, set->devices[i]);
    return true;
}

static int read_whole(struct pmc_device_set *set, struct pmc_device *device)
{
    set->batch.nic = pmc_device_nic_state(device, 0);
    if (!set->batch.nic || !pmc_batch_resize(set, device->catalogue->count))
        return ENOMEM;
    for (size_t i = 0; i < set->batch.count; i++)
        set->batch.indexes[i] = i;
    return set->batch.count ? set->source->read(set, device, &set->batch) : 0;
}

/* A device's registers may change between its enumeration and its read. */
static int read_again(struct pmc_device_set *set, struct pmc_device *device, int number)
{
    for (int attempt = 0; attempt < 3 && number == ESTALE; attempt++) {
        device->enumerated = false;
        number = enumerate(set, device);
        number = number ? number : read_whole(set, device);
    }
    return number;
}

bool pmc_task_read_all(struct pmc_device_set *set, struct pmc_error *error)
{
    if (!pmc_task_refresh(set, error))
        return false;
    if (set->source->read_all && set->count) {
        int number = set->source->read_all(set);
        return !number || source_failed(set, number, error);
    }
    for (size_t i = 0; i < set->count; i++) {
        struct pmc_device *device = set->devices[i];
        if (!device->failure)
            device->failure = read_again(set, device, read_whole(set, device));
    }
    return true;
}

/* Leaves the device NULL if there is none, or it has no registers. */
bool pmc_task_find(struct pmc_device_set *set, struct pmc_error *error)
{
    if (!discover(set, error))
        return false;
    for (size_t i = 0; i < set->count; i++) {
        struct pmc_device *device = set->devices[i];
        if (strcmp(device->name, set->wanted) != 0)
            continue;
        int number = enumerate(set, device);
        if (number)
            return pmc_device_failed(device, "list the registers of", number, error);
        set->device = device->catalogue->count ? device : NULL;
    }
    return true;
}

static bool prepare(struct pmc_device_set *set, struct pmc_error *error)
{
    if (set->configured && !pmc_device_open(set->configured, error))
        return false;
    set->batch.nic = pmc_device_nic_state(set->device, set->nic_addr);
    return set->batch.nic || pmc_fail_memory(error);
}

/* A configured device that has gone is closed, so that the next call opens its successor. */
static bool check_result(struct pmc_device_set *set, const char *verb, int number,
                         struct pmc_error *error)
{
    if (number == ENODEV)
        pmc_device_close(set->device);
    return !number || pmc_device_failed(set->device, verb, number, error);
}

bool pmc_task_read(struct pmc_device_set *set, struct pmc_error *error)
{
    if (!prepare(set, error))
        return false;
    int number = set->source->read(set, set->device, &set->batch);
    if (!set->configured)
        number = read_again(set, set->device, number);
    return check_result(set, "read", number, error);
}

bool pmc_task_write(struct pmc_device_set *set, struct pmc_error *error)
{
    if (!prepare(set, error))
        return false;
    const struct pmc_batch *batch = &set->batch;
    int number = set->source->write(set->device, batch);

    /* What was written is not growth. Even a failed write may have changed some registers. */
    batch->nic->written = true;
    for (size_t i = 0; i < batch->count; i++)
        batch->nic->states[set->device->catalogue->mmrs[batch->indexes[i]].slot].rewritten = true;
    if (!check_result(set, "write to", number, error))
        return false;
    return check_result(set, "read back what was written to",
                        set->source->read(set, set->device, batch), error);
}

bool pmc_task_tell_driver(struct pmc_device_set *set, struct pmc_error *error)
{
    set->device = set->configured;
    if (!pmc_device_open(set->device, error))
        return false;
    int number = set->source->tell(set->device, set->setting, set->job, set->value);
    return check_result(set, "pass a setting to the driver of", number, error);
}
