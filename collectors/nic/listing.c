/* Which devices there are, as GET /devices and the checks of GET /host tell it. */
#include <stdlib.h>

#include "nics.h"
#include "pmc/check.h"
#include "pmc/text.h"

static bool has_registers(const struct pmc_device *device)
{
    return device->catalogue && device->catalogue->count;
}

static json_t *whole_name(const struct pmc_device *device)
{
    char *name = pmc_text_clean(device->name);
    json_t *whole = name ? json_sprintf("%s/%s", device->source->name, name) : NULL;
    free(name);
    return whole;
}

static void check_configured(struct pmc_nics *nics, struct pmc_device_set *set, json_t *checks)
{
    char name[2 * PMC_NAME_SIZE];
    snprintf(name, sizeof name, "%s/%s", set->source->name, set->configured->name);
    struct pmc_error error;
    if (pmc_nics_prepare(nics, set, PMC_NO_DEADLINE, &error))
        pmc_check_passed(checks, name, "%zu registers", set->configured->catalogue->count);
    else
        pmc_check_failed(checks, name, &error);
}

static void check_source(struct pmc_device_set *set, json_t *checks)
{
    const char *name = set->source->name;
    struct pmc_error error;
    if (!pmc_device_set_refresh(set, PMC_NO_DEADLINE, &error)) {
        pmc_check_failed(checks, name, &error);
        return;
    }
    size_t count = 0;
    for (const struct pmc_device *device = pmc_device_set_first(set); device;
         device = device->hh.next)
        if (!pmc_device_set_answered(set, device, &error) || has_registers(device))
            count++;
    if (count) {
        pmc_check_passed(checks, name, "%zu device%s", count, count == 1 ? "" : "s");
        return;
    }
    pmc_error_set(&error, PMC_UNSUPPORTED,
                  "if this host has one, load its driver and check the nics filters",
                  "no %s device has counters here", name);
    pmc_check_failed(checks, name, &error);
}

void pmc_nics_check(struct pmc_nics *nics, json_t *checks)
{
    for (size_t i = 0; i < nics->discovering; i++)
        check_source(nics->sets[i], checks);
    for (size_t i = nics->discovering; i < nics->count; i++)
        check_configured(nics, nics->sets[i], checks);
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

static void list_source(struct pmc_device_set *set, json_t *devices, json_t *unavailable)
{
    struct pmc_error error;
    if (!pmc_device_set_refresh(set, PMC_NO_DEADLINE, &error)) {
        list_unavailable(unavailable, json_string(set->source->name), &error);
        return;
    }
    for (const struct pmc_device *device = pmc_device_set_first(set); device;
         device = device->hh.next) {
        if (!pmc_device_set_answered(set, device, &error))
            list_unavailable(unavailable, whole_name(device), &error);
        else if (has_registers(device))
            list_device(devices, device, NULL);
    }
}

json_t *pmc_nics_list(struct pmc_nics *nics)
{
    json_t *devices = json_array(), *unavailable = json_array();
    for (size_t i = 0; i < nics->discovering; i++)
        list_source(nics->sets[i], devices, unavailable);
    for (size_t i = nics->discovering; i < nics->count; i++) {
        struct pmc_error error;
        bool open = pmc_nics_prepare(nics, nics->sets[i], PMC_NO_DEADLINE, &error);
        list_device(devices, nics->sets[i]->configured, open ? NULL : &error);
    }
    return json_pack("{s:o, s:o}", "devices", devices, "unavailable", unavailable);
}

void pmc_nics_describe_gaps(const struct pmc_nics *nics, json_t *array)
{
    for (size_t i = 0; i < nics->count; i++)
        pmc_gaps_describe(&nics->sets[i]->gaps, array);
}
