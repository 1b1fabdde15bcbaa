/*
 * The totals of discovered devices across a restart.
 * Only a counter that has wrapped or been cleared has a total that its content does not tell.
 */
#include "nics.h"
#include "pmc/duration.h"

static json_t *save_device(const struct pmc_device *device)
{
    if (device->use == PMC_DEVICE_BUSY)
        return NULL;
    json_t *mmrs = NULL;
    for (size_t i = 0; device->nic_states && i < device->catalogue->count; i++) {
        const struct pmc_mmr *mmr = &device->catalogue->mmrs[i];
        const struct pmc_mmr_state *state = &device->nic_states->states[i];
        if (state->total == state->raw || !pmc_traffic_uses(device->catalogue->traffic, i))
            continue;
        if (!mmrs)
            mmrs = json_object();
        json_object_set_new(mmrs, mmr->name,
                            json_pack("[I, I]", (json_int_t)state->raw, (json_int_t)state->total));
    }
    return mmrs ? json_pack("{s:I, s:o}", "id", (json_int_t)device->id, "mmrs", mmrs) : NULL;
}

json_t *pmc_nics_save(struct pmc_nics *nics)
{
    json_t *saved = json_object();
    for (size_t i = 0; i < nics->discovering; i++) {
        json_t *devices = json_array();
        for (const struct pmc_device *device = pmc_device_set_first(nics->sets[i]); device;
             device = device->hh.next)
            json_array_append_new(devices, save_device(device));
        if (json_array_size(devices))
            json_object_set(saved, nics->sets[i]->source->name, devices);
        json_decref(devices);
    }
    return saved;
}

static void restore_device(struct pmc_device_list *list, json_t *saved)
{
    json_int_t id, raw, total;
    json_t *mmrs, *pair;
    if (json_unpack(saved, "{s:I, s:o}", "id", &id, "mmrs", &mmrs) != 0)
        return;
    struct pmc_device *device = pmc_device_list_get(list, id);
    if (!device || device->use == PMC_DEVICE_BUSY || !device->catalogue ||
        pthread_mutex_trylock(&device->lock) != 0)
        return;
    /* A new state, since a context may already count from the present one. */
    pmc_device_use_catalogue(device, pmc_registers_hold(device->catalogue));
    struct pmc_nic_state *nic = pmc_device_nic_state(device, 0);
    const char *name;
    json_object_foreach(mmrs, name, pair) {
        const struct pmc_mmr *mmr = pmc_registers_find(device->catalogue, name);
        if (nic && mmr && json_unpack(pair, "[I, I]", &raw, &total) == 0) {
            nic->states[mmr->slot].raw = raw;
            nic->states[mmr->slot].total = total;
        }
    }
    pmc_device_leave(device);
}

void pmc_nics_restore(struct pmc_nics *nics, json_t *saved)
{
    for (size_t i = 0; i < nics->discovering; i++) {
        struct pmc_device_set *set = nics->sets[i];
        json_t *devices = json_object_get(saved, set->source->name);
        struct pmc_error error;
        if (devices && pmc_device_set_refresh(set, pmc_now() + PMC_SECOND, &error))
            for (size_t at = 0; at < json_array_size(devices); at++)
                restore_device(set->pool.list, json_array_get(devices, at));
    }
}
