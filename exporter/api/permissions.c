/* Grants, and the switch that lifts them. */
#include "api.h"
#include "pmc/log.h"

const struct pmc_field pmc_enforcement_fields[] = {
    {.name = "enabled",
     .type = PMC_FIELD_BOOL,
     .required = true,
     .help = "false lets any local user count as under the widest read-only grant."},
    {0},
};

/* Answers a change that took rights away: it stands, and the answer says if it was not saved. */
static bool reply_revoked(struct pmc_call *call, json_t *document)
{
    struct pmc_error error;

    if (!pmc_store_save_or_retry(call->daemon->store, &error)) {
        pmc_error_set(&error, error.kind, error.hint,
                      "this has taken effect, but was not saved: %s", error.detail);
        document = document ? document : json_object();
        json_object_set_new(document, "saved", json_false());
        json_object_update_new(document, pmc_error_json(&error));
    }
    call->response->status = 204;
    pmc_reply(call, 200, document);
    return true;
}

static struct pmc_grant *find(const struct pmc_call *call, struct pmc_error *error)
{
    struct pmc_grant *grant = pmc_grant_find(&call->daemon->access, call->name);

    if (!grant)
        pmc_error_set(error, PMC_NOT_FOUND, "GET /api/v1/permissions lists the grants",
                      "job %.80s has no grant", call->name);
    return grant;
}

bool pmc_list_grants(struct pmc_call *call, PMC_UNUSED struct pmc_error *error)
{
    json_t *grants = json_array();
    const struct pmc_grant *grant;

    TAILQ_FOREACH(grant, &call->daemon->access.grants, link)
        json_array_append_new(grants, pmc_grant_json(grant));
    return pmc_reply(call, 200, json_pack("{s:o}", "permissions", grants));
}

bool pmc_get_grant(struct pmc_call *call, struct pmc_error *error)
{
    const struct pmc_grant *grant = find(call, error);

    return grant && pmc_reply(call, 200, pmc_grant_json(grant));
}

static bool has_room(const struct pmc_access *access, struct pmc_error *error)
{
    const struct pmc_grant *grant;
    size_t count = 0;

    TAILQ_FOREACH(grant, &access->grants, link)
        count++;
    return count < PMC_GRANT_LIMIT ||
           pmc_fail(error, PMC_LIMIT, "revoke some, and give new ones a ttl",
                    "there are %d grants, which is the limit", PMC_GRANT_LIMIT);
}

/* A token lasts until its grant passes to another user. A new one goes in `token`. */
static bool give_token(struct pmc_grant *grant, const struct pmc_grant *old,
                       char token[PMC_SECRET_SIZE], struct pmc_error *error)
{
    if (!grant->token)
        return true;
    if (old && old->token && (grant->uid == old->uid || grant->uid < 0)) {
        grant->token_digest = old->token_digest;
        return true;
    }
    if (!pmc_token_make(token, error))
        return false;
    grant->token_digest = pmc_digest_of(token);
    return true;
}

/* Frees a grant that could not be saved. What it takes away takes effect, and nothing that it
 * gives. */
static bool narrow_grant(struct pmc_call *call, struct pmc_grant *unsaved, struct pmc_grant *old)
{
    struct pmc_grant *less = old ? pmc_grant_overlap(unsaved, old) : NULL;

    pmc_grant_free(unsaved);
    if (!less)
        return false;
    pmc_grant_swap(old, less);
    pmc_grant_commit(old, less);
    return reply_revoked(call, pmc_grant_json(less));
}

bool pmc_put_grant(struct pmc_call *call, struct pmc_error *error)
{
    struct pmc_access *access = &call->daemon->access;
    struct pmc_grant *old = pmc_grant_find(access, call->name);
    struct pmc_grant *grant = pmc_grant_new(access, call->name, call->body, error);
    unsigned status = old ? 200 : 201;
    char token[PMC_SECRET_SIZE] = "";
    json_t *shown;

    if (!grant || (!old && !has_room(access, error)) || !give_token(grant, old, token, error)) {
        pmc_grant_free(grant);
        return false;
    }
    pmc_grant_swap(old, grant);
    /* Objects that it ends are still in this save, and restoring would end them too. */
    if (!pmc_store_save(call->daemon->store, error)) {
        pmc_grant_swap(grant, old);
        return narrow_grant(call, grant, old);
    }
    pmc_grant_commit(old, grant);

    shown = pmc_grant_json(grant);
    if (token[0])
        json_object_set_new(shown, "token", json_string(token));
    return pmc_reply(call, status, shown);
}

bool pmc_delete_grant(struct pmc_call *call, struct pmc_error *error)
{
    struct pmc_grant *grant = find(call, error);

    if (!grant)
        return false;
    pmc_grant_swap(grant, NULL);
    pmc_grant_commit(grant, NULL);
    return reply_revoked(call, NULL);
}

bool pmc_get_enforcement(struct pmc_call *call, PMC_UNUSED struct pmc_error *error)
{
    return pmc_reply(call, 200, json_pack("{s:b}", "enabled", call->daemon->access.enforcing));
}

bool pmc_put_enforcement(struct pmc_call *call, struct pmc_error *error)
{
    struct pmc_access *access = &call->daemon->access;
    bool before = access->enforcing, enabled;

    if (!pmc_spec_take(pmc_enforcement_fields, call->body, &enabled, error))
        return false;
    access->enforcing = enabled;
    if (enabled) {
        pmc_access_prune(access, NULL);
        return reply_revoked(call, json_pack("{s:b}", "enabled", true));
    }
    if (!pmc_store_save(call->daemon->store, error)) {
        access->enforcing = before;
        return false;
    }
    pmc_log(PMC_WARN, PMC_ENFORCEMENT_IS_OFF, "caller", call->caller.name);
    pmc_nics_stop_enforcing(access->nics);
    return pmc_get_enforcement(call, error);
}
