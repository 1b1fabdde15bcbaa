/* The check that stands before every route. */
#include <string.h>

#include "api.h"
#include "pmc/process.h"

static bool identify(struct pmc_call *call, struct pmc_error *error)
{
    const struct pmc_request *request = call->request;
    const struct pmc_peer *peer = request->peer;
    const char *credentials = pmc_request_header(request, "Authorization");

    if (!request->certified)
        return pmc_fail(
            error, PMC_UNAUTHENTICATED,
            "present one that the web config's client_ca_file and client_allowed_sans allow",
            "the client certificate is missing or not accepted");
    if (credentials && strncasecmp(credentials, "Bearer ", 7) == 0) {
        if (!request->encrypted && !peer->loopback && !peer->local)
            return pmc_fail(error, PMC_UNAUTHENTICATED,
                            "set up TLS with --web.config.file, and replace the token",
                            "a token is refused over plain HTTP, except from loopback");
        credentials += 7 + strspn(credentials + 7, " ");
        return pmc_caller_from_token(&call->daemon->access, credentials, peer->name, &call->caller,
                                     error);
    }
    if (peer->local)
        pmc_caller_from_uid(&call->daemon->access, peer->uid, request->pid, &call->caller);
    return true;
}

static bool refuse_anonymous(const struct pmc_call *call, struct pmc_error *error)
{
    if (call->caller.local)
        return pmc_fail(error, PMC_FORBIDDEN, "call as root, or ask an admin for a grant",
                        "uid %u is no admin and holds no grant", call->caller.uid);
    return pmc_fail(error, PMC_UNAUTHENTICATED,
                    "call on the control socket (curl --unix-socket), or send a bearer token",
                    "this route is not open to anonymous callers");
}

static bool admit_anyone(const struct pmc_call *call, struct pmc_error *error)
{
    const struct pmc_web *web = call->request->web;

    if (call->caller.role != PMC_ROLE_ANONYMOUS)
        return true;
    if (call->caller.local)
        return !pmc_web_is_guarded(web) || refuse_anonymous(call, error);
    return web->passwords.count == 0 || pmc_request_check_password(call->request, error);
}

static bool is_measured(const struct pmc_call *call, const struct pmc_entry *entry)
{
    const struct pmc_kind *kind = entry->list->kind;
    struct pmc_process process;

    /* The socket may have outlived the process that opened it, and its pid passed to another. */
    return call->caller.local && entry->open && kind->obeys &&
           pmc_process_read(call->daemon->host, call->request->pid, &process) &&
           process.uid == call->caller.uid && kind->obeys(entry->object, call->request->pid);
}

static bool admit_to_object(struct pmc_call *call, bool measured_too, struct pmc_error *error)
{
    struct pmc_entry *entry = pmc_list_find(call->list, call->name);
    const char *method = call->request->method;
    bool reading = strcmp(method, "GET") == 0 || strcmp(method, "HEAD") == 0;

    if (entry && call->query.job &&
        !(entry->object->job && strcmp(entry->object->job, call->query.job) == 0))
        entry = NULL;
    call->entry = entry;
    if (entry && call->caller.role == PMC_ROLE_ADMIN)
        return true;
    if (entry && measured_too && is_measured(call, entry))
        return true;
    if (call->caller.role == PMC_ROLE_ANONYMOUS)
        return refuse_anonymous(call, error);
    /* Another's object and no object at all get the same answer. */
    if (!entry || !pmc_caller_holds(&call->daemon->access, &call->caller, entry->object->job)) {
        pmc_error_set(error, PMC_NOT_FOUND, NULL, "there is no %s called %.80s",
                      call->list->kind->name, call->name);
        pmc_error_hint(error, "GET /api/v1/%s lists them", call->list->kind->plural);
        return false;
    }
    if (!reading && (entry->admin_override || entry->object->from_config))
        return pmc_fail(error, PMC_FORBIDDEN, "read it, or ask an admin",
                        "an admin armed %s beyond your grant", call->name);
    return true;
}

static bool admit_to_registers(struct pmc_call *call, bool writing, struct pmc_error *error)
{
    const struct pmc_access *access = &call->daemon->access;
    const char *job;

    if (call->list && !admit_to_object(call, false, error))
        return false;
    call->mmr_level = PMC_MMR_ALL;
    if (call->caller.role == PMC_ROLE_ADMIN)
        return true;

    job = call->entry ? call->entry->object->job
                      : pmc_caller_job(access, &call->caller, call->query.job, error);
    if (!job)
        return false;
    call->mmr_level = pmc_access_mmr_level(access, job, call->caller.local, writing);
    if (call->mmr_level == PMC_MMR_NONE ||
        (call->entry && call->entry->object->needs.mmr > call->mmr_level))
        return pmc_fail(error, PMC_FORBIDDEN,
                        writing ? "ask an admin for a grant with write: true and the mmr level"
                                : "ask an admin for a grant with an mmr level",
                        "job %s may not %s these registers", job, writing ? "write" : "read");
    return true;
}

bool pmc_guard(struct pmc_call *call, enum pmc_audience audience, struct pmc_error *error)
{
    if (audience == PMC_FOR_PROBES)
        return true;
    if (!identify(call, error))
        return false;
    if (audience >= PMC_FOR_OWNER && call->caller.role == PMC_ROLE_ANONYMOUS)
        return refuse_anonymous(call, error);

    switch (audience) {
    case PMC_FOR_ANYONE:
        return admit_anyone(call, error);
    case PMC_FOR_MEASURED:
    case PMC_FOR_OWNER:
        return admit_to_object(call, audience == PMC_FOR_MEASURED, error);
    case PMC_FOR_USERS:
        return call->caller.local || call->caller.role != PMC_ROLE_ANONYMOUS ||
               refuse_anonymous(call, error);
    case PMC_FOR_JOBS:
        return true;
    case PMC_FOR_READERS:
    case PMC_FOR_WRITERS:
        return admit_to_registers(call, audience == PMC_FOR_WRITERS, error);
    default:
        return call->caller.role == PMC_ROLE_ADMIN ||
               pmc_fail(error, PMC_FORBIDDEN, "call as root, or with the admin's token",
                        "this route is the admin's alone");
    }
}
