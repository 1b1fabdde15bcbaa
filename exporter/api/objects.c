/* The routes on objects that exist, whatever their kind. */
#include <string.h>

#include "api.h"

bool pmc_list_objects(struct pmc_call *call, PMC_UNUSED struct pmc_error *error)
{
    const char *wanted = call->query.job;
    json_t *readings = json_array();

    pmc_entries_foreach(entry, call->shelf) {
        const char *job = entry->object->job;

        if (pmc_caller_holds(&call->daemon->access, &call->caller, job) &&
            (!wanted || (job && strcmp(job, wanted) == 0)))
            json_array_append_new(readings, pmc_entry_reading(entry));
    }
    return pmc_reply(call, 200, json_pack("{s:o}", call->shelf->kind->plural, readings));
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

/* Records the wish on disk. Nothing starts or stops until the entry is settled. */
static bool wish(struct pmc_call *call, bool running, struct pmc_error *error)
{
    struct pmc_entry *entry = call->entry;

    if (running && pmc_entry_state(entry) == PMC_FINISHED)
        return pmc_fail(error, PMC_CONFLICT, "read its final counts, or arm it anew",
                        "the target of %s has ended", call->name);
    if (running && !entry->open && !(call->entry = entry = pmc_registry_retry(entry, error)))
        return false;
    if (entry->wanted == running)
        return true;
    entry->wanted = running;
    if (pmc_store_save(call->daemon->store, error))
        return true;
    entry->wanted = !running;
    return false;
}

static bool settle(struct pmc_call *call, struct pmc_error *error)
{
    pmc_entry_settle(call->entry);
    return pmc_get_object(call, error);
}

bool pmc_start_object(struct pmc_call *call, struct pmc_error *error)
{
    return wish(call, true, error) && settle(call, error);
}

bool pmc_stop_object(struct pmc_call *call, struct pmc_error *error)
{
    return wish(call, false, error) && settle(call, error);
}

bool pmc_reset_object(struct pmc_call *call, struct pmc_error *error)
{
    if (call->entry->open)
        call->shelf->kind->reset(call->entry->object);
    return settle(call, error);
}

bool pmc_restart_object(struct pmc_call *call, struct pmc_error *error)
{
    return wish(call, true, error) && pmc_reset_object(call, error);
}
