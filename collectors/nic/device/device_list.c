#include "device_list.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "filter.h"

/* Where the device of an id is, or would go. */
static size_t position(const struct pmc_device_set *set, uint64_t id)
{
    size_t low = 0;
    for (size_t high = set->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (set->devices[middle]->id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct pmc_device *pmc_device_list_get(const struct pmc_device_set *set, uint64_t id)
{
    size_t at = position(set, id);
    return at < set->count && set->devices[at]->id == id ? set->devices[at] : NULL;
}

static struct pmc_device *insert(struct pmc_device_set *set, uint64_t id, const char *name)
{
    if (set->count == set->capacity) {
        size_t capacity = PMC_MAX(2 * set->capacity, 8);
        struct pmc_device **devices = reallocarray(set->devices, capacity, sizeof *devices);
        if (!devices)
            return NULL;
        set->devices = devices;
        set->capacity = capacity;
    }
    struct pmc_device *device = pmc_device_new(set->source, name);
    if (!device)
        return NULL;
    device->id = id;
    size_t at = position(set, id);
    memmove(&set->devices[at + 1], &set->devices[at], (set->count++ - at) * sizeof device);
    return set->devices[at] = device;
}

int pmc_device_list_see(struct pmc_device_set *set, uint64_t id, const char *name)
{
    char whole[PMC_MMR_NAME_SIZE];
    snprintf(whole, sizeof whole, "%s/%s", set->source->name, name);
    if (!pmc_filter_admits(set->filter, "devices", name, whole)) {
        pmc_device_list_remove(set, id);
        return 0;
    }
    struct pmc_device *device = pmc_device_list_get(set, id);
    if (!device)
        device = insert(set, id, name);
    if (!device || (strcmp(device->name, name) != 0 && !pmc_device_rename(device, name)))
        return ENOMEM;
    device->seen = true;
    device->enumerated = false;
    return 0;
}

void pmc_device_list_remove(struct pmc_device_set *set, uint64_t id)
{
    struct pmc_device *device = pmc_device_list_get(set, id);
    if (!device)
        return;
    size_t at = position(set, id);
    memmove(&set->devices[at], &set->devices[at + 1], (--set->count - at) * sizeof device);
    pmc_device_free(device);
}

void pmc_device_list_begin(struct pmc_device_set *set)
{
    for (size_t i = 0; i < set->count; i++)
        set->devices[i]->seen = false;
}

void pmc_device_list_end(struct pmc_device_set *set)
{
    size_t kept = 0;
    for (size_t i = 0; i < set->count; i++) {
        if (set->devices[i]->seen)
            set->devices[kept++] = set->devices[i];
        else
            pmc_device_free(set->devices[i]);
    }
    set->count = kept;
}

int pmc_device_list_learn(struct pmc_device_set *set, struct pmc_device *device,
                          const char *listing, size_t length)
{
    if (pmc_registers_lists(device->catalogue, listing, length))
        return 0;
    for (size_t i = 0; i < set->count; i++) {
        if (pmc_registers_lists(set->devices[i]->catalogue, listing, length)) {
            pmc_device_use_catalogue(device, pmc_registers_hold(set->devices[i]->catalogue));
            return 0;
        }
    }

    struct pmc_registers *catalogue = pmc_registers_new(listing, length);
    if (!catalogue)
        return ENOMEM;
    catalogue->filter = set->filter;
    catalogue->rules = set->source->traffic;
    int number = set->source->describe(catalogue);
    pmc_registers_seal(catalogue);
    if (number)
        pmc_registers_release(catalogue);
    else
        pmc_device_use_catalogue(device, catalogue);
    return number;
}
