/* The three ways to arm an object: PUT, clone and PATCH. All go through one sequence. */
#include <string.h>

#include "change.h"

enum verb { PUT, CLONE, PATCH };

static bool choose_job(const struct pmc_call *call, const char **job, struct pmc_error *error)
{
    if (*job && call->query.job && strcmp(*job, call->query.job) != 0)
        return pmc_fail(error, PMC_INVALID, "name one job",
                        "the spec's job is %s, and the query's is %s", *job, call->query.job);
    if (!*job)
        *job = call->query.job;
    if (call->caller.role == PMC_ROLE_ADMIN)
        return true;
    *job = pmc_caller_job(&call->daemon->access, &call->caller, *job, error);
    return *job != NULL;
}

/* Settles whose object it is, and leaves the spec, with that, in its one spelling. */
static bool assign_job(struct pmc_call *call, json_t *spec, struct pmc_error *error)
{
    struct pmc_object *draft = pmc_object_new(call->list->kind, NULL, "draft", spec, error);
    const char *job = draft ? draft->job : NULL;
    bool done = draft && choose_job(call, &job, error) &&
                (!job || json_object_set_new(draft->filled, "job", json_string(job)) == 0);

    /* In the body's place, so that the audit line shows what was armed and not how it was spelt. */
    if (done) {
        json_decref(call->body);
        call->body = json_incref(draft->filled);
    }
    pmc_object_free(draft);
    return done;
}

static bool check_owner(const struct pmc_call *call, const struct pmc_object *object,
                        struct pmc_error *error)
{
    const struct pmc_access *access = &call->daemon->access;

    if (call->caller.role != PMC_ROLE_ADMIN)
        return pmc_access_check_name(access, object->job, object->name, call->caller.local,
                                     error) &&
               pmc_access_check_kind(access, object, call->caller.local, error);
    if (pmc_access_check_name(access, object->job, object->name, false, error))
        return true;
    error->kind = PMC_INVALID; /* no right is lacking: the name is just wrong */
    return false;
}

static bool check_replaced(const struct pmc_call *call, const struct pmc_entry *old,
                           struct pmc_error *error)
{
    if (old && old->object->from_config)
        return pmc_fail(error, PMC_CONFLICT,
                        "choose another name, or change the configuration and reload",
                        "%s comes from the configuration", old->object->name);
    if (old && call->caller.role != PMC_ROLE_ADMIN &&
        (old->admin_override ||
         !pmc_caller_holds(&call->daemon->access, &call->caller, old->object->job)))
        return pmc_fail(error, PMC_CONFLICT, "choose another name", "the name %s is taken",
                        old->object->name);
    return true;
}

static bool authorise(const struct pmc_call *call, struct pmc_entry *entry, struct pmc_error *error)
{
    const struct pmc_access *access = &call->daemon->access;

    if (call->caller.role != PMC_ROLE_ADMIN)
        return pmc_access_check(access, entry->object, call->caller.local, error);
    entry->admin_override =
        entry->object->job && !pmc_access_check(access, entry->object, false, error);
    return true;
}

static bool report(struct pmc_call *call, struct pmc_entry *entry)
{
    struct pmc_object *object = entry->object;
    json_t *report = json_pack("{s:s, s:b, s:b, s:O, s:I, s:I}", "name", object->name, "dry_run",
                               true, "fit", true, "spec", object->filled, "descriptors",
                               (json_int_t)object->needs.descriptors, "series",
                               (json_int_t)object->needs.series);

    object->kind->explain(object, report);
    return pmc_reply(call, 200, report);
}

/* The same spec again: the counts go on, and the ttl begins anew. */
static bool apply_renewal(struct pmc_call *call, struct pmc_change *change,
                          PMC_UNUSED struct pmc_error *error)
{
    pmc_entry_swap_schedule(call->entry, change->entry);
    return pmc_reply(call, 200, pmc_entry_reading(call->entry));
}

static bool apply_arming(struct pmc_call *call, struct pmc_change *change, struct pmc_error *error)
{
    struct pmc_entry *old = call->entry, *entry = change->entry;
    unsigned status = old ? 200 : 201;

    /* Its grant may have ended or shrunk while it was being saved. */
    if (!pmc_access_check_entry(&call->daemon->access, entry, error))
        return false;
    if (change->value == PATCH && old)
        pmc_entry_inherit(entry, old);
    change->entry = NULL;
    return pmc_registry_replace(old, entry) && pmc_reply(call, status, pmc_entry_reading(entry));
}

/* Takes `*made` unless it is refused, or this is a dry run. */
static bool arm_entry(struct pmc_call *call, struct pmc_entry **made, enum verb verb,
                      struct pmc_error *error)
{
    struct pmc_entry *entry = *made, *old = pmc_list_find(call->list, entry->object->name);
    struct pmc_key key = pmc_key_of_entry(entry);
    struct pmc_change change = {.entry = entry, .value = verb};
    bool same;

    if (!check_owner(call, entry->object, error))
        return false;
    if (!call->query.dry_run && pmc_change_must_wait(call, key))
        return true;
    if (!check_replaced(call, old, error) || !pmc_entry_plan(entry, error) ||
        !authorise(call, entry, error))
        return false;
    if (verb == PATCH && old) {
        entry->started = old->started;
        entry->expires = old->expires;
    }

    same = old && pmc_entry_matches(old, entry);
    if (same) {
        entry->admin_override = old->admin_override;
    } else {
        struct pmc_waiters *busy;

        if (verb == CLONE && old)
            return pmc_fail(error, PMC_CONFLICT, "choose another name, or delete it first",
                            "%s already exists", old->object->name);
        busy = pmc_entry_prepare(entry);
        if (busy)
            return pmc_call_wait(call, busy, error);
        if (!pmc_entry_open(entry, old, call->caller.role != PMC_ROLE_ADMIN, error))
            return false;
    }
    if (call->query.dry_run)
        return report(call, same ? old : entry);

    change.apply = same ? apply_renewal : apply_arming;
    if (pmc_entry_is_brief(entry) && pmc_entry_is_brief(old))
        change.unsaved = change.apply;
    *made = NULL;
    call->entry = old;
    return pmc_change_propose(call, key, pmc_record_of_entry(entry), change, error);
}

/* Takes the spec, which is NULL if its maker filled the error. */
static bool arm(struct pmc_call *call, const char *name, json_t *spec, enum verb verb,
                struct pmc_error *error)
{
    struct pmc_entry *entry = NULL;
    bool done;

    if (spec && assign_job(call, spec, error))
        entry = pmc_entry_new(call->list, name, call->body, false, error);
    done = entry && arm_entry(call, &entry, verb, error);
    pmc_entry_free(entry);
    json_decref(spec);
    return done;
}

bool pmc_put_object(struct pmc_call *call, struct pmc_error *error)
{
    return arm(call, call->name, json_incref(call->body), PUT, error);
}

bool pmc_clone_object(struct pmc_call *call, struct pmc_error *error)
{
    json_t *name = NULL, *value;
    const char *key;
    void *next;
    bool done;

    json_object_foreach_safe(call->body, next, key, value) {
        if (!name && strcasecmp(key, "name") == 0 && json_is_string(value)) {
            name = json_incref(value);
            json_object_del(call->body, key);
        }
    }
    if (!name)
        return pmc_fail_field(error, "name", "the clone's name is required, as a string",
                              "send {\"name\": \"...\"} and any fields to override");
    done =
        arm(call, json_string_value(name),
            pmc_spec_merge(call->list->kind->fields, call->entry->given, call->body), CLONE, error);
    json_object_set_new(call->body, "name", name); /* for the audit line */
    return done;
}

bool pmc_patch_object(struct pmc_call *call, struct pmc_error *error)
{
    struct pmc_entry *entry = call->entry;

    if (!check_replaced(call, entry, error))
        return false;
    if (!entry->open)
        return pmc_fail(error, PMC_CONFLICT, "start it, or PUT the whole spec", "%s is unavailable",
                        call->name);
    return arm(call, call->name, call->list->kind->patch(entry->object, call->body, error), PATCH,
               error);
}
