/* The routes on objects that exist, whatever their kind. */
#include <string.h>

#include "change.h"

bool pmc_list_objects(struct pmc_call *call, PMC_UNUSED struct pmc_error *error)
{
    const char *wanted = call->query.job;
    json_t *readings = json_array();

    pmc_entries_foreach(entry, call->list) {
        const char *job = entry->object->job;

        if (pmc_caller_holds(&call->daemon->access, &call->caller, job) &&
            (!wanted || (job && strcmp(job, wanted) == 0)))
            json_array_append_new(readings, pmc_entry_reading(entry));
    }
    return pmc_reply(call, 200, json_pack("{s:o}", call->list->kind->plural, readings));
}

bool pmc_get_object(struct pmc_call *call, PMC_UNUSED struct pmc_error *error)
{
    return pmc_reply(call, 200, pmc_entry_reading(call->entry));
}

static bool apply_delete(struct pmc_call *call, PMC_UNUSED struct pmc_change *change,
                         PMC_UNUSED struct pmc_error *error)
{
    call->response->status = 204;
    return pmc_registry_replace(call->entry, NULL);
}

bool pmc_delete_object(struct pmc_call *call, struct pmc_error *error)
{
    struct pmc_key key = pmc_key_of_entry(call->entry);
    struct pmc_change change = {.apply = apply_delete};

    if (call->entry->object->from_config)
        return pmc_fail(error, PMC_CONFLICT, "stop it, or change the configuration and reload",
                        "%s comes from the configuration", call->name);
    if (pmc_entry_is_brief(call->entry))
        change.unsaved = apply_delete;
    return pmc_change_must_wait(call, key) ||
           pmc_change_propose(call, key, json_null(), change, error);
}

static bool apply_started(struct pmc_call *call, struct pmc_change *change, struct pmc_error *error)
{
    call->entry->started = change->value;
    call->entry->stopping = false;
    pmc_entry_apply_state(call->entry);
    return pmc_get_object(call, error);
}

static bool apply_restart(struct pmc_call *call, struct pmc_change *change, struct pmc_error *error)
{
    pmc_entry_reset(call->entry);
    return apply_started(call, change, error);
}

static void cancel_stop(struct pmc_call *call)
{
    struct pmc_entry *entry = pmc_list_find(call->list, call->name); /* it may have gone */

    if (entry) {
        entry->stopping = false;
        pmc_entry_apply_state(entry);
    }
}

/* A start follows its save and a stop comes before, so that no stopwatch times the disk. */
static bool set_started(struct pmc_call *call, bool started, pmc_change_step *apply,
                        struct pmc_error *error)
{
    struct pmc_change change = {.apply = apply, .value = started};
    struct pmc_entry *entry = call->entry;
    struct pmc_key key = pmc_key_of_entry(entry);
    json_t *record;

    if (pmc_change_must_wait(call, key))
        return true;
    if (started && pmc_entry_state(entry) == PMC_FINISHED)
        return pmc_fail(error, PMC_CONFLICT, "read its final counts, or arm it anew",
                        "the target of %s has ended", call->name);
    if (started && !entry->open) {
        struct pmc_waiters *busy;

        entry = call->entry = pmc_registry_retry(entry, &busy, error);
        if (!entry)
            return busy && pmc_call_wait(call, busy, error);
    }
    if (entry->started == started)
        return apply(call, &change, error);
    if (pmc_entry_is_brief(entry))
        change.unsaved = apply;
    if (!started) {
        entry->stopping = true;
        change.cancel = cancel_stop;
        pmc_entry_apply_state(entry);
    }

    entry->started = started;
    record = pmc_record_of_entry(entry);
    entry->started = !started;
    return pmc_change_propose(call, key, record, change, error);
}

bool pmc_start_object(struct pmc_call *call, struct pmc_error *error)
{
    return set_started(call, true, apply_started, error);
}

bool pmc_stop_object(struct pmc_call *call, struct pmc_error *error)
{
    return set_started(call, false, apply_started, error);
}

bool pmc_restart_object(struct pmc_call *call, struct pmc_error *error)
{
    return set_started(call, true, apply_restart, error);
}

bool pmc_reset_object(struct pmc_call *call, struct pmc_error *error)
{
    if (call->query.previous)
        return pmc_reply(call, 200, pmc_entry_read_and_reset(call->entry));
    pmc_entry_reset(call->entry);
    return pmc_get_object(call, error);
}
