/* Pauses, which free the PMU for another profiler: of the whole node, or of one job. */
#include "change.h"
#include "pmc/duration.h"

/* With a default, so that a forgotten pause cannot blind a node for good. */
const struct pmc_field pmc_pause_fields[] = {
    {.name = "ttl",
     .type = PMC_FIELD_DURATION,
     .min = 1,
     .fallback = "\"10m\"",
     .help = "How long until counting resumes."},
    {0},
};

static bool means_node(const struct pmc_call *call)
{
    return call->caller.role == PMC_ROLE_ADMIN && !call->query.job;
}

/* A job's pause is kept with its grant. */
static struct pmc_grant *find_grant(const struct pmc_call *call, struct pmc_error *error)
{
    const struct pmc_access *access = &call->daemon->access;
    const char *job = pmc_caller_job(access, &call->caller, call->query.job, error);
    struct pmc_grant *grant = job ? pmc_grant_find(access, job) : NULL;

    if (job && !grant)
        pmc_error_set(error, call->caller.role == PMC_ROLE_ADMIN ? PMC_NOT_FOUND : PMC_FORBIDDEN,
                      "stop its groups one by one", "job %s has no grant, so it cannot be paused",
                      job);
    return grant;
}

static bool reply_pause(struct pmc_call *call, int64_t due)
{
    return pmc_reply(call, 200,
                     json_pack("{s:b, s:o*}", "paused", due != 0, "expires_in_seconds",
                               pmc_timer_json(&(struct pmc_timer){.due = due})));
}

bool pmc_get_pause(struct pmc_call *call, struct pmc_error *error)
{
    const struct pmc_grant *grant;

    if (means_node(call))
        return reply_pause(call, call->daemon->registry.pause.due);
    grant = find_grant(call, error);
    return grant && reply_pause(call, grant->paused_until);
}

static bool reply_changed(struct pmc_call *call, struct pmc_change *change,
                          PMC_UNUSED struct pmc_error *error)
{
    if (change->value)
        return reply_pause(call, change->value);
    call->response->status = 204;
    return true;
}

static bool apply_to_node(struct pmc_call *call, struct pmc_change *change, struct pmc_error *error)
{
    pmc_registry_pause(&call->daemon->registry, change->value);
    return reply_changed(call, change, error);
}

static bool pause_node(struct pmc_call *call, int64_t due, struct pmc_error *error)
{
    const struct pmc_registry *registry = &call->daemon->registry;
    struct pmc_change change = {.apply = apply_to_node, .value = due};
    struct pmc_key key = pmc_key_of(PMC_KEY_PAUSE, NULL);
    int64_t latest = PMC_MAX(due, registry->pause.due);

    if (pmc_change_must_wait(call, key))
        return true;
    if (!latest || pmc_is_brief(latest))
        change.unsaved = apply_to_node;
    return pmc_change_propose(call, key, pmc_record_of_deadline(registry, due), change, error);
}

/* It is never proposed, or a job could keep its grant's key busy and so hold up a revocation. */
static bool pause_job(struct pmc_call *call, int64_t due, struct pmc_error *error)
{
    struct pmc_change change = {.apply = reply_changed, .unsaved = reply_changed, .value = due};
    struct pmc_grant *grant = find_grant(call, error);

    if (!grant)
        return false;
    if (pmc_change_must_wait(call, pmc_key_of(PMC_GRANTS, grant->job)))
        return true;
    pmc_grant_pause(grant, due);
    pmc_registry_changed(&call->daemon->registry, PMC_GRANTS, grant->job);
    return pmc_change_await(call, change, error);
}

static bool pause_until(struct pmc_call *call, int64_t due, struct pmc_error *error)
{
    return means_node(call) ? pause_node(call, due, error) : pause_job(call, due, error);
}

bool pmc_put_pause(struct pmc_call *call, struct pmc_error *error)
{
    int64_t ttl;

    return pmc_spec_take(pmc_pause_fields, call->body, &ttl, error) &&
           pause_until(call, pmc_now() + ttl, error);
}

bool pmc_delete_pause(struct pmc_call *call, struct pmc_error *error)
{
    return pause_until(call, 0, error);
}
