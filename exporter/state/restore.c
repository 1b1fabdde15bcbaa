#include "restore.h"

#include <string.h>

#include "pmc/duration.h"
#include "pmc/log.h"
#include "saved_totals.h"

struct restoration {
    struct pmc_access *access;
    struct pmc_reports *reports;
    bool rebooted;
    int64_t wall_offset; /* the one with which the deadlines were saved */
    json_t *totals;
    json_t *ended; /* the ids of the jobs whose grants were dropped, as keys */
    bool lossless;
};

static int64_t due_of(const struct restoration *restoration, int64_t deadline)
{
    return deadline ? PMC_MAX(deadline - restoration->wall_offset, 1) : 0;
}

static bool has_passed(int64_t due)
{
    return due && due <= pmc_now();
}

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

static bool add_grant(const struct restoration *restoration, const struct pmc_grant_record *record,
                      struct pmc_error *error)
{
    struct pmc_grant *grant = pmc_grant_new(restoration->access, record->job, record->spec, error);

    if (!grant)
        return false;
    memcpy(grant->token_digest.hex, record->token_digest, strlen(record->token_digest));
    grant->expires = due_of(restoration, record->expires);
    grant->paused_until = restoration->rebooted ? 0 : due_of(restoration, record->paused_until);

    /* With totals, it ends in the loop's first turn instead, so that the job's report gets them. */
    if (has_passed(grant->expires) && !restoration->totals)
        ended("its ttl ended", error);
    /* After a boot, the same cgroup path may come to mean another job. */
    else if (restoration->rebooted && grant->rights.cgroup)
        ended("its cgroup belonged to an earlier boot", error);
    else if (pmc_grant_find(restoration->access, record->job))
        ended("it stands twice", error);
    else
        return pmc_grant_replace(NULL, grant) || pmc_fail_memory(error);
    pmc_grant_free(grant);
    return false;
}

static void restore_grant(struct restoration *restoration, const struct pmc_grant_record *record)
{
    struct pmc_error error;

    if (add_grant(restoration, record, &error))
        return;
    note_dropped(restoration, "grant", record->job, &error);
    json_object_set_new(restoration->ended, record->job, json_true());
    pmc_nics_permit(restoration->access->nics, record->job, PMC_MMR_NONE);
}

static struct pmc_entry *new_entry(const struct restoration *restoration,
                                   struct pmc_kind_list *list,
                                   const struct pmc_object_record *record, struct pmc_error *error)
{
    struct pmc_entry *entry;

    /* The exec that a process's group waited for may be long past: count from now. */
    if (record->pid_started >= 0)
        json_object_del(record->spec, "wait");
    if (!(entry = pmc_entry_new(list, record->name, record->spec, false, error)))
        return NULL;
    entry->started = record->started;
    entry->admin_override = record->admin_override;
    entry->expires = due_of(restoration, record->expires);

    if (has_passed(entry->expires))
        ended("its ttl ended", error);
    else if (entry->job && json_object_get(restoration->ended, entry->job->id))
        ended("its grant ended", error);
    else if (record->pid_started >= 0 && restoration->rebooted)
        ended("its process belonged to an earlier boot", error);
    else if (pmc_list_find(list, record->name))
        ended("the configuration took its name", error);
    else
        return entry;
    pmc_entry_free(entry);
    return NULL;
}

/* Fails as a group's own `plan` and `open` do when its target is gone. */
static bool target_ended(const char *field, struct pmc_error *error)
{
    pmc_error_set(error, PMC_OFFLINE, NULL, "it has ended");
    return pmc_fail_within(error, "%s", field);
}

static bool is_target_ended(const struct pmc_error *error)
{
    return error->kind == PMC_OFFLINE &&
           (strcmp(error->field, "pid") == 0 || strcmp(error->field, "cgroup") == 0);
}

/* The same cause, with a kind that can be the `reason` of a gap. */
static struct pmc_error as_gap(struct pmc_error cause)
{
    if (!pmc_error_is_hosts(&cause))
        cause.kind = cause.kind == PMC_FORBIDDEN ? PMC_PERMISSION : PMC_UNSUPPORTED;
    return cause;
}

static bool reopen(const struct restoration *restoration, const struct pmc_object_record *record,
                   struct pmc_entry *entry, struct pmc_error *error)
{
    const struct pmc_object *object = entry->object;

    if (!pmc_entry_plan(entry, error))
        return false;
    if (object->needs.pid && object->needs.pid_started != (uint64_t)record->pid_started)
        return target_ended("pid", error);
    if (!pmc_access_check_entry(restoration->access, entry, error) ||
        !pmc_entry_open(entry, NULL, false, error))
        return false;
    /* `wait` is for a cgroup's first coming. */
    return object->phase != PMC_PHASE_PENDING ||
           !pmc_saved_totals_was_live(restoration->totals, entry) || target_ended("cgroup", error);
}

/* Brings it back only for its final counts to be read. `cut_short` is why, if its process lives. */
static bool restore_finished(const struct restoration *restoration, struct pmc_kind_list *list,
                             const struct pmc_object_record *record,
                             const struct pmc_error *cut_short, struct pmc_error *error)
{
    struct pmc_entry *entry = new_entry(restoration, list, record, error);

    if (!entry)
        return false;
    pmc_object_finish(entry->object);
    if (!reopen(restoration, record, entry, error)) {
        pmc_entry_free(entry);
        return false;
    }
    if (cut_short)
        pmc_gaps_set(&entry->object->gaps, "pid", cut_short);
    return pmc_registry_replace(NULL, entry) || pmc_fail_memory(error);
}

static bool restore_live(const struct restoration *restoration, struct pmc_kind_list *list,
                         const struct pmc_object_record *record, struct pmc_error *error)
{
    struct pmc_entry *entry = new_entry(restoration, list, record, error);

    if (!entry)
        return false;
    if (reopen(restoration, record, entry, error))
        return pmc_registry_replace(NULL, entry) || pmc_fail_memory(error);

    struct pmc_error cause = as_gap(*error);
    bool gone = is_target_ended(error);

    /* A process cannot be tried again later, since its number may be reused. */
    if (gone || record->pid_started >= 0) {
        bool has_counts = pmc_saved_totals_exist(restoration->totals, entry);

        pmc_entry_free(entry);
        return has_counts &&
               restore_finished(restoration, list, record, gone ? NULL : &cause, error);
    }
    if (error->kind == PMC_FORBIDDEN) {
        pmc_entry_free(entry);
        return false;
    }
    /* The host may come to count it again, and what an older release armed is not ours to lose. */
    pmc_entry_mark_unavailable(entry, &cause);
    return pmc_registry_replace(NULL, entry) || pmc_fail_memory(error);
}

static void restore_object(struct restoration *restoration, json_t *json, bool finished)
{
    struct pmc_object_record record;
    struct pmc_kind_list *list;
    struct pmc_entry *entry;
    struct pmc_error error;
    bool restored;

    if (!pmc_object_record_unpack(json, &record))
        return;
    if (!(list = pmc_registry_list(restoration->access->registry, record.kind))) {
        pmc_error_set(&error, PMC_INVALID, NULL, "there is no such kind");
        note_dropped(restoration, record.kind, record.name, &error);
        return;
    }
    entry = pmc_list_find(list, record.name);
    if (!record.spec && entry && entry->object->from_config)
        entry->started = record.started;
    /* One that finished at the very exit is in the snapshot too. */
    if (!record.spec || (finished && entry))
        return;
    if (finished)
        restored = restore_finished(restoration, list, &record, NULL, &error);
    else
        restored = restore_live(restoration, list, &record, &error);
    if (restored)
        return;
    note_dropped(restoration, list->kind->name, record.name, &error);
    /* What had finished is in its job's report already, and a process's counts are its caller's. */
    if (!finished && record.pid_started < 0)
        pmc_reports_note_lost(restoration->reports,
                              json_string_value(json_object_get(record.spec, "job")), record.name,
                              &error);
}

bool pmc_restore(const struct pmc_stored *stored, const char *boot, struct pmc_access *access,
                 struct pmc_reports *reports)
{
    struct restoration restoration = {.access = access, .reports = reports, .lossless = true};
    struct pmc_grant_record grant;
    struct pmc_snapshot snapshot;
    int64_t paused_until;
    const char *key;
    json_t *item;
    size_t i;

    if (!pmc_snapshot_unpack(stored->snapshot, &snapshot))
        return false;
    restoration.ended = json_object();
    restoration.rebooted = strcmp(snapshot.boot, boot) != 0;
    restoration.totals = restoration.rebooted ? NULL : stored->totals;
    restoration.wall_offset =
        restoration.rebooted ? access->registry->wall_offset : stored->wall_offset;
    paused_until = due_of(&restoration, snapshot.paused_until);
    access->enforcing = snapshot.enforcing;
    if (!access->enforcing)
        pmc_log(PMC_WARN, PMC_ENFORCEMENT_IS_OFF);
    if (!has_passed(paused_until) && !restoration.rebooted)
        pmc_registry_pause(access->registry, paused_until);

    json_array_foreach(snapshot.grants, i, item)
        if (pmc_grant_record_unpack(item, &grant))
            restore_grant(&restoration, &grant);
    pmc_access_sync_drivers(access);
    json_array_foreach(snapshot.objects, i, item)
        restore_object(&restoration, item, false);
    json_object_foreach(restoration.totals, key, item)
        restore_object(&restoration, pmc_saved_totals_finished_record(item), true);
    pmc_access_prune(access);
    if (!restoration.rebooted)
        pmc_saved_totals_restore(stored->totals, access);
    json_decref(restoration.ended);
    return restoration.lossless;
}
