/* Every set of devices: how a configuration changes them, and how the API lists them. */
#include <stdlib.h>
#include <string.h>

#include "nics.h"
#include "pmc/check.h"
#include "pmc/log.h"
#include "pmc/suggest.h"
#include "pmc/text.h"

const char *pmc_nic_collector(size_t index)
{
    for (size_t i = 0; pmc_sources[i] && pmc_sources[i]->discover; i++)
        if (i == index)
            return pmc_sources[i]->name;
    return NULL;
}

struct pmc_nics *pmc_nics_new(struct pmc_host *host, struct pmc_error *error)
{
    size_t discovering = 0;
    while (pmc_nic_collector(discovering))
        discovering++;
    struct pmc_nics *nics =
        calloc(1, sizeof *nics + (discovering + PMC_CONFIGURED_LIMIT) * sizeof *nics->sets);
    if (!nics || !(nics->driver_settings = json_object()))
        goto fail;
    nics->host = host;
    nics->discovering = discovering;
    for (; nics->count < discovering; nics->count++)
        if (!(nics->sets[nics->count] =
                  pmc_device_set_new(pmc_sources[nics->count], host->sysfs, NULL)))
            goto fail;
    return nics;
fail:
    pmc_fail_memory(error);
    pmc_nics_free(nics);
    return NULL;
}

void pmc_nics_free(struct pmc_nics *nics)
{
    if (!nics)
        return;
    for (size_t i = 0; i < nics->count; i++)
        pmc_device_set_free(nics->sets[i]);
    json_decref(nics->driver_settings);
    free(nics);
}

static bool same_device(const struct pmc_device *a, const struct pmc_device *b)
{
    return strcmp(a->name, b->name) == 0 && json_equal(a->filled, b->filled) &&
           strcmp(a->path, b->path) == 0 &&
           pmc_registers_lists(a->catalogue, b->catalogue->listing, b->catalogue->listing_length);
}

/* Takes a device out of the configuration if it is the same as one that we have. */
static bool still_wanted(const struct pmc_device *device, struct pmc_nic_config *config)
{
    for (size_t i = 0; i < config->count; i++) {
        if (config->devices[i] && same_device(device, config->devices[i])) {
            pmc_device_release(config->devices[i]);
            config->devices[i] = NULL;
            return true;
        }
    }
    return false;
}

static void add_set(struct pmc_nics *nics, struct pmc_device *device)
{
    struct pmc_error error;
    device->sysfs = nics->host->sysfs;
    struct pmc_device_set *set = pmc_device_set_new(device->source, nics->host->sysfs, device);
    if (!set) {
        pmc_log(PMC_ERROR, "out of memory for a configured device");
        return;
    }
    nics->sets[nics->count++] = set;
    /* Otherwise it is opened when first needed, so that trying a configuration touches nothing. */
    if (device->source->tell && json_object_size(nics->driver_settings))
        pmc_nics_prepare(nics, set, PMC_NO_DEADLINE, &error);
}

void pmc_nics_configure(struct pmc_nics *nics, struct pmc_nic_config *config)
{
    size_t kept = 0;
    for (size_t i = 0; i < nics->count; i++) {
        struct pmc_device_set *set = nics->sets[i];
        if (!set->configured)
            pmc_device_set_use_filter(set, config->filter);
        if (!set->configured || still_wanted(set->configured, config))
            nics->sets[kept++] = set;
        else
            pmc_device_set_free(set);
    }
    nics->count = kept;

    for (size_t i = 0; i < config->count; i++)
        if (config->devices[i])
            add_set(nics, config->devices[i]);
    config->count = 0;
    pmc_nic_config_free(config);
}

struct pmc_device_set *pmc_nics_device_set(struct pmc_nics *nics, const struct pmc_source *source,
                                           const char *device, struct pmc_error *error)
{
    struct pmc_suggestions suggestions = {.wanted = device};
    for (size_t i = 0; i < nics->count; i++) {
        struct pmc_device_set *set = nics->sets[i];
        if (set->source != source)
            continue;
        if (!set->configured || strcmp(set->configured->name, device) == 0)
            return set;
        pmc_suggestions_offer(&suggestions, set->configured->name);
    }
    pmc_error_set(error, PMC_OFFLINE, "add it to the configuration's `devices`",
                  "there is no device %s/%s", source->name, device);
    pmc_suggestions_hint(&suggestions, error);
    return NULL;
}

static bool has_registers(const struct pmc_device *device)
{
    return device->catalogue && device->catalogue->count;
}

static bool refresh(struct pmc_nics *nics, struct pmc_device_set *set, struct pmc_error *error)
{
    return set->configured ? pmc_nics_prepare(nics, set, PMC_NO_DEADLINE, error)
                           : pmc_device_set_refresh(set, PMC_NO_DEADLINE, error);
}

static json_t *whole_name(const struct pmc_device *device)
{
    char *name = pmc_text_clean(device->name);
    json_t *whole = name ? json_sprintf("%s/%s", device->source->name, name) : NULL;
    free(name);
    return whole;
}

static void check_set(struct pmc_nics *nics, struct pmc_device_set *set, json_t *checks)
{
    const struct pmc_device *configured = set->configured;
    json_t *whole = configured ? whole_name(configured) : NULL;
    const char *name = whole ? json_string_value(whole) : set->source->name;
    struct pmc_error error;
    bool answered = refresh(nics, set, &error);
    size_t devices = 0;
    for (const struct pmc_device *device = answered ? pmc_device_set_first(set) : NULL; device;
         device = device->hh.next)
        devices += !pmc_device_set_answered(set, device, &error) || has_registers(device);
    if (answered && !configured && !devices)
        answered = pmc_fail(&error, PMC_UNSUPPORTED,
                            "if this host has one, load its driver and check the nics filters",
                            "no %s device has counters here", name);

    if (!answered)
        pmc_check_failed(checks, name, &error);
    else if (configured)
        pmc_check_passed(checks, name, "%zu registers", configured->catalogue->count);
    else
        pmc_check_passed(checks, name, "%zu device%s", devices, devices == 1 ? "" : "s");
    json_decref(whole);
}

void pmc_nics_check(struct pmc_nics *nics, json_t *checks)
{
    for (size_t i = 0; i < nics->count; i++)
        check_set(nics, nics->sets[i], checks);
}

/* `fault` may be NULL. */
static void list_device(json_t *devices, const struct pmc_device *device,
                        const struct pmc_error *fault)
{
    json_t *entry = json_pack("{s:o, s:s, s:o, s:b, s:I, s:b}", "name", whole_name(device),
                              "source", device->source->name, "device", pmc_json_text(device->name),
                              "writable", device->settings.writable, "registers",
                              (json_int_t)device->catalogue->count, "available", !fault);
    if (fault)
        json_object_update_new(entry, pmc_error_json(fault));
    json_array_append_new(devices, entry);
}

static void list_unavailable(json_t *unavailable, json_t *item, const struct pmc_error *error)
{
    json_t *entry = json_pack("{s:o}", "item", item);
    json_object_update_new(entry, pmc_error_json(error));
    json_array_append_new(unavailable, entry);
}

json_t *pmc_nics_list(struct pmc_nics *nics)
{
    json_t *devices = json_array(), *unavailable = json_array();
    for (size_t i = 0; i < nics->count; i++) {
        struct pmc_device_set *set = nics->sets[i];
        struct pmc_error error;
        bool answered = refresh(nics, set, &error);
        if (set->configured)
            list_device(devices, set->configured, answered ? NULL : &error);
        else if (!answered)
            list_unavailable(unavailable, json_string(set->source->name), &error);
        for (const struct pmc_device *device = answered ? pmc_device_set_first(set) : NULL; device;
             device = device->hh.next) {
            if (!pmc_device_set_answered(set, device, &error))
                list_unavailable(unavailable, whole_name(device), &error);
            else if (has_registers(device))
                list_device(devices, device, NULL);
        }
    }
    return json_pack("{s:o, s:o}", "devices", devices, "unavailable", unavailable);
}
