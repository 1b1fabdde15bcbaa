#include "device.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct pmc_nic_state *pmc_nic_state_hold(struct pmc_nic_state *nic)
{
    nic->references++;
    return nic;
}

void pmc_nic_state_release(struct pmc_nic_state *nic)
{
    if (!nic || --nic->references > 0)
        return;
    if (nic->live != nic->states)
        free(nic->live);
    free(nic);
}

static void drop_nic_state(struct pmc_nic_state **link)
{
    struct pmc_nic_state *nic = *link;
    *link = nic->next;
    nic->dropped = true;
    pmc_nic_state_release(nic);
}

static void drop_nic_states(struct pmc_device *device)
{
    while (device->nic_states)
        drop_nic_state(&device->nic_states);
}

struct pmc_nic_state *pmc_device_nic_state(struct pmc_device *device, uint32_t nic_addr)
{
    struct pmc_nic_state **link = &device->nic_states;
    while (*link) {
        if ((*link)->nic_addr == nic_addr)
            return *link;
        /* Another NIC's states are kept only while a context watches it. */
        if ((*link)->nic_addr != 0 && (*link)->references == 1)
            drop_nic_state(link);
        else
            link = &(*link)->next;
    }

    size_t count = device->catalogue->count;
    struct pmc_nic_state *nic = calloc(1, sizeof *nic + count * sizeof *nic->states);
    if (!nic)
        return NULL;
    nic->references = 1;
    nic->nic_addr = nic_addr;
    nic->count = count;
    nic->live = nic->states;
    for (size_t i = 0; i < count; i++)
        nic->states[i].failure = ENODATA;
    *link = nic;
    return nic;
}

struct pmc_device *pmc_device_new(const struct pmc_source *source, const char *name)
{
    struct pmc_device *device = malloc(sizeof *device);
    if (!device)
        return NULL;
    *device = (struct pmc_device){.source = source,
                                  .name = strdup(name),
                                  .labels = pmc_labels_new("source", source->name, "device", name),
                                  .references = 1,
                                  .lock = PTHREAD_MUTEX_INITIALIZER,
                                  .fd = -1};
    if (device->name && device->labels)
        return device;
    pmc_labels_free(device->labels);
    free(device->name);
    free(device);
    return NULL;
}

struct pmc_device *pmc_device_hold(struct pmc_device *device)
{
    device->references++;
    return device;
}

void pmc_device_release(struct pmc_device *device)
{
    if (!device || --device->references > 0)
        return;
    pmc_device_close(device);
    pmc_device_use_catalogue(device, NULL);
    pmc_link_free(device->links);
    pmc_labels_free(device->labels);
    json_decref(device->filled);
    free(device->path);
    free(device->name);
    free(device);
}

void pmc_device_enter(struct pmc_device *device)
{
    pthread_mutex_lock(&device->lock);
}

void pmc_device_leave(struct pmc_device *device)
{
    for (struct pmc_nic_state *nic = device->nic_states; nic; nic = nic->next)
        if (nic->live != nic->states)
            memcpy(nic->states, nic->live, nic->count * sizeof *nic->live);
    pthread_mutex_unlock(&device->lock);
}

static void carry_states_over(struct pmc_device *device, const struct pmc_registers *old,
                              const struct pmc_nic_state *before)
{
    struct pmc_nic_state *after = pmc_device_nic_state(device, 0);
    for (size_t i = 0; after && i < after->count; i++) {
        const struct pmc_mmr *same = pmc_registers_find(old, device->catalogue->mmrs[i].name);
        if (same)
            after->states[i] = before->live[same->slot];
    }
}

void pmc_device_use_catalogue(struct pmc_device *device, struct pmc_registers *catalogue)
{
    struct pmc_registers *old = device->catalogue;
    struct pmc_nic_state *before = device->nic_states;
    if (before)
        pmc_nic_state_hold(before);
    drop_nic_states(device);
    device->catalogue = catalogue;
    if (before && catalogue)
        carry_states_over(device, old, before);
    pmc_nic_state_release(before);
    pmc_registers_release(old);
}

bool pmc_device_open(struct pmc_device *device, struct pmc_error *error)
{
    if (device->fd >= 0)
        return true;
    /* A driver takes its requests on a descriptor for writing, even those that only read. */
    int access = device->settings.writable || device->source->tell ? O_RDWR : O_RDONLY;
    struct stat status;
    device->fd = open(device->path, access | O_CLOEXEC | O_NOCTTY | O_SYNC);
    if (device->fd < 0 || fstat(device->fd, &status) != 0) {
        enum pmc_error_kind kind = errno == ENOENT ? PMC_OFFLINE : pmc_errno_kind(errno);
        pmc_error_set(error, kind,
                      kind == PMC_PERMISSION
                          ? "let the daemon's user open it; if a reload brought the first device, "
                            "restart the daemon, which has given up the capabilities for devices"
                          : "check the path and the driver",
                      "cannot open %s: %m", device->path);
        pmc_device_close(device);
        return false;
    }
    if (device->id != status.st_ino)
        drop_nic_states(device);
    device->id = status.st_ino;

    if (device->source->open && !device->source->open(device, error)) {
        pmc_device_close(device);
        return false;
    }
    return true;
}

void pmc_device_close(struct pmc_device *device)
{
    if (device->mapping)
        munmap(device->mapping, device->mapping_size);
    if (device->fd >= 0)
        close(device->fd);
    device->mapping = NULL;
    device->fd = -1;
}

bool pmc_device_failed(const struct pmc_device *device, const char *verb, int number,
                       struct pmc_error *error)
{
    enum pmc_error_kind kind = PMC_READ_ERROR;
    if (number == ENODEV)
        kind = PMC_OFFLINE;
    else if (number == EACCES || number == EPERM)
        kind = PMC_PERMISSION;
    errno = number;
    return pmc_fail(error, kind, "check the device and its driver; dmesg may say more",
                    "cannot %s %s/%s: %m", verb, device->source->name, device->name);
}
