#include "change.h"

#include <stdlib.h>
#include <string.h>

#include "pmc/duration.h"
#include "pmc/log.h"
#include "pmc/text.h"

/* The ttl that `pmcctl stat` keeps renewing. */
#define BRIEF (5 * PMC_MINUTE)

/* A call whose handler has returned. With no `change.apply`, it only waits for its turn. */
struct waiting_call {
    struct pmc_store_write write;
    struct pmc_deferred deferred;
    struct pmc_change change;
    struct pmc_call call;
    struct pmc_peer *peer; /* valid while the client is there */
    char name[PMC_NAME_SIZE], method[8], path[];
};

/* A call that will be handled anew. */
struct suspended_call {
    struct pmc_waiter waiter;
    struct pmc_deferred deferred;
};

bool pmc_is_brief(int64_t due)
{
    return due && due <= pmc_now() + BRIEF;
}

bool pmc_entry_is_brief(const struct pmc_entry *entry)
{
    return !entry || entry->object->needs.pid || pmc_is_brief(entry->expires);
}

void pmc_change_audit(const struct pmc_call *call, const char *method, const char *path)
{
    char *body = json_object_size(call->body) ? json_dumps(call->body, JSON_COMPACT) : NULL;

    pmc_audit("caller", call->caller.name, "action", method, "path", path, "status",
              PMC_DECIMAL(call->response->status), "body", body);
    free(body);
}

/* Returns whether the call has its answer; if not, `error` says why, unless it is stale. */
static bool conclude(struct pmc_call *call, struct pmc_change *change, enum pmc_write_result result,
                     struct pmc_error *error)
{
    bool answered;

    if (result == PMC_WRITE_SAVED) {
        pmc_fail_memory(error); /* stands if there is no document, and no better cause */
        answered = change->apply(call, change, error);
    } else {
        answered =
            result == PMC_WRITE_FAILED && change->unsaved && change->unsaved(call, change, error);
        if (!answered && change->cancel)
            change->cancel(call);
    }
    pmc_entry_free(change->entry);
    pmc_grant_free(change->grant);
    json_decref(change->document);
    explicit_bzero(change, sizeof *change);
    return answered;
}

static bool on_written(struct pmc_store_write *write, enum pmc_write_result result,
                       const struct pmc_error *failure)
{
    struct waiting_call *waiting = (struct waiting_call *)write;
    struct pmc_response response = {0};
    struct pmc_error error = *failure;
    int64_t began = pmc_now();
    bool answered;

    if (!waiting->change.apply)
        result = PMC_WRITE_STALE;
    waiting->call.response = &response;
    answered = conclude(&waiting->call, &waiting->change, result, &error);
    if (waiting->deferred.connection && waiting->call.caller.role != PMC_ROLE_ADMIN)
        pmc_peer_charge(waiting->peer, pmc_now() - began);

    if (answered)
        pmc_change_audit(&waiting->call, waiting->method, waiting->path);
    else if (result != PMC_WRITE_STALE)
        pmc_response_problem(&response, &error);
    if (result == PMC_WRITE_STALE)
        pmc_deferred_retry(&waiting->deferred);
    else
        pmc_deferred_respond(&waiting->deferred, &response);
    json_decref(waiting->call.body);
    free(waiting);
    pmc_trim_after(response.length);
    return answered;
}

static bool submit(struct pmc_call *call, struct pmc_store_write write,
                   const struct pmc_change *change)
{
    const struct pmc_request *request = call->request;
    size_t path_size = strlen(request->path) + 1;
    struct waiting_call *waiting = malloc(sizeof *waiting + path_size);

    if (!waiting)
        return false;
    *waiting = (struct waiting_call){
        .write = write,
        .change = *change,
        .call = {.daemon = call->daemon,
                 .list = call->list,
                 .name = waiting->name,
                 .body = change->apply ? json_incref(call->body) : NULL,
                 .caller = call->caller,
                 .entry = call->entry},
        .peer = request->peer,
    };
    waiting->write.done = on_written;
    snprintf(waiting->name, sizeof waiting->name, "%s", call->name ? call->name : "");
    snprintf(waiting->method, sizeof waiting->method, "%s", request->method);
    memcpy(waiting->path, request->path, path_size);
    pmc_request_defer(request, &waiting->deferred);
    pmc_store_submit(call->daemon->store, &waiting->write);
    call->deferred = true;
    return true;
}

static void handle_anew(void *data)
{
    struct suspended_call *suspended = data;

    pmc_deferred_retry(&suspended->deferred);
    free(suspended);
}

bool pmc_call_wait(struct pmc_call *call, struct pmc_waiters *waiters, struct pmc_error *error)
{
    struct suspended_call *suspended = malloc(sizeof *suspended);

    if (!suspended)
        return pmc_fail_memory(error);
    *suspended = (struct suspended_call){.waiter = {.wake = handle_anew, .data = suspended}};
    pmc_request_defer(call->request, &suspended->deferred);
    pmc_waiters_add(waiters, &suspended->waiter);
    call->deferred = true;
    return true;
}

bool pmc_change_must_wait(struct pmc_call *call, struct pmc_key key)
{
    struct pmc_error error;

    if (!call->daemon->store || !pmc_store_is_busy(call->daemon->store, &key))
        return false;
    if (!submit(call, (struct pmc_store_write){0}, &(struct pmc_change){0})) {
        pmc_fail_memory(&error);
        pmc_response_problem(call->response, &error);
    }
    return true;
}

/* `ready` is false if memory ran out on the way here. */
static bool save(struct pmc_call *call, struct pmc_store_write write, bool ready,
                 struct pmc_change *change, struct pmc_error *error)
{
    if (call->daemon->store && ready && submit(call, write, change))
        return true;
    json_decref(write.record);
    pmc_fail_memory(error);
    return conclude(call, change, call->daemon->store ? PMC_WRITE_FAILED : PMC_WRITE_SAVED, error);
}

bool pmc_change_propose(struct pmc_call *call, struct pmc_key key, json_t *record,
                        struct pmc_change change, struct pmc_error *error)
{
    return save(call, (struct pmc_store_write){.key = key, .record = record}, record, &change,
                error);
}

bool pmc_change_await(struct pmc_call *call, struct pmc_change change, struct pmc_error *error)
{
    return save(call, (struct pmc_store_write){0}, true, &change, error);
}
