/*
 * The settings of drivers that keep their own permissions and verbosity.
 * One that a driver cannot take now, because it is stuck or absent, is kept until it can.
 */
#include <string.h>

#include "nics.h"
#include "pmc/log.h"
#include "pmc/text.h"

/* Any other key is a job's number. */
#define VERBOSE        "verbose"
#define STOP_ENFORCING "stop enforcing"

static bool send_pending(struct pmc_device_set *set, int64_t deadline, struct pmc_error *error)
{
    const char *key;
    json_t *value;
    void *next;
    json_object_foreach_safe(set->driver_settings, next, key, value) {
        uint64_t job = 0;
        enum pmc_driver_setting setting = pmc_parse_u64(key, &job)    ? PMC_DRIVER_PERMIT
                                          : strcmp(key, VERBOSE) == 0 ? PMC_DRIVER_VERBOSE
                                                                      : PMC_DRIVER_STOP_ENFORCING;
        if (!pmc_device_set_tell_driver(set, setting, job, json_integer_value(value), deadline,
                                        error)) {
            if (error->kind == PMC_TIMEOUT || error->kind == PMC_OFFLINE)
                return false;
            pmc_log_error(PMC_WARN, error, "the driver refused", "setting", key);
        }
        json_object_del(set->driver_settings, key);
    }
    return true;
}

bool pmc_nics_prepare(struct pmc_nics *nics, struct pmc_device_set *set, int64_t deadline,
                      struct pmc_error *error)
{
    if (!set->driver_settings && set->source->tell)
        set->driver_settings = json_copy(nics->driver_settings);
    bool well = pmc_device_set_refresh(set, deadline, error) && send_pending(set, deadline, error);
    if (well) {
        pmc_gaps_clear_all(&set->gaps);
        return true;
    }
    pmc_gaps_set(&set->gaps, set->configured->name, error);
    if (error->kind != PMC_TIMEOUT) {
        /* Whatever driver turns up will start from nothing. */
        json_decref(set->driver_settings);
        set->driver_settings = NULL;
    }
    return false;
}

static void change(struct pmc_nics *nics, const char *key, json_int_t value)
{
    if (value && value == json_integer_value(json_object_get(nics->driver_settings, key)))
        return;
    if (value)
        json_object_set_new(nics->driver_settings, key, json_integer(value));
    else
        json_object_del(nics->driver_settings, key);

    for (size_t i = nics->discovering; i < nics->count; i++) {
        struct pmc_device_set *set = nics->sets[i];
        struct pmc_error error;
        if (!set->source->tell)
            continue;
        if (!set->driver_settings)
            set->driver_settings = json_copy(nics->driver_settings);
        json_object_set_new(set->driver_settings, key, json_integer(value));
        if (!pmc_nics_prepare(nics, set, PMC_NO_DEADLINE, &error) && error.kind == PMC_TIMEOUT)
            pmc_log_error(PMC_WARN, &error, "the driver will be told later", "setting", key);
    }
}

void pmc_nics_permit(struct pmc_nics *nics, const char *job, enum pmc_mmr_level level)
{
    /* "042" and "0x2a" are other jobs than "42", and must not change its permission. */
    uint64_t number;
    if (pmc_parse_u64(job, &number) && strcmp(job, PMC_DECIMAL(number)) == 0)
        change(nics, job, level);
}

void pmc_nics_stop_enforcing(struct pmc_nics *nics)
{
    change(nics, STOP_ENFORCING, true);
}

void pmc_nics_set_verbose(struct pmc_nics *nics, bool verbose)
{
    if (verbose || json_object_get(nics->driver_settings, VERBOSE))
        change(nics, VERBOSE, verbose);
}
