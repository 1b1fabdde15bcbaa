/* The routes on objects that exist, whatever their kind. */
#include <string.h>

#include "api.h"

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

bool pmc_delete_object(struct pmc_call *call, struct pmc_error *error)
{
    if (call->entry->object->from_config)
        return pmc_fail(error, PMC_CONFLICT, "stop it, or change the configuration and reload",
                        "%s comes from the configuration", call->name);
    pmc_registry_swap(call->entry, NULL);
    if (!pmc_store_save(call->daemon->store, error)) {
        pmc_registry_swap(NULL, call->entry);
        return false;
    }
    pmc_registry_commit(call->entry, NULL);
    call->response->status = 204;
    return true;
}

/* Records it on disk. Nothing starts or stops until its state is applied. */
static bool set_started(struct pmc_call *call, bool running, struct pmc_error *error)
{
    struct pmc_entry *entry = call->entry;

    if (running && pmc_entry_state(entry) == PMC_FINISHED)
        return pmc_fail(error, PMC_CONFLICT, "read its final counts, or arm it anew",
                        "the target of %s has ended", call->name);
    if (running && !entry->open && !(call->entry = entry = pmc_registry_retry(entry, error)))
        return false;
    if (entry->started == running)
        return true;
    entry->started = running;
    if (pmc_store_save(call->daemon->store, error))
        return true;
    entry->started = !running;
    return false;
}

static bool apply_state(struct pmc_call *call, struct pmc_error *error)
{
    pmc_entry_apply_state(call->entry);
    return pmc_get_object(call, error);
}

bool pmc_start_object(struct pmc_call *call, struct pmc_error *error)
{
    return set_started(call, true, error) && apply_state(call, error);
}

bool pmc_stop_object(struct pmc_call *call, struct pmc_error *error)
{
    return set_started(call, false, error) && apply_state(call, error);
}

bool pmc_reset_object(struct pmc_call *call, struct pmc_error *error)
{
    if (call->entry->open)
        call->list->kind->reset(call->entry->object);
    return apply_state(call, error);
}

bool pmc_restart_object(struct pmc_call *call, struct pmc_error *error)
{
    return set_started(call, true, error) && pmc_reset_object(call, error);
}
