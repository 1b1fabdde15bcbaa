#include "tasks.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

bool pmc_batch_resize(struct pmc_bank *bank, size_t count)
{
    struct pmc_batch *batch = &bank->batch;
    if (count > bank->batch_capacity) {
        free(batch->indexes);
        free(batch->values);
        batch->indexes = calloc(count, sizeof *batch->indexes);
        batch->values = calloc(count, sizeof *batch->values);
        bank->batch_capacity = batch->indexes && batch->values ? count : 0;
    }
    batch->count = count;
    return count <= bank->batch_capacity;
}

static bool source_failed(const struct pmc_bank *bank, int number, struct pmc_error *error)
{
    errno = number;
    return pmc_fail(error, pmc_errno_kind(number),
                    "check the daemon's sandbox: it needs to read sysfs and to use AF_NETLINK",
                    "cannot list the devices of %s: %m", bank->source->name);
}

static bool discover(struct pmc_bank *bank, struct pmc_error *error)
{
    int number = bank->source->discover(bank);
    return !number || source_failed(bank, number, error);
}

static int survey(struct pmc_bank *bank, struct pmc_device *device)
{
    int number = device->surveyed ? 0 : bank->source->survey(bank, device);
    device->surveyed = !number;
    return number;
}

bool pmc_task_refresh(struct pmc_bank *bank, struct pmc_error *error)
{
    if (bank->configured)
        return pmc_device_open(bank->configured, error);
    if (!discover(bank, error))
        return false;
    for (size_t i = 0; i < bank->count; i++)
        bank->devices[i]->failure = survey(bank, bank->devices[i]);
    return true;
}

static int read_whole(struct pmc_bank *bank, struct pmc_device *device)
{
    bank->batch.view = pmc_device_view(device, 0);
    if (!bank->batch.view || !pmc_batch_resize(bank, device->catalogue->count))
        return ENOMEM;
    for (size_t i = 0; i < bank->batch.count; i++)
        bank->batch.indexes[i] = i;
    return bank->batch.count ? bank->source->read(bank, device, &bank->batch) : 0;
}

/* A device's registers may change between its survey and its read. */
static int read_again(struct pmc_bank *bank, struct pmc_device *device, int number)
{
    for (int attempt = 0; attempt < 3 && number == ESTALE; attempt++) {
        device->surveyed = false;
        number = survey(bank, device);
        number = number ? number : read_whole(bank, device);
    }
    return number;
}

bool pmc_task_read_all(struct pmc_bank *bank, struct pmc_error *error)
{
    if (!pmc_task_refresh(bank, error))
        return false;
    if (bank->source->read_all && bank->count) {
        int number = bank->source->read_all(bank);
        return !number || source_failed(bank, number, error);
    }
    for (size_t i = 0; i < bank->count; i++) {
        struct pmc_device *device = bank->devices[i];
        if (!device->failure)
            device->failure = read_again(bank, device, read_whole(bank, device));
    }
    return true;
}

/* Leaves the device NULL if there is none, or it has no registers. */
bool pmc_task_find(struct pmc_bank *bank, struct pmc_error *error)
{
    if (!discover(bank, error))
        return false;
    for (size_t i = 0; i < bank->count; i++) {
        struct pmc_device *device = bank->devices[i];
        if (strcmp(device->name, bank->wanted) != 0)
            continue;
        int number = survey(bank, device);
        if (number)
            return pmc_device_failed(device, "list the registers of", number, error);
        bank->device = device->catalogue->count ? device : NULL;
    }
    return true;
}

static bool prepare(struct pmc_bank *bank, struct pmc_error *error)
{
    if (bank->configured && !pmc_device_open(bank->configured, error))
        return false;
    bank->batch.view = pmc_device_view(bank->device, bank->nic_addr);
    return bank->batch.view || pmc_fail_memory(error);
}

/* A configured device that has gone is closed, so that the next call opens its successor. */
static bool conclude(struct pmc_bank *bank, const char *verb, int number, struct pmc_error *error)
{
    if (number == ENODEV)
        pmc_device_close(bank->device);
    return !number || pmc_device_failed(bank->device, verb, number, error);
}

bool pmc_task_read(struct pmc_bank *bank, struct pmc_error *error)
{
    if (!prepare(bank, error))
        return false;
    int number = bank->source->read(bank, bank->device, &bank->batch);
    if (!bank->configured)
        number = read_again(bank, bank->device, number);
    return conclude(bank, "read", number, error);
}

bool pmc_task_write(struct pmc_bank *bank, struct pmc_error *error)
{
    if (!prepare(bank, error))
        return false;
    const struct pmc_batch *batch = &bank->batch;
    int number = bank->source->write(bank->device, batch);

    /* What was written is not growth. Even a failed write may have changed some registers. */
    batch->view->written = true;
    for (size_t i = 0; i < batch->count; i++)
        batch->view->tallies[bank->device->catalogue->mmrs[batch->indexes[i]].slot].rewritten =
            true;
    if (!conclude(bank, "write to", number, error))
        return false;
    return conclude(bank, "read back what was written to",
                    bank->source->read(bank, bank->device, batch), error);
}

bool pmc_task_order(struct pmc_bank *bank, struct pmc_error *error)
{
    bank->device = bank->configured;
    if (!pmc_device_open(bank->device, error))
        return false;
    int number = bank->source->order(bank->device, bank->order, bank->job, bank->value);
    return conclude(bank, "pass a setting to the driver of", number, error);
}
