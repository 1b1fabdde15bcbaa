#include "device_list.h"

#include <errno.h>

struct pmc_device_list *pmc_device_list_new(const struct pmc_source *source, const char *sysfs)
{
    struct pmc_device_list *list = calloc(1, sizeof *list);
    if (!list)
        return NULL;
    if (source->folder && asprintf(&list->folder, "%s/%s", sysfs, source->folder) < 0) {
        free(list);
        return NULL;
    }
    list->references = 1;
    list->source = source;
    return list;
}

void pmc_device_list_release(struct pmc_device_list *list)
{
    if (--list->references > 0)
        return;
    /* A listing that sees nothing removes every device. */
    pmc_device_list_begin(list);
    pmc_device_list_end(list);
    if (list->private)
        list->source->free_private(list->private);
    pmc_nic_filter_assign(&list->filter, NULL);
    free(list->folder);
    free(list);
}

struct pmc_device *pmc_device_list_get(const struct pmc_device_list *list, uint64_t id)
{
    struct pmc_device *device;
    HASH_FIND(hh, list->devices, &id, sizeof id, device);
    return device;
}

static struct pmc_device *add(struct pmc_device_list *list, uint64_t id, const char *name)
{
    struct pmc_device *device = pmc_device_new(list->source, name);
    if (!device)
        return NULL;
    device->id = id;
    if (list->folder && asprintf(&device->path, "%s/%s", list->folder, name) < 0)
        device->path = NULL;
    else
        HASH_ADD(hh, list->devices, id, sizeof id, device);
    if (device->hh.tbl)
        return device;
    pmc_device_release(device);
    return NULL;
}

static bool admits(const struct pmc_device_list *list, const char *name)
{
    char whole[PMC_MMR_NAME_SIZE], buffer[PMC_DRIVER_NAME_SIZE];
    snprintf(whole, sizeof whole, "%s/%s", list->source->name, name);
    if (!pmc_nic_filter_admits(list->filter, "devices", name, whole))
        return false;
    /* Asking for the driver is a request to the device, so it is made only if it matters. */
    if (!pmc_nic_filter_narrows(list->filter, "drivers"))
        return true;
    const char *driver = list->source->driver(list, name, buffer);
    snprintf(whole, sizeof whole, "%s/%s", list->source->name, driver);
    return pmc_nic_filter_admits(list->filter, "drivers", driver, whole);
}

int pmc_device_list_see(struct pmc_device_list *list, uint64_t id, const char *name)
{
    if (!admits(list, name)) {
        pmc_device_list_remove(list, id);
        return 0;
    }
    struct pmc_device *device = pmc_device_list_get(list, id);
    if (!device || strcmp(device->name, name) != 0) {
        pmc_device_list_remove(list, id);
        device = add(list, id, name);
    }
    if (!device)
        return ENOMEM;
    device->seen = true;
    device->stale = PMC_STALE_ALL;
    return 0;
}

void pmc_device_list_remove(struct pmc_device_list *list, uint64_t id)
{
    struct pmc_device *device = pmc_device_list_get(list, id);
    if (!device)
        return;
    HASH_DEL(list->devices, device);
    device->removed = true;
    pmc_device_release(device);
}

void pmc_device_list_begin(struct pmc_device_list *list)
{
    for (struct pmc_device *device = list->devices; device; device = device->hh.next)
        device->seen = false;
}

static int compare_ids(const struct pmc_device *a, const struct pmc_device *b)
{
    return (a->id > b->id) - (a->id < b->id);
}

void pmc_device_list_end(struct pmc_device_list *list)
{
    for (struct pmc_device *device = list->devices, *next; device; device = next) {
        next = device->hh.next;
        if (!device->seen)
            pmc_device_list_remove(list, device->id);
    }
    HASH_SORT(list->devices, compare_ids);
}
