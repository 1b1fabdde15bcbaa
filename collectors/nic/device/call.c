#include "call.h"

#include <errno.h>

void pmc_device_call_run(void *data)
{
    struct pmc_device_call *call = data;
    call->succeeded = call->task(call, &call->error);
}

void pmc_device_call_free(void *data)
{
    struct pmc_device_call *call = data;
    if (call->batch.private)
        call->list->source->free_private(call->batch.private);
    pmc_device_list_free(call->list);
    pmc_device_free(call->configured);
    free(call->batch.indexes);
    free(call->batch.values);
    free(call);
}

bool pmc_batch_resize(struct pmc_batch *batch, size_t count)
{
    if (count > batch->capacity) {
        free(batch->indexes);
        free(batch->values);
        batch->indexes = calloc(count, sizeof *batch->indexes);
        batch->values = calloc(count, sizeof *batch->values);
        batch->capacity = batch->indexes && batch->values ? count : 0;
    }
    batch->count = count;
    return count <= batch->capacity;
}

static bool check_list(const struct pmc_device_list *list, int number, struct pmc_error *error)
{
    errno = number;
    return !number ||
           pmc_fail(error, pmc_errno_kind(number),
                    "check the daemon's sandbox: it needs to read sysfs and to use AF_NETLINK",
                    "cannot list the devices of %s: %m", list->source->name);
}

static bool is_for(const struct pmc_registers *catalogue, const json_t *filter, const char *listing,
                   size_t length)
{
    return pmc_registers_lists(catalogue, listing, length) && catalogue->filter == filter;
}

/* Gives a device the catalogue for a listing: its own, a sibling's or a new one. */
static int use_listing(const struct pmc_device_list *list, struct pmc_device *device,
                       const char *listing, size_t length)
{
    if (is_for(device->catalogue, list->filter, listing, length))
        return 0;
    for (const struct pmc_device *sibling = list->devices; sibling; sibling = sibling->hh.next) {
        if (is_for(sibling->catalogue, list->filter, listing, length)) {
            pmc_device_use_catalogue(device, pmc_registers_hold(sibling->catalogue));
            return 0;
        }
    }

    struct pmc_registers *catalogue = pmc_registers_new(listing, length);
    if (!catalogue)
        return ENOMEM;
    catalogue->filter = json_incref(list->filter);
    catalogue->rules = list->source->traffic;
    int number = list->source->describe(catalogue);
    pmc_registers_seal(catalogue);
    if (number)
        pmc_registers_release(catalogue);
    else
        pmc_device_use_catalogue(device, catalogue);
    return number;
}

static int enumerate(struct pmc_device_call *call, struct pmc_device *device)
{
    if (device->enumerated)
        return 0;
    char *listing = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&listing, &length);
    int number = stream && device->source->enumerate
                     ? device->source->enumerate(device, &call->batch, stream)
                     : 0;
    if (!stream || fclose(stream) != 0)
        number = ENOMEM;
    if (!number)
        number = use_listing(call->list, device, listing, length);
    free(listing);
    device->enumerated = !number;
    return number;
}

bool pmc_task_refresh(struct pmc_device_call *call, struct pmc_error *error)
{
    if (!check_list(call->list, call->list->source->discover(call->list), error))
        return false;
    for (struct pmc_device *device = call->list->devices; device; device = device->hh.next)
        device->failure = enumerate(call, device);
    return true;
}

static int read_whole(struct pmc_batch *batch, struct pmc_device *device)
{
    struct pmc_nic_state *nic = pmc_device_nic_state(device, 0);
    if (!nic || !pmc_batch_resize(batch, device->catalogue->count))
        return ENOMEM;
    batch->states = nic->states;
    for (size_t i = 0; i < batch->count; i++)
        batch->indexes[i] = i;
    return batch->count ? device->source->read(device, batch) : 0;
}

/* A device's registers may change between their enumeration and their read. */
static int read_again(struct pmc_device_call *call, struct pmc_device *device, int number)
{
    for (int attempt = 0; attempt < 3 && number == ESTALE; attempt++) {
        device->enumerated = false;
        number = enumerate(call, device);
        number = number ? number : read_whole(&call->batch, device);
    }
    return number;
}

bool pmc_task_read_all(struct pmc_device_call *call, struct pmc_error *error)
{
    struct pmc_device_list *list = call->list;
    if (!pmc_task_refresh(call, error))
        return false;
    if (list->source->read_all && list->devices)
        return check_list(list, list->source->read_all(list), error);
    for (struct pmc_device *device = list->devices; device; device = device->hh.next)
        if (!device->failure)
            device->failure = read_again(call, device, read_whole(&call->batch, device));
    return true;
}

bool pmc_task_find(struct pmc_device_call *call, struct pmc_error *error)
{
    if (!check_list(call->list, call->list->source->discover(call->list), error))
        return false;
    for (struct pmc_device *device = call->list->devices; device; device = device->hh.next) {
        if (strcmp(device->name, call->wanted) != 0)
            continue;
        int number = enumerate(call, device);
        if (number)
            return pmc_device_failed(device, "list the registers of", number, error);
        call->device = device->catalogue->count ? device : NULL;
    }
    return true;
}

bool pmc_task_open(struct pmc_device_call *call, struct pmc_error *error)
{
    return call->device->source->discover || pmc_device_open(call->device, error);
}

static struct pmc_nic_state *prepare(struct pmc_device_call *call, struct pmc_error *error)
{
    if (!pmc_task_open(call, error))
        return NULL;
    struct pmc_nic_state *nic = pmc_device_nic_state(call->device, call->batch.nic_addr);
    if (nic)
        call->batch.states = nic->states;
    else
        pmc_fail_memory(error);
    return nic;
}

/* A configured device that has gone is closed, so that the next call opens its successor. */
static bool check(struct pmc_device *device, const char *verb, int number, struct pmc_error *error)
{
    if (number == ENODEV)
        pmc_device_close(device);
    return !number || pmc_device_failed(device, verb, number, error);
}

bool pmc_task_read(struct pmc_device_call *call, struct pmc_error *error)
{
    struct pmc_device *device = call->device;
    if (!prepare(call, error))
        return false;
    int number = device->source->read(device, &call->batch);
    if (device->source->discover)
        number = read_again(call, device, number);
    return check(device, "read", number, error);
}

bool pmc_task_write(struct pmc_device_call *call, struct pmc_error *error)
{
    struct pmc_device *device = call->device;
    struct pmc_batch *batch = &call->batch;
    struct pmc_nic_state *nic = prepare(call, error);
    if (!nic)
        return false;
    int number = device->source->write(device, batch);

    /* What was written is not growth. Even a failed write may have changed some registers. */
    nic->written = true;
    for (size_t i = 0; i < batch->count; i++)
        nic->states[device->catalogue->mmrs[batch->indexes[i]].slot].rewritten = true;
    return check(device, "write to", number, error) &&
           check(device, "read back what was written to", device->source->read(device, batch),
                 error);
}

bool pmc_task_tell_driver(struct pmc_device_call *call, struct pmc_error *error)
{
    struct pmc_device *device = call->device;
    return pmc_device_open(device, error) &&
           check(device, "pass a setting to the driver of",
                 device->source->tell(device, call->setting, call->job, call->value), error);
}
