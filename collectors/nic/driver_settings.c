/*
 * Drivers that keep their own permissions and verbosity. An order is a key and a number. One that
 * a driver cannot take now, because it is stuck or absent, is kept until it can.
 */
#include <string.h>

#include "nics.h"
#include "pmc/log.h"
#include "pmc/text.h"

/* Any other key is a job's number. */
#define VERBOSE        "verbose"
#define STOP_ENFORCING "stop enforcing"

static bool deliver(struct pmc_bank *bank, int64_t deadline, struct pmc_error *error)
{
    const char *key;
    json_t *value;
    void *next;
    json_object_foreach_safe(bank->orders, next, key, value) {
        uint64_t job = 0;
        enum pmc_order order = pmc_parse_u64(key, &job)    ? PMC_ORDER_PERMIT
                               : strcmp(key, VERBOSE) == 0 ? PMC_ORDER_VERBOSE
                                                           : PMC_ORDER_STOP_ENFORCING;
        if (!pmc_bank_order(bank, order, job, json_integer_value(value), deadline, error)) {
            if (error->kind == PMC_TIMEOUT || error->kind == PMC_OFFLINE)
                return false;
            pmc_log_error(PMC_WARN, error, "the driver refused", "order", key);
        }
        json_object_del(bank->orders, key);
    }
    return true;
}

bool pmc_nics_attend(struct pmc_nics *nics, struct pmc_bank *bank, int64_t deadline,
                     struct pmc_error *error)
{
    if (!bank->orders && bank->source->order)
        bank->orders = json_copy(nics->orders);
    bool well = pmc_bank_refresh(bank, deadline, error) && deliver(bank, deadline, error);
    if (well) {
        pmc_gaps_clear_all(&bank->gaps);
        return true;
    }
    pmc_gaps_set(&bank->gaps, bank->configured->name, error);
    if (error->kind != PMC_TIMEOUT) {
        /* Whatever driver turns up will start from nothing. */
        json_decref(bank->orders);
        bank->orders = NULL;
    }
    return false;
}

static void give(struct pmc_nics *nics, const char *key, json_int_t value)
{
    if (value && value == json_integer_value(json_object_get(nics->orders, key)))
        return;
    if (value)
        json_object_set_new(nics->orders, key, json_integer(value));
    else
        json_object_del(nics->orders, key);

    for (size_t i = nics->discovering; i < nics->count; i++) {
        struct pmc_bank *bank = nics->banks[i];
        struct pmc_error error;
        if (!bank->source->order)
            continue;
        if (!bank->orders)
            bank->orders = json_copy(nics->orders);
        json_object_set_new(bank->orders, key, json_integer(value));
        if (!pmc_nics_attend(nics, bank, PMC_NO_DEADLINE, &error) && error.kind == PMC_TIMEOUT)
            pmc_log_error(PMC_WARN, &error, "the driver will be told later", "order", key);
    }
}

void pmc_nics_permit(struct pmc_nics *nics, const char *job, enum pmc_mmr_level level)
{
    /* "042" and "0x2a" are other jobs than "42", and must not change its permission. */
    uint64_t number;
    if (pmc_parse_u64(job, &number) && strcmp(job, PMC_DECIMAL(number)) == 0)
        give(nics, job, level);
}

void pmc_nics_stop_enforcing(struct pmc_nics *nics)
{
    give(nics, STOP_ENFORCING, true);
}

void pmc_nics_set_verbose(struct pmc_nics *nics, bool verbose)
{
    if (verbose || json_object_get(nics->orders, VERBOSE))
        give(nics, VERBOSE, verbose);
}
