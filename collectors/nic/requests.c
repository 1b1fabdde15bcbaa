/* Calls on one device: its catalogue, and single registers. */
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "collectors/nic/device/search.h"
#include "nics.h"
#include "pmc/text.h"

bool pmc_nic_addr_check(const struct pmc_source *source, uint32_t nic_addr, struct pmc_error *error)
{
    if (nic_addr == 0 || source->addressed)
        return true;
    pmc_error_set(error, PMC_INVALID, "leave it out", "%s cannot reach other NICs", source->name);
    return pmc_fail_within(error, "nic_addr");
}

static bool within_reach(const struct pmc_mmr_request *request, enum pmc_mmr_level level,
                         struct pmc_error *error)
{
    static const char *const needs[] = {
        [PMC_MMR_NIC] = "a NIC's registers need a grant with mmr: nic",
        [PMC_MMR_LOCAL] = "a tile's registers need a grant with mmr: local",
        [PMC_MMR_ALL] = "another NIC address needs a grant with mmr: all",
    };
    if (request->level >= level)
        return true;
    return pmc_fail(error, PMC_FORBIDDEN, "ask an admin for a wider grant", "%s", needs[level]);
}

static struct pmc_device *find_device(struct pmc_nics *nics, const struct pmc_mmr_request *request,
                                      struct pmc_device_set **set, struct pmc_error *error)
{
    if (!within_reach(request, request->nic_addr ? PMC_MMR_ALL : PMC_MMR_NIC, error))
        return NULL;
    const struct pmc_source *source = pmc_source_find(request->source, false, error);
    if (!source) {
        error->kind = PMC_NOT_FOUND;
        return NULL;
    }
    if (!pmc_nic_addr_check(source, request->nic_addr, error))
        return NULL;
    struct pmc_device *device = NULL;
    *set = pmc_nics_device_set(nics, source, request->device, error);
    if (*set)
        device = pmc_device_set_find(*set, request->device, PMC_NO_DEADLINE, error);
    if (!device && error->kind == PMC_OFFLINE)
        error->kind = PMC_NOT_FOUND;
    return device;
}

static const struct pmc_mmr *find_mmr(const struct pmc_device *device,
                                      const struct pmc_mmr_request *request, const char *name,
                                      struct pmc_error *error)
{
    const struct pmc_mmr *mmr = pmc_registers_find(device->catalogue, name);
    if (!mmr) {
        pmc_registers_lacks(device->catalogue, name, PMC_NOT_FOUND, error);
        return NULL;
    }
    return within_reach(request, pmc_mmr_level(mmr, request->nic_addr), error) ? mmr : NULL;
}

/* A glob must match the whole name, and plain text any part of it. */
static bool matches(const char *match, const char *name)
{
    return strcasestr(name, match) || fnmatch(match, name, FNM_CASEFOLD) == 0;
}

json_t *pmc_mmr_list(struct pmc_nics *nics, const struct pmc_mmr_request *request,
                     const char *class, const char *match, struct pmc_error *error)
{
    bool any_class = !class || !*class;
    int wanted = any_class ? 0 : pmc_choice_find(pmc_mmr_classes, class, error);
    if (wanted < 0) {
        pmc_error_within(error, "class");
        return NULL;
    }
    struct pmc_device_set *set;
    const struct pmc_device *device = find_device(nics, request, &set, error);
    if (!device)
        return NULL;

    const struct pmc_registers *catalogue = device->catalogue;
    bool *chosen = calloc(catalogue->count + 1, sizeof *chosen);
    if (!chosen) {
        pmc_fail_memory(error);
        return NULL;
    }
    struct pmc_search search = {0};
    for (size_t i = 0; i < catalogue->count && pmc_search_step(&search); i++)
        chosen[i] = (any_class || (int)catalogue->mmrs[i].class == wanted) &&
                    (!match || matches(match, catalogue->mmrs[i].name));

    json_t *mmrs = pmc_search_finished(&search, error) ? json_array() : NULL;
    for (size_t i = 0; mmrs && i < catalogue->count; i++)
        if (chosen[i])
            json_array_append_new(mmrs, pmc_mmr_describe(&catalogue->mmrs[i], set->configured));
    free(chosen);
    return json_pack("{s:o}", "mmrs", mmrs);
}

json_t *pmc_mmr_read(struct pmc_nics *nics, const struct pmc_mmr_request *request, const char *mmr,
                     struct pmc_error *error)
{
    struct pmc_device_set *set;
    struct pmc_device *device = find_device(nics, request, &set, error);
    const struct pmc_mmr *found = device ? find_mmr(device, request, mmr, error) : NULL;
    if (!found)
        return NULL;

    uint32_t index = found - device->catalogue->mmrs;
    const struct pmc_transfer transfer = {device, request->nic_addr, 1, &index, NULL};
    const struct pmc_nic_state *nic =
        pmc_device_set_transfer(set, &transfer, PMC_NO_DEADLINE, error);
    if (!nic)
        return NULL;
    /* The read may have left a new catalogue. */
    found = find_mmr(device, request, mmr, error);
    if (!found)
        return NULL;
    const struct pmc_mmr_state *state = &nic->states[found->slot];
    if (state->failure) {
        pmc_mmr_fault(state, found, error);
        return NULL;
    }
    return pmc_mmr_content(mmr, pmc_mmr_raw(state, found));
}

json_t *pmc_mmr_write(struct pmc_nics *nics, const struct pmc_mmr_request *request, const char *mmr,
                      json_t *value, struct pmc_error *error)
{
    struct pmc_write write = {.nic_addr = request->nic_addr, .caller = request->caller};
    write.device = find_device(nics, request, &write.set, error);
    if (!write.device || !find_mmr(write.device, request, mmr, error))
        return NULL;

    json_t *values = json_object();
    json_object_set_nocheck(values, mmr, value ? value : json_null());
    json_t *written = pmc_write_values(&write, values, error);
    json_t *content = json_incref(json_array_get(written, 0));
    json_decref(written);
    json_decref(values);
    return content;
}
