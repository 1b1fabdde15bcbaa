#include "snapshot.h"

#include <string.h>

#include "pmc/duration.h"
#include "pmc/log.h"

/* Deadlines are stored as milliseconds on the wall clock, the only one that outlasts a boot. */
#define LATEST (INT64_MAX / PMC_MILLISECOND / 3 * 2)

struct head {
    const char *boot;
    int version, enforcing;
    json_int_t paused_until;
    json_t *grants, *objects;
};

struct grant_record {
    const char *job, *token_digest;
    json_t *spec;
    json_int_t expires;
};

struct object_record {
    const char *kind, *name;
    json_t *spec; /* NULL for an entry of the configuration, of which only `running` is kept */
    int running, admin_override;
    json_int_t expires, pid_started;
};

static json_t *deadline_json(const struct pmc_timer *timer)
{
    if (!timer->due)
        return NULL;
    return json_integer((pmc_wall_clock() + (timer->due - pmc_now())) / PMC_MILLISECOND);
}

static bool has_passed(json_int_t deadline)
{
    return deadline && deadline * PMC_MILLISECOND <= pmc_wall_clock();
}

static int64_t due_of(json_int_t deadline)
{
    return deadline ? pmc_now() + (deadline * PMC_MILLISECOND - pmc_wall_clock()) : 0;
}

static bool add_entry(json_t *objects, const struct pmc_entry *entry)
{
    const struct pmc_object *object = entry->object;
    const struct pmc_needs *needs = &object->needs;
    const struct pmc_common_spec *spec = object->spec;

    if (object->phase == PMC_PHASE_FINISHED ||
        (object->from_config && entry->started == spec->start))
        return true;
    return json_array_append_new(
               objects,
               json_pack("{s:s, s:s, s:b, s:O*, s:o*, s:o*, s:o*}", "kind", object->kind->plural,
                         "name", object->name, "running", entry->started, "spec",
                         object->from_config ? NULL : entry->given, "expires",
                         deadline_json(&entry->end), "vouched",
                         entry->admin_override ? json_true() : NULL,

                         "pid_started",
                         needs->pid ? json_integer((json_int_t)needs->pid_started) : NULL)) == 0;
}

json_t *pmc_snapshot_take(struct pmc_access *access, const char *boot)
{
    json_t *grants = json_array(), *objects = json_array();
    const struct pmc_grant *grant;
    bool whole = true;

    TAILQ_FOREACH(grant, &access->grants, link)
        whole &=
            json_array_append_new(grants, json_pack("{s:s, s:O, s:s*, s:o*}", "job", grant->job,
                                                    "spec", grant->filled, "token_sha256",
                                                    grant->token ? grant->token_digest.hex : NULL,
                                                    "expires", deadline_json(&grant->end))) == 0;
    pmc_lists_foreach(list, access->registry) pmc_entries_foreach(entry, list) whole &=
        add_entry(objects, entry);

    /* The NULL makes json_pack fail, and free the rest. */
    return json_pack("{s:i, s:s, s:b, s:o*, s:o, s:o}", "version", PMC_STATE_VERSION, "boot",
                     whole ? boot : NULL, "enforcing", access->enforcing, "paused_until",
                     deadline_json(&access->registry->pause), "grants", grants, "objects", objects);
}

static bool is_deadline(json_int_t deadline)
{
    return deadline >= 0 && deadline < LATEST;
}

static bool unpack_head(json_t *snapshot, struct head *head)
{
    *head = (struct head){0};
    return json_unpack(snapshot, "{s:i, s:s, s:b, s?I, s:o, s:o !}", "version", &head->version,
                       "boot", &head->boot, "enforcing", &head->enforcing, "paused_until",
                       &head->paused_until, "grants", &head->grants, "objects",
                       &head->objects) == 0 &&
           head->version == PMC_STATE_VERSION && is_deadline(head->paused_until) &&
           json_is_array(head->grants) && json_is_array(head->objects);
}

static bool unpack_grant(json_t *item, struct grant_record *record)
{
    *record = (struct grant_record){.token_digest = ""};
    return json_unpack(item, "{s:s, s:o, s?s, s?I !}", "job", &record->job, "spec", &record->spec,
                       "token_sha256", &record->token_digest, "expires", &record->expires) == 0 &&
           is_deadline(record->expires) && strlen(record->token_digest) < PMC_SECRET_SIZE;
}

static bool unpack_object(json_t *item, struct object_record *record)
{
    *record = (struct object_record){.pid_started = -1};
    return json_unpack(item, "{s:s, s:s, s:b, s?o, s?I, s?b, s?I !}", "kind", &record->kind, "name",
                       &record->name, "running", &record->running, "spec", &record->spec, "expires",
                       &record->expires, "vouched", &record->admin_override, "pid_started",
                       &record->pid_started) == 0 &&
           is_deadline(record->expires);
}

bool pmc_snapshot_check(json_t *snapshot, struct pmc_error *error)
{
    struct object_record object;
    struct grant_record grant;
    struct head head;
    bool sound = unpack_head(snapshot, &head);
    json_t *item;
    size_t i;

    json_array_foreach(head.grants, i, item)
        sound = sound && unpack_grant(item, &grant);
    json_array_foreach(head.objects, i, item)
        sound = sound && unpack_object(item, &object);
    return sound || pmc_fail(error, PMC_INVALID, NULL, "a field is missing, unknown or mistyped");
}

struct restoration {
    struct pmc_access *access;
    bool rebooted;
    json_t *ended; /* the ids of the jobs whose grants were dropped, as keys */
    bool lossless;
};

static bool ended(const char *why, struct pmc_error *error)
{
    return pmc_fail(error, PMC_NOT_FOUND, NULL, "%s", why);
}

static void note_dropped(struct restoration *restoration, const char *kind, const char *name,
                         const struct pmc_error *why)
{
    pmc_log_error(PMC_WARN, why, "dropped from the state file", "kind", kind, "name", name);
    restoration->lossless &= why->kind != PMC_INVALID;
}

static void restore_grant(struct restoration *restoration, const struct grant_record *record)
{
    struct pmc_error error;
    struct pmc_grant *grant = pmc_grant_new(restoration->access, record->job, record->spec, &error);

    /* After a boot, the same cgroup path may come to mean another job. */
    if (grant && (!has_passed(record->expires) || ended("its ttl ended", &error)) &&
        (!restoration->rebooted || !grant->rights.cgroup ||
         ended("its cgroup belonged to an earlier boot", &error)) &&
        (!pmc_grant_find(restoration->access, record->job) || ended("it stands twice", &error))) {
        memcpy(grant->token_digest.hex, record->token_digest, strlen(record->token_digest));
        pmc_grant_end_at(grant, due_of(record->expires));
        pmc_grant_swap(NULL, grant);
        return;
    }
    note_dropped(restoration, "grant", record->job, &error);
    json_object_set_new(restoration->ended, record->job, json_true());
    pmc_nics_permit(restoration->access->nics, record->job, PMC_MMR_NONE);
    pmc_grant_free(grant);
}

static bool reopen(const struct restoration *restoration, const struct object_record *record,
                   struct pmc_entry *entry, struct pmc_error *error)
{
    const struct pmc_object *object = entry->object;

    if (has_passed(record->expires))
        return ended("its ttl ended", error);
    if (object->job && json_object_get(restoration->ended, object->job))
        return ended("its grant ended", error);
    if (record->pid_started >= 0 && restoration->rebooted)
        return ended("its process belonged to an earlier boot", error);
    if (pmc_list_find(entry->list, record->name))
        return ended("the configuration took its name", error);

    if (pmc_entry_plan(entry, error) &&
        (!object->needs.pid || object->needs.pid_started == (uint64_t)record->pid_started ||
         ended("its process has ended", error)) &&
        pmc_access_check_entry(restoration->access, entry, error) &&
        pmc_entry_open(entry, NULL, false, error))
        return true;

    /* The admin's is kept until the host can count it again, unless its target has gone. */
    if (!pmc_error_is_hosts(error) || (object->job && !entry->admin_override) ||
        record->pid_started >= 0 ||
        (error->kind == PMC_OFFLINE && json_object_get(entry->given, "cgroup")))
        return false;
    pmc_entry_mark_unavailable(entry, error);
    return true;
}

static void restore_object(struct restoration *restoration, const struct object_record *record)
{
    struct pmc_kind_list *list = pmc_registry_list(restoration->access->registry, record->kind);
    struct pmc_entry *entry;
    struct pmc_error error;

    if (!list) {
        pmc_error_set(&error, PMC_INVALID, NULL, "there is no such kind");
        note_dropped(restoration, record->kind, record->name, &error);
        return;
    }
    if (!record->spec) {
        entry = pmc_list_find(list, record->name);
        if (entry && entry->object->from_config) {
            entry->started = record->running;
            pmc_entry_apply_state(entry);
        }
        return;
    }

    /* The exec that a process's group waited for may be long past: count from now. */
    if (record->pid_started >= 0)
        json_object_del(record->spec, "wait");
    entry = pmc_entry_new(list, record->name, record->spec, false, &error);
    if (entry) {
        entry->started = record->running;
        entry->admin_override = record->admin_override;
        pmc_entry_end_at(entry, due_of(record->expires));
    }
    if (entry && reopen(restoration, record, entry, &error)) {
        pmc_registry_replace(NULL, entry);
        return;
    }
    note_dropped(restoration, list->kind->name, record->name, &error);
    pmc_entry_free(entry);
}

bool pmc_snapshot_restore(json_t *snapshot, struct pmc_access *access, const char *boot)
{
    struct restoration restoration = {.access = access, .lossless = true};
    struct object_record object;
    struct grant_record grant;
    struct head head;
    json_t *item;
    size_t i;

    if (!unpack_head(snapshot, &head))
        return false;
    restoration.ended = json_object();
    restoration.rebooted = strcmp(head.boot, boot) != 0;
    access->enforcing = head.enforcing;
    if (!access->enforcing)
        pmc_log(PMC_WARN, PMC_ENFORCEMENT_IS_OFF);
    if (head.paused_until && !has_passed(head.paused_until) && !restoration.rebooted)
        pmc_registry_pause(access->registry, due_of(head.paused_until));

    json_array_foreach(head.grants, i, item)
        if (unpack_grant(item, &grant))
            restore_grant(&restoration, &grant);
    pmc_access_sync_drivers(access);
    json_array_foreach(head.objects, i, item)
        if (unpack_object(item, &object))
            restore_object(&restoration, &object);
    pmc_access_prune(access, NULL);
    json_decref(restoration.ended);
    return restoration.lossless;
}
