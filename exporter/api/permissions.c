/* Grants, and the switch that lifts them. */
#include "change.h"
#include "pmc/log.h"

const struct pmc_field pmc_enforcement_fields[] = {
    {.name = "enabled",
     .type = PMC_FIELD_BOOL,
     .required = true,
     .help = "false lets any local user count as under the widest read-only grant."},
    {0},
};

static bool reply_saved(struct pmc_call *call, struct pmc_change *change,
                        PMC_UNUSED struct pmc_error *error)
{
    call->response->status = 204;
    pmc_reply(call, 200, json_incref(change->document));
    return true;
}

static bool reply_unsaved(struct pmc_call *call, struct pmc_change *change, struct pmc_error *error)
{
    json_t *document = change->document ? json_incref(change->document) : json_object();

    pmc_error_set(error, error->kind, error->hint, "this has taken effect, but was not saved: %s",
                  error->detail);
    json_object_set_new(document, "saved", json_false());
    json_object_update_new(document, pmc_error_json(error));
    return pmc_reply(call, 200, document);
}

/* Answers a change that took rights away: it stands, and the answer says if it was not saved. */
static bool reply_revoked(struct pmc_call *call, json_t *document, struct pmc_error *error)
{
    return pmc_change_await(
        call,
        (struct pmc_change){.apply = reply_saved, .unsaved = reply_unsaved, .document = document},
        error);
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

    pmc_grants_foreach(grant, &call->daemon->access)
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
    return HASH_COUNT(access->grants) < PMC_GRANT_LIMIT ||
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

/* What a grant that could not be saved takes away takes effect, and nothing that it gives. */
static bool narrow_grant(struct pmc_call *call, struct pmc_change *change, struct pmc_error *error)
{
    struct pmc_grant *old = pmc_grant_find(&call->daemon->access, call->name);
    struct pmc_grant *less = old ? pmc_grant_overlap(change->grant, old) : NULL;

    if (!less || !pmc_grant_replace(old, less))
        return false;
    change->document = pmc_grant_json(less);
    return reply_unsaved(call, change, error);
}

/* Objects that it ends are saved a moment later, but restoring would end them too. */
static bool apply_grant(struct pmc_call *call, struct pmc_change *change, struct pmc_error *error)
{
    struct pmc_grant *old = pmc_grant_find(&call->daemon->access, call->name);
    unsigned status = old ? 200 : 201;
    json_t *shown;
    bool replaced;

    if (!old && !has_room(&call->daemon->access, error)) /* others were being saved with it */
        return false;
    if (!(shown = pmc_grant_json(change->grant)))
        return false;
    if (change->token[0])
        json_object_set_new(shown, "token", json_string(change->token));
    replaced = pmc_grant_replace(old, change->grant);
    change->grant = NULL;
    if (replaced)
        return pmc_reply(call, status, shown);
    json_decref(shown);
    return false;
}

bool pmc_put_grant(struct pmc_call *call, struct pmc_error *error)
{
    struct pmc_change change = {.apply = apply_grant, .unsaved = narrow_grant};
    struct pmc_access *access = &call->daemon->access;
    struct pmc_grant *old = pmc_grant_find(access, call->name);
    struct pmc_key key = pmc_key_of(PMC_GRANTS, call->name);

    if (pmc_change_must_wait(call, key))
        return true;
    change.grant = pmc_grant_new(access, call->name, call->body, error);
    if (!change.grant || (!old && !has_room(access, error)) ||
        !give_token(change.grant, old, change.token, error)) {
        pmc_grant_free(change.grant);
        return false;
    }
    change.grant->paused_until = old ? old->paused_until : 0;
    return pmc_change_propose(call, key, pmc_record_of_grant(change.grant), change, error);
}

bool pmc_delete_grant(struct pmc_call *call, struct pmc_error *error)
{
    struct pmc_grant *grant;

    if (pmc_change_must_wait(call, pmc_key_of(PMC_GRANTS, call->name)))
        return true;
    if (!(grant = find(call, error)))
        return false;
    pmc_grant_replace(grant, NULL);
    return reply_revoked(call, NULL, error);
}

bool pmc_get_enforcement(struct pmc_call *call, PMC_UNUSED struct pmc_error *error)
{
    return pmc_reply(call, 200, json_pack("{s:b}", "enabled", call->daemon->access.enforcing));
}

static bool apply_unenforced(struct pmc_call *call, PMC_UNUSED struct pmc_change *change,
                             struct pmc_error *error)
{
    call->daemon->access.enforcing = false;
    pmc_log(PMC_WARN, PMC_ENFORCEMENT_IS_OFF, "caller", call->caller.name);
    pmc_nics_stop_enforcing(call->daemon->nics);
    return pmc_get_enforcement(call, error);
}

bool pmc_put_enforcement(struct pmc_call *call, struct pmc_error *error)
{
    struct pmc_access *access = &call->daemon->access;
    struct pmc_key key = pmc_key_of(PMC_KEY_ENFORCING, NULL);
    bool enabled;

    if (!pmc_spec_take(pmc_enforcement_fields, call->body, &enabled, error))
        return false;
    if (pmc_change_must_wait(call, key))
        return true;
    if (!enabled)
        return pmc_change_propose(call, key, json_false(),
                                  (struct pmc_change){.apply = apply_unenforced}, error);
    access->enforcing = true;
    pmc_registry_changed(access->registry, PMC_KEY_ENFORCING, NULL);
    pmc_access_prune(access);
    return reply_revoked(call, json_pack("{s:b}", "enabled", true), error);
}
