#include "call.h"

#include <errno.h>

void pmc_device_call_run(void *data)
{
    struct pmc_device_call *call = data;
    if (call->device)
        pmc_device_enter(call->device);
    call->succeeded = call->task(call, &call->error);
    if (call->device) {
        pmc_device_leave(call->device);
        call->device->use = PMC_DEVICE_IDLE;
    }
}

void pmc_device_call_clear_queue(struct pmc_device_call *call)
{
    for (size_t i = 0; i < call->queued; i++)
        pmc_device_release(call->queue[i]);
    call->queued = 0;
    free(call->queue);
    call->queue = NULL;
}

void pmc_device_call_free(void *data)
{
    struct pmc_device_call *call = data;
    pmc_batch_close(&call->batch, call->list->source);
    pmc_device_list_release(call->list);
    pmc_device_release(call->device);
    pmc_device_call_clear_queue(call);
    pmc_nic_filter_assign(&call->filter, NULL);
    for (size_t i = 0; i < PMC_COUNT(call->catalogues); i++)
        pmc_registers_release(call->catalogues[i]);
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

void pmc_batch_close(struct pmc_batch *batch, const struct pmc_source *source)
{
    if (batch->private)
        source->free_private(batch->private);
    free(batch->indexes);
    free(batch->values);
}

static bool check_list(const struct pmc_device_list *list, int number, struct pmc_error *error)
{
    if (!number)
        return true;
    errno = number;
    return pmc_fail(error, pmc_errno_kind(number),
                    "check the daemon's sandbox: it needs to read sysfs and to use AF_NETLINK",
                    "cannot list the devices of %s: %m", list->source->name);
}

static bool is_for(const struct pmc_registers *catalogue, const struct pmc_nic_filter *filter,
                   const char *listing, size_t length)
{
    return pmc_registers_lists(catalogue, listing, length) && catalogue->filter == filter;
}

/* Keeps a catalogue for other devices if there is room, and drops those that no device uses. */
static void remember(struct pmc_device_call *call, struct pmc_registers *catalogue)
{
    bool kept = false;
    for (size_t i = 0; i < PMC_COUNT(call->catalogues); i++) {
        struct pmc_registers **place = &call->catalogues[i];
        if (*place && (*place)->references == 1) {
            pmc_registers_release(*place);
            *place = NULL;
        }
        if (!*place && !kept) {
            *place = pmc_registers_hold(catalogue);
            kept = true;
        }
    }
}

/* Gives a device the catalogue for a listing: its own, another device's or a new one. */
static int use_listing(struct pmc_device_call *call, struct pmc_device *device, const char *listing,
                       size_t length)
{
    if (is_for(device->catalogue, call->filter, listing, length))
        return 0;
    for (size_t i = 0; i < PMC_COUNT(call->catalogues); i++) {
        if (is_for(call->catalogues[i], call->filter, listing, length)) {
            pmc_device_use_catalogue(device, pmc_registers_hold(call->catalogues[i]));
            return 0;
        }
    }

    struct pmc_registers *catalogue = pmc_registers_new(listing, length);
    if (!catalogue)
        return ENOMEM;
    pmc_nic_filter_assign(&catalogue->filter, call->filter);
    catalogue->rules = device->source->traffic;
    int number = device->source->describe(catalogue);
    pmc_registers_seal(catalogue);
    if (number) {
        pmc_registers_release(catalogue);
        return number;
    }
    pmc_device_use_catalogue(device, catalogue);
    remember(call, catalogue);
    return 0;
}

/* The mark goes first, so that a change that comes meanwhile is not missed. */
static bool take_stale(struct pmc_device *device, unsigned part)
{
    if (!(device->stale & part))
        return false;
    device->stale &= ~part;
    return true;
}

static int enumerate(struct pmc_device_call *call, struct pmc_device *device)
{
    if (!take_stale(device, PMC_STALE_CATALOGUE))
        return 0;
    char *listing = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&listing, &length);
    int number = 0;
    if (stream && device->source->enumerate)
        number = device->source->enumerate(device, &call->batch, stream);
    if (!stream || fclose(stream) != 0)
        number = ENOMEM;
    if (!number)
        number = use_listing(call, device, listing, length);
    free(listing);
    if (number)
        device->stale |= PMC_STALE_CATALOGUE;
    return number;
}

bool pmc_task_discover(struct pmc_device_call *call, struct pmc_error *error)
{
    struct pmc_device_list *list = call->list;
    if (list->filter != call->filter) {
        pmc_nic_filter_assign(&list->filter, call->filter);
        list->listed = false;
    }
    return check_list(list, list->source->discover(list), error);
}

bool pmc_task_discover_and_read(struct pmc_device_call *call, struct pmc_error *error)
{
    struct pmc_device_list *list = call->list;
    if (!pmc_task_discover(call, error))
        return false;
    return check_list(list, list->source->read_all(list, call->round), error);
}

static int read_whole(struct pmc_batch *batch, struct pmc_device *device)
{
    struct pmc_nic_state *nic = pmc_device_nic_state(device, 0);
    if (!nic || !pmc_batch_resize(batch, device->catalogue->count))
        return ENOMEM;
    batch->states = nic->live;
    for (size_t i = 0; i < batch->count; i++)
        batch->indexes[i] = i;
    return batch->count ? device->source->read(device, batch) : 0;
}

/* A device's registers may change between their enumeration and their read. */
static int read_again(struct pmc_device_call *call, struct pmc_device *device, int number)
{
    for (int attempt = 0; attempt < 3 && number == ESTALE; attempt++) {
        device->stale |= PMC_STALE_CATALOGUE;
        number = enumerate(call, device);
        if (!number)
            number = read_whole(&call->batch, device);
    }
    return number;
}

static void read_links(struct pmc_device_call *call, struct pmc_device *device)
{
    if (!take_stale(device, PMC_STALE_LINKS) || !device->source->read_links)
        return;
    pmc_link_free(device->links);
    device->links = NULL;
    if (device->source->read_links(device, &call->batch, &device->links) != 0)
        device->stale |= PMC_STALE_LINKS;
}

static void visit(struct pmc_device_call *call, struct pmc_device *device)
{
    pmc_device_enter(device);
    /* Where changes are announced, a link that is read now need not be read by the scrape. */
    if (call->reading || device->source->notifications)
        read_links(call, device);
    device->failure = enumerate(call, device);
    if (call->reading && !device->failure)
        device->failure = read_again(call, device, read_whole(&call->batch, device));
    pmc_device_leave(device);
}

bool pmc_task_round(struct pmc_device_call *call, PMC_UNUSED struct pmc_error *error)
{
    int64_t began = pmc_now();
    for (size_t i = 0; i < call->queued; i++) {
        struct pmc_device *device = call->queue[i];
        uint64_t queued = call->round;
        if (!atomic_compare_exchange_strong(&device->use, &queued, PMC_DEVICE_BUSY))
            continue;
        visit(call, device);
        int64_t ended = pmc_now();
        if (call->reading)
            atomic_store_explicit(&device->read_duration, ended - began, memory_order_relaxed);
        began = ended;
        device->round = call->round;
        atomic_store_explicit(&device->use, PMC_DEVICE_IDLE, memory_order_release);
    }
    pmc_device_call_clear_queue(call);
    return true;
}

bool pmc_task_enumerate(struct pmc_device_call *call, struct pmc_error *error)
{
    int number = enumerate(call, call->device);
    if (number)
        return pmc_device_failed(call->device, "list the registers of", number, error);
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
        call->batch.states = nic->live;
    else
        pmc_fail_memory(error);
    return nic;
}

/* A configured device that has gone is closed, so that the next call opens its successor. */
static bool check(struct pmc_device *device, const char *verb, int number, struct pmc_error *error)
{
    if (number == ENODEV)
        pmc_device_close(device);
    if (number)
        return pmc_device_failed(device, verb, number, error);
    return true;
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
        nic->live[device->catalogue->mmrs[batch->indexes[i]].slot].rewritten = true;
    if (!check(device, "write to", number, error))
        return false;
    number = device->source->read(device, batch);
    return check(device, "read back what was written to", number, error);
}

bool pmc_task_tell_driver(struct pmc_device_call *call, struct pmc_error *error)
{
    struct pmc_device *device = call->device;
    if (!pmc_device_open(device, error))
        return false;
    int number = device->source->tell(device, &call->setting);
    return check(device, "pass a setting to the driver of", number, error);
}
