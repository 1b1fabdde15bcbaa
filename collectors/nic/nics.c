/* Every set of devices, and how a configuration changes them. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "nics.h"
#include "pmc/log.h"
#include "pmc/suggest.h"

const char *pmc_nic_collector(size_t index)
{
    for (size_t i = 0; pmc_sources[i] && pmc_sources[i]->discover; i++)
        if (i == index)
            return pmc_sources[i]->name;
    return NULL;
}

static bool add_collector(struct pmc_nics *nics, const struct pmc_source *source)
{
    assert(nics->discovering < PMC_COLLECTOR_LIMIT);
    struct pmc_device_set *set = pmc_device_set_new(source, nics->host, &nics->attempt, NULL);
    if (!set)
        return false;
    nics->sets[nics->count++] = set;
    struct pmc_changes *changes = pmc_changes_new(set, nics->host->loop);
    nics->changes[nics->discovering++] = changes;
    return changes;
}

struct pmc_nics *pmc_nics_new(struct pmc_host *host, struct pmc_error *error)
{
    struct pmc_nics *nics = calloc(1, sizeof *nics);
    if (!nics)
        goto fail;
    nics->host = host;
    nics->retry = (struct pmc_repair){
        .loop = host->loop, .attempt = &nics->attempt, .run = pmc_nics_retry, .data = nics};
    nics->driver_settings = json_object();
    if (!nics->driver_settings)
        goto fail;
    for (size_t i = 0; pmc_nic_collector(i); i++)
        if (!add_collector(nics, pmc_sources[i]))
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
    pmc_repair_cancel(&nics->retry);
    for (size_t i = 0; i < nics->discovering; i++)
        pmc_changes_free(nics->changes[i]);
    for (size_t i = 0; i < nics->count; i++)
        pmc_device_set_free(nics->sets[i]);
    json_decref(nics->driver_settings);
    free(nics);
}

void pmc_nics_begin_request(struct pmc_nics *nics, int64_t arrived, enum pmc_arming arming)
{
    pmc_attempt_begin(&nics->attempt, arrived, PMC_ATTEMPT_WAIT);
    nics->arming = arming;
}

struct pmc_waiters *pmc_nics_end_request(struct pmc_nics *nics)
{
    return pmc_attempt_end(&nics->attempt);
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
    struct pmc_device_set *set =
        pmc_device_set_new(device->source, nics->host, &nics->attempt, device);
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
