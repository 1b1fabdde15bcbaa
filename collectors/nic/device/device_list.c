#include "device_list.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "filter.h"

/* Where the device of an id is, or would go. */
static size_t position(const struct pmc_bank *bank, uint64_t id)
{
    size_t low = 0;
    for (size_t high = bank->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (bank->devices[middle]->id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct pmc_device *pmc_roster_get(const struct pmc_bank *bank, uint64_t id)
{
    size_t at = position(bank, id);
    return at < bank->count && bank->devices[at]->id == id ? bank->devices[at] : NULL;
}

static struct pmc_device *insert(struct pmc_bank *bank, uint64_t id, const char *name)
{
    if (bank->count == bank->capacity) {
        size_t capacity = PMC_MAX(2 * bank->capacity, 8);
        struct pmc_device **devices = reallocarray(bank->devices, capacity, sizeof *devices);
        if (!devices)
            return NULL;
        bank->devices = devices;
        bank->capacity = capacity;
    }
    struct pmc_device *device = pmc_device_new(bank->source, name);
    if (!device)
        return NULL;
    device->id = id;
    size_t at = position(bank, id);
    memmove(&bank->devices[at + 1], &bank->devices[at], (bank->count++ - at) * sizeof device);
    return bank->devices[at] = device;
}

int pmc_roster_see(struct pmc_bank *bank, uint64_t id, const char *name)
{
    char whole[PMC_MMR_NAME_SIZE];
    snprintf(whole, sizeof whole, "%s/%s", bank->source->name, name);
    if (!pmc_filter_admits(bank->filter, "devices", name, whole)) {
        pmc_roster_remove(bank, id);
        return 0;
    }
    struct pmc_device *device = pmc_roster_get(bank, id);
    if (!device)
        device = insert(bank, id, name);
    if (!device || (strcmp(device->name, name) != 0 && !pmc_device_rename(device, name)))
        return ENOMEM;
    device->seen = true;
    device->surveyed = false;
    return 0;
}

void pmc_roster_remove(struct pmc_bank *bank, uint64_t id)
{
    struct pmc_device *device = pmc_roster_get(bank, id);
    if (!device)
        return;
    size_t at = position(bank, id);
    memmove(&bank->devices[at], &bank->devices[at + 1], (--bank->count - at) * sizeof device);
    pmc_device_free(device);
}

void pmc_roster_begin(struct pmc_bank *bank)
{
    for (size_t i = 0; i < bank->count; i++)
        bank->devices[i]->seen = false;
}

void pmc_roster_end(struct pmc_bank *bank)
{
    size_t kept = 0;
    for (size_t i = 0; i < bank->count; i++) {
        if (bank->devices[i]->seen)
            bank->devices[kept++] = bank->devices[i];
        else
            pmc_device_free(bank->devices[i]);
    }
    bank->count = kept;
}

int pmc_roster_learn(struct pmc_bank *bank, struct pmc_device *device, const char *listing,
                     size_t length)
{
    if (pmc_registers_lists(device->catalogue, listing, length))
        return 0;
    for (size_t i = 0; i < bank->count; i++) {
        if (pmc_registers_lists(bank->devices[i]->catalogue, listing, length)) {
            pmc_device_set_catalogue(device, pmc_registers_hold(bank->devices[i]->catalogue));
            return 0;
        }
    }

    struct pmc_registers *catalogue = pmc_registers_new(listing, length);
    if (!catalogue)
        return ENOMEM;
    catalogue->filter = bank->filter;
    catalogue->rules = bank->source->traffic;
    int number = bank->source->describe(catalogue);
    pmc_registers_seal(catalogue);
    if (number)
        pmc_registers_release(catalogue);
    else
        pmc_device_set_catalogue(device, catalogue);
    return number;
}
