#include "slow_devices.h"

#include <string.h>

#include "change.h"

static bool is_on_contexts(const struct pmc_call *call)
{
    return call->list && call->list->kind == &pmc_context_kind;
}

static bool starts_it(const struct pmc_route *route)
{
    return route->handler == pmc_start_object || route->handler == pmc_restart_object;
}

static enum pmc_arming arming_of(const struct pmc_call *call, const struct pmc_route *route)
{
    if (call->query.dry_run)
        return PMC_ARMS_STOPPED;
    if (starts_it(route))
        return PMC_ARMS_RUNNING;
    if (route->handler == pmc_patch_object)
        return call->entry->started ? PMC_ARMS_RUNNING : PMC_ARMS_STOPPED;
    return PMC_ARMS_BY_SPEC;
}

static bool read_entry_ahead(struct pmc_call *call, struct pmc_entry *entry, bool to_start,
                             struct pmc_error *error)
{
    if (!entry || !entry->open ||
        !pmc_caller_holds(&call->daemon->access, &call->caller, entry->object->job))
        return true;
    return pmc_context_read_ahead(entry->object, to_start, error);
}

static bool read_job_ahead(struct pmc_call *call, const char *job, struct pmc_error *error)
{
    pmc_entries_foreach(entry, &call->daemon->registry.lists[PMC_CONTEXTS]) {
        const char *owner = entry->object->job;

        if (owner && strcmp(owner, job) == 0 && !read_entry_ahead(call, entry, false, error))
            return false;
    }
    return true;
}

/* Reads the contexts that the handler is going to stop, start, reset or show. */
static bool read_ahead(struct pmc_call *call, const struct pmc_route *route,
                       struct pmc_error *error)
{
    pmc_route_handler *handler = route->handler;

    if (handler == pmc_get_report)
        return read_job_ahead(call, call->name, error);
    if (!is_on_contexts(call) || call->query.dry_run || handler == pmc_get_history ||
        handler == pmc_delete_object || handler == pmc_clone_object || handler == pmc_write_context)
        return true;
    if (call->name)
        return read_entry_ahead(call, pmc_list_find(call->list, call->name), starts_it(route),
                                error);
    pmc_entries_foreach(entry, call->list)
        if (!read_entry_ahead(call, entry, false, error))
            return false;
    return true;
}

bool pmc_handle_without_waiting(struct pmc_call *call, const struct pmc_route *route,
                                struct pmc_error *error)
{
    struct pmc_nics *nics = call->daemon->nics;
    struct pmc_waiters *awaited;
    bool done;

    /* A reload or a grant cannot be taken up again half-way, and only an admin makes them. */
    if (call->caller.role == PMC_ROLE_ADMIN && !is_on_contexts(call) && !call->device &&
        route->handler != pmc_get_report)
        return route->handler(call, error);

    pmc_nics_begin_request(nics, call->request->arrived, arming_of(call, route));
    done = read_ahead(call, route, error) && route->handler(call, error);
    awaited = pmc_nics_end_request(nics);
    if (!done && awaited)
        return pmc_call_wait(call, awaited, error);
    return done;
}
