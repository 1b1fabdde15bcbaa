/*
 * Keeps configured devices open, and tells their drivers of permissions and verbosity.
 * A setting that a driver cannot take now, because it is stuck or absent, is kept until it can.
 */
#include <string.h>

#include "nics.h"
#include "pmc/log.h"
#include "pmc/text.h"

/* Any other key is a job's number. */
#define VERBOSE        "verbose"
#define STOP_ENFORCING "stop enforcing"

#define FIRST_RETRY_DELAY   PMC_SECOND
#define LONGEST_RETRY_DELAY PMC_MINUTE

static struct pmc_driver_setting setting_of(const char *key, const json_t *value)
{
    struct pmc_driver_setting setting = {.value = json_integer_value(value)};
    if (pmc_parse_u64(key, &setting.job))
        setting.what = PMC_DRIVER_PERMIT;
    else if (strcmp(key, VERBOSE) == 0)
        setting.what = PMC_DRIVER_VERBOSE;
    else
        setting.what = PMC_DRIVER_STOP_ENFORCING;
    return setting;
}

static bool send_pending(struct pmc_device_set *set, int64_t deadline, struct pmc_error *error)
{
    const char *key;
    json_t *value;
    void *next;
    json_object_foreach_safe(set->driver_settings, next, key, value) {
        if (!pmc_device_set_tell_driver(set, setting_of(key, value), deadline, error)) {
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
    set->needed = true;
    if (!set->driver_settings && set->source->tell)
        set->driver_settings = json_copy(nics->driver_settings);
    if (pmc_device_set_refresh(set, deadline, error) && send_pending(set, deadline, error)) {
        pmc_gaps_clear_all(&set->gaps);
        return true;
    }

    if (!set->gaps.count)
        nics->retry_delay = FIRST_RETRY_DELAY;
    pmc_repair_schedule(&nics->retry, nics->retry_delay);
    bool may_yet_answer = nics->attempt.awaited == &set->late.waiters;
    if (!may_yet_answer)
        pmc_gaps_set(&set->gaps, set->configured->name, error);
    if (error->kind != PMC_TIMEOUT) {
        /* Whatever driver turns up will start from nothing. */
        json_decref(set->driver_settings);
        set->driver_settings = NULL;
    }
    return false;
}

void pmc_nics_retry(void *data)
{
    struct pmc_nics *nics = data;
    nics->retry_delay = PMC_MIN(2 * nics->retry_delay, LONGEST_RETRY_DELAY);
    for (size_t i = nics->discovering; i < nics->count; i++) {
        struct pmc_error error;
        if (nics->sets[i]->needed)
            pmc_nics_prepare(nics, nics->sets[i], PMC_NO_DEADLINE, &error);
    }
}

void pmc_nics_note_read(struct pmc_nics *nics, const struct pmc_device_set *set, bool succeeded)
{
    bool has_gap = set->gaps.count > 0;
    if (set->configured && succeeded == has_gap)
        pmc_repair_schedule(&nics->retry, 0);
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
