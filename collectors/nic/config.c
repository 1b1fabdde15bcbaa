/* The `devices` and `nics` sections of a configuration. */
#include <inttypes.h>

#include "collectors/nic/source/map.h"
#include "nics.h"
#include "pmc/file.h"
#include "pmc/log.h"

/* Leaves room for the longest suffix of a context that a device brings, ".tiles". */
enum { DEVICE_NAME_LIMIT = PMC_NAME_SIZE - 1 - 6 };

static const struct pmc_source *source_of(json_t *entry, struct pmc_error *error)
{
    const char *key;
    json_t *value;
    json_object_foreach(entry, key, value) {
        if (strcasecmp(key, "source") != 0 || !json_is_string(value))
            continue;
        const struct pmc_source *source = pmc_source_find(json_string_value(value), true, error);
        if (!source) {
            pmc_error_hint(error, "%s; the other sources find their devices themselves",
                           error->hint);
            pmc_error_within(error, "source");
        }
        return source;
    }
    pmc_error_set(error, PMC_INVALID, "write it as {source: mmio, path: FILE, map: FILE}",
                  "a device needs a source");
    return NULL;
}

static bool load_catalogue(struct pmc_device *device, const char *map, struct pmc_error *error)
{
    size_t length = 0;
    char *text = map ? pmc_file_load(map, PMC_MAP_LIMIT, &length, error) : NULL;
    if (map && !text) {
        error->kind = PMC_INVALID;
        return false;
    }
    device->catalogue = pmc_registers_new(text ? text : "", length);
    free(text);
    if (!device->catalogue)
        return pmc_fail_memory(error);
    if (!device->source->load(device, error) || !pmc_map_link_aliases(device->catalogue, error))
        return pmc_fail(error, error->kind, error->hint, "%s: %s", map ? map : "", error->detail);
    pmc_registers_seal(device->catalogue);
    return true;
}

static bool fill_device(struct pmc_device *device, json_t *entry, const char *anchor,
                        struct pmc_error *error)
{
    const struct pmc_settings *settings = &device->settings;
    device->filled = pmc_spec_parse(device->source->fields, entry, &device->settings, error);
    if (!device->filled)
        return false;
    device->path = pmc_path_beside(anchor, settings->path);
    if (!device->path)
        return pmc_fail_memory(error);
    char *map = settings->map ? pmc_path_beside(anchor, settings->map) : NULL;
    if (settings->map && !map)
        return pmc_fail_memory(error);
    bool loaded = load_catalogue(device, map, error);
    free(map);
    if (!loaded)
        return pmc_fail_within(error, "map");
    return true;
}

static bool add_device(struct pmc_nic_config *config, const char *name, json_t *entry,
                       const char *anchor, struct pmc_error *error)
{
    if (!pmc_name_check(name, error))
        return false;
    if (strlen(name) > DEVICE_NAME_LIMIT)
        return pmc_fail(error, PMC_INVALID, "shorten it",
                        "a device's name has %d characters at most", DEVICE_NAME_LIMIT);
    if (config->count == PMC_CONFIGURED_LIMIT)
        return pmc_fail(error, PMC_INVALID, "join the maps of devices that share a file",
                        "there can be %d configured devices at most", PMC_CONFIGURED_LIMIT);
    const struct pmc_source *source = source_of(entry, error);
    if (!source)
        return false;
    struct pmc_device *device = pmc_device_new(source, name);
    if (!device)
        return pmc_fail_memory(error);
    config->devices[config->count++] = device;
    return fill_device(device, entry, anchor, error);
}

static bool add_devices(struct pmc_nic_config *config, json_t *devices, const char *anchor,
                        struct pmc_error *error)
{
    if (devices && !json_is_null(devices) && !json_is_object(devices))
        return pmc_fail(error, PMC_INVALID, "write each as NAME: {source: ...}",
                        "must be a mapping of names to devices");
    const char *name;
    json_t *entry;
    json_object_foreach(devices, name, entry) {
        if (!add_device(config, name, entry, anchor, error))
            return pmc_fail_within(error, "%.80s", name);
    }
    return true;
}

struct pmc_nic_config *pmc_nic_config_new(json_t *devices, json_t *filters, const char *anchor,
                                          struct pmc_error *error)
{
    struct pmc_nic_config *config = calloc(1, sizeof *config);
    if (!config) {
        pmc_fail_memory(error);
        return NULL;
    }
    config->filter = pmc_nic_filter_new(filters, error);
    if (config->filter && add_devices(config, devices, anchor, error))
        return config;
    pmc_error_within(error, "%s", config->filter ? "devices" : "nics");
    pmc_nic_config_free(config);
    return NULL;
}

void pmc_nic_config_free(struct pmc_nic_config *config)
{
    if (!config)
        return;
    for (size_t i = 0; i < config->count; i++)
        pmc_device_release(config->devices[i]);
    pmc_nic_filter_assign(&config->filter, NULL);
    free(config);
}

static void warn_of_sum(const struct pmc_device *device, const struct pmc_mmr *mmr)
{
    struct pmc_error doubt;
    pmc_error_set(&doubt, PMC_INVALID,
                  "delete the row; or, if it is a register, write its address in hexadecimal",
                  "%s: line %u: \"%s %" PRIu64
                  "\" is taken for a register, but looks like a spreadsheet's row of totals",
                  device->settings.map, mmr->line, mmr->name, mmr->address);
    pmc_error_within(&doubt, "devices.%s.map", device->name);
    pmc_log_error(PMC_WARN, &doubt, "valid, but perhaps a mistake");
}

void pmc_nic_config_warn(const struct pmc_nic_config *config)
{
    pmc_nic_filter_warn(config->filter);
    for (size_t i = 0; i < config->count; i++) {
        const struct pmc_registers *catalogue = config->devices[i]->catalogue;
        for (size_t at = 0; at < catalogue->count; at++)
            if (catalogue->mmrs[at].like_a_sum)
                warn_of_sum(config->devices[i], &catalogue->mmrs[at]);
    }
}

json_t *pmc_nic_config_contexts(const struct pmc_nic_config *config)
{
    json_t *contexts = json_object();
    for (size_t i = 0; i < config->count; i++) {
        const struct pmc_device *device = config->devices[i];
        json_t *brought = device->source->contexts ? device->source->contexts(device) : NULL;
        const char *suffix;
        json_t *globs;
        json_object_foreach(brought, suffix, globs) {
            char name[PMC_NAME_SIZE];
            snprintf(name, sizeof name, "%s.%s", device->name, suffix);
            json_object_set_new(contexts, name,
                                json_pack("{s:s++, s:O}", "device", device->source->name, "/",
                                          device->name, "mmrs", globs));
        }
        json_decref(brought);
    }
    return contexts;
}
