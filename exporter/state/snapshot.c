#include "snapshot.h"

#include <string.h>

#include "pmc/duration.h"

/* In milliseconds, as deadlines are stored. */
#define LATEST (INT64_MAX / PMC_MILLISECOND / 3 * 2)

struct pmc_key pmc_key_of(const char *section, const char *name)
{
    struct pmc_key key;

    snprintf(key.text, sizeof key.text, "%.15s%s%.64s", section, name ? "/" : "", name ? name : "");
    return key;
}

struct pmc_key pmc_key_of_entry(const struct pmc_entry *entry)
{
    return pmc_key_of(entry->list->kind->plural, entry->object->name);
}

json_t *pmc_record_of_deadline(const struct pmc_registry *registry, int64_t due)
{
    if (!due)
        return json_null();
    return json_integer((due + registry->wall_offset) / PMC_MILLISECOND);
}

/* Takes both. A record that lacked a member would give too much, so it is all or nothing. */
static json_t *with_member(json_t *record, const char *name, json_t *value)
{
    if (json_is_null(value) || json_object_set_new(record, name, value) == 0)
        return record;
    json_decref(record);
    return NULL;
}

json_t *pmc_record_of_any_entry(const struct pmc_entry *entry)
{
    const struct pmc_object *object = entry->object;
    json_t *record =
        json_pack("{s:s, s:s, s:b, s:O*, s:o*}", "kind", object->kind->plural, "name", object->name,
                  "running", entry->started, "spec", object->from_config ? NULL : entry->given,
                  "vouched", entry->admin_override ? json_true() : NULL);

    if (object->needs.pid)
        record =
            with_member(record, "pid_started", json_integer((json_int_t)object->needs.pid_started));
    return with_member(record, "expires",
                       pmc_record_of_deadline(entry->list->registry, entry->expires));
}

json_t *pmc_record_of_entry(const struct pmc_entry *entry)
{
    const struct pmc_object *object = entry ? entry->object : NULL;

    if (!object || object->phase == PMC_PHASE_FINISHED ||
        (object->from_config && entry->started == ((struct pmc_common_spec *)object->spec)->start))
        return json_null();
    return pmc_record_of_any_entry(entry);
}

json_t *pmc_record_of_grant(const struct pmc_grant *grant)
{
    const struct pmc_registry *registry;
    json_t *record;

    if (!grant)
        return json_null();
    registry = grant->access->registry;
    record = json_pack("{s:s, s:O, s:s*}", "job", grant->job, "spec", grant->filled, "token_sha256",
                       grant->token ? grant->token_digest.hex : NULL);
    record = with_member(record, "expires", pmc_record_of_deadline(registry, grant->expires));
    return with_member(record, PMC_KEY_PAUSE,
                       pmc_record_of_deadline(registry, grant->paused_until));
}

json_t *pmc_record_of(struct pmc_access *access, const char *key)
{
    const char *slash = strchr(key, '/');
    char section[sizeof(struct pmc_key)] = "";

    if (strcmp(key, PMC_KEY_ENFORCING) == 0)
        return json_boolean(access->enforcing);
    if (!slash)
        return pmc_record_of_deadline(access->registry, access->registry->pause.due);
    memcpy(section, key, slash - key);
    if (strcmp(section, PMC_GRANTS) == 0)
        return pmc_record_of_grant(pmc_grant_find(access, slash + 1));
    return pmc_record_of_entry(
        pmc_list_find(pmc_registry_list(access->registry, section), slash + 1));
}

static bool unpack_deadline(json_int_t stored, int64_t *due)
{
    if (stored < 0 || stored >= LATEST)
        return false;
    *due = stored * PMC_MILLISECOND;
    return true;
}

bool pmc_snapshot_unpack(json_t *json, struct pmc_snapshot *snapshot)
{
    json_int_t version, paused_until = 0;

    *snapshot = (struct pmc_snapshot){0};
    return json_unpack(json, "{s:I, s:s, s:b, s?I, s:o, s:o !}", "version", &version, "boot",
                       &snapshot->boot, PMC_KEY_ENFORCING, &snapshot->enforcing, PMC_KEY_PAUSE,
                       &paused_until, "grants", &snapshot->grants, "objects",
                       &snapshot->objects) == 0 &&
           version == PMC_STATE_VERSION && unpack_deadline(paused_until, &snapshot->paused_until) &&
           json_is_array(snapshot->grants) && json_is_array(snapshot->objects);
}

bool pmc_grant_record_unpack(json_t *json, struct pmc_grant_record *record)
{
    json_int_t expires = 0, paused_until = 0;

    *record = (struct pmc_grant_record){.token_digest = ""};
    return json_unpack(json, "{s:s, s:o, s?s, s?I, s?I !}", "job", &record->job, "spec",
                       &record->spec, "token_sha256", &record->token_digest, "expires", &expires,
                       PMC_KEY_PAUSE, &paused_until) == 0 &&
           unpack_deadline(expires, &record->expires) &&
           unpack_deadline(paused_until, &record->paused_until) &&
           strlen(record->token_digest) < PMC_SECRET_SIZE;
}

bool pmc_object_record_unpack(json_t *json, struct pmc_object_record *record)
{
    json_int_t expires = 0;

    *record = (struct pmc_object_record){.pid_started = -1};
    return json_unpack(json, "{s:s, s:s, s:b, s?o, s?I, s?b, s?I !}", "kind", &record->kind, "name",
                       &record->name, "running", &record->started, "spec", &record->spec, "expires",
                       &expires, "vouched", &record->admin_override, "pid_started",
                       &record->pid_started) == 0 &&
           unpack_deadline(expires, &record->expires);
}

bool pmc_snapshot_check(json_t *json, struct pmc_error *error)
{
    struct pmc_object_record object;
    struct pmc_grant_record grant;
    struct pmc_snapshot snapshot;
    bool sound = pmc_snapshot_unpack(json, &snapshot);
    json_t *item;
    size_t i;

    json_array_foreach(snapshot.grants, i, item)
        sound = sound && pmc_grant_record_unpack(item, &grant);
    json_array_foreach(snapshot.objects, i, item)
        sound = sound && pmc_object_record_unpack(item, &object);
    return sound || pmc_fail(error, PMC_INVALID, NULL, "a field is missing, unknown or mistyped");
}

static const char *text_at(json_t *record, const char *name, const char *fallback)
{
    const char *text = json_string_value(json_object_get(record, name));

    return text ? text : fallback;
}

/* Replaces or removes the records that the list has, so that they keep their order. */
static bool update_list(json_t *json, const char *name, json_t *changes)
{
    json_t *updated = json_array(), *record;
    bool whole = true;
    size_t i;

    json_array_foreach(json_object_get(json, name), i, record) {
        struct pmc_key key = pmc_key_of(text_at(record, "kind", PMC_GRANTS),
                                        text_at(record, "name", text_at(record, "job", "")));
        json_t *change = json_object_get(changes, key.text);

        if (!json_is_null(change))
            whole &= json_array_append(updated, change ? change : record) == 0;
        json_object_del(changes, key.text);
    }
    return json_object_set_new(json, name, updated) == 0 && whole;
}

bool pmc_snapshot_update(json_t *json, json_t *changes)
{
    bool whole = update_list(json, "grants", changes) && update_list(json, "objects", changes);
    const char *key;
    json_t *record;

    json_object_foreach(changes, key, record) {
        const char *list = json_object_get(record, "job") ? "grants" : "objects";

        if (json_is_null(record))
            json_object_del(json, key);
        else if (strchr(key, '/'))
            whole &= json_array_append(json_object_get(json, list), record) == 0;
        else
            whole &= json_object_set(json, key, record) == 0;
    }
    json_object_clear(changes);
    return whole;
}
