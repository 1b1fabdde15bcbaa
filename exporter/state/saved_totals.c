#include "saved_totals.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>

#include "pmc/duration.h"
#include "pmc/process.h"
#include "pmc/text.h"

static json_t *take_uncounted(const struct pmc_entry *entry)
{
    /* A NIC's registers go on counting while the daemon is down. */
    bool goes_uncounted =
        entry->uncounted_since || (entry->running && entry->list->kind->uses_pmu &&
                                   entry->object->phase != PMC_PHASE_FINISHED);

    return json_pack("{s:I, s:I, s:I}", "total", (json_int_t)pmc_entry_uncounted(entry), "at_reset",
                     (json_int_t)entry->uncounted_at_reset, "since",
                     (json_int_t)(goes_uncounted ? pmc_now() : 0));
}

static void restore_uncounted(struct pmc_entry *entry, json_t *saved)
{
    json_int_t total, at_reset, since;

    if (json_unpack(saved, "{s:I, s:I, s:I}", "total", &total, "at_reset", &at_reset, "since",
                    &since) != 0)
        return;
    entry->object->uncounted += total;
    entry->uncounted_at_reset = at_reset;
    /* A target that is still to come has done nothing meanwhile. */
    if (entry->object->phase != PMC_PHASE_PENDING)
        entry->uncounted_since = since;
}

static json_t *take_entry(struct pmc_entry *entry)
{
    struct pmc_object *object = entry->object;
    bool saves = entry->open && object->kind->save;
    json_t *counts = saves ? object->kind->save(object) : json_incref(entry->saved);
    bool finished = object->phase == PMC_PHASE_FINISHED && !object->from_config; /* by now */
    const struct pmc_usage *discovered = &entry->charge.discovered;
    json_t *member;

    if (saves && !counts)
        pmc_entry_mark_lost(entry);
    // clang-format off
    member = json_pack("{s:o*, s:b, s:o, s:b, s:o, s:[I, I]}",
                       "counts", counts,
                       "live", entry->open && object->phase == PMC_PHASE_LIVE,
                       "lost", pmc_gaps_save(&object->gaps, true),
                       "reset_ended_gap", entry->reset_ended_gap,
                       "uncounted", take_uncounted(entry),
                       "discovered", (json_int_t)(discovered->series / entry->series_weight),
                                     (json_int_t)discovered->descriptors);
    // clang-format on
    /* The configuration may say something else next time, while the API's specs cannot. */
    if (object->from_config)
        json_object_set(member, "configured", entry->given);
    if (finished && counts)
        json_object_set_new(member, "finished", pmc_record_of_any_entry(entry));
    /* What has finished will not meet its faults again, and they may be why it did. */
    if (finished)
        json_object_set_new(member, "gaps", pmc_gaps_save(&object->gaps, false));
    return member;
}

json_t *pmc_saved_totals_take(struct pmc_access *access)
{
    json_t *totals = json_object();

    pmc_lists_foreach(list, access->registry)
        pmc_entries_foreach(entry, list)
            json_object_set_new(totals, pmc_key_of_entry(entry).text, take_entry(entry));
    json_object_set_new(totals, "nics", pmc_nics_save(access->nics));
    return totals;
}

static json_t *member_of(json_t *totals, const struct pmc_entry *entry)
{
    return json_object_get(totals, pmc_key_of_entry(entry).text);
}

bool pmc_saved_totals_exist(json_t *totals, const struct pmc_entry *entry)
{
    return json_object_get(member_of(totals, entry), "counts");
}

bool pmc_saved_totals_was_live(json_t *totals, const struct pmc_entry *entry)
{
    return json_is_true(json_object_get(member_of(totals, entry), "live"));
}

json_t *pmc_saved_totals_finished_record(json_t *member)
{
    return json_object_get(member, "finished");
}

/* The entry's member of the totals, unless that was saved for something else of the same name. */
static json_t *own_member_of(json_t *totals, const struct pmc_entry *entry)
{
    json_t *member = member_of(totals, entry);
    json_t *configured = json_object_get(member, "configured");

    if (!entry->object->from_config)
        return configured ? NULL : member;
    return configured && pmc_specs_measure_alike(configured, entry->given) ? member : NULL;
}

static void keep_room(json_t *totals, struct pmc_entry *entry)
{
    json_t *discovered = json_object_get(own_member_of(totals, entry), "discovered");
    int series, descriptors;

    if (entry->open && json_unpack(discovered, "[i, i]", &series, &descriptors) == 0 &&
        series >= 0 && descriptors >= 0)
        pmc_entry_keep_room(entry, series, descriptors);
}

static bool counts_whole_host(const struct pmc_object *object)
{
    return !object->needs.cgroup && !object->needs.pid && !object->needs.discovers;
}

static void restore_entry(json_t *totals, struct pmc_entry *entry)
{
    struct pmc_object *object = entry->object;
    json_t *member = own_member_of(totals, entry);
    json_t *counts = json_object_get(member, "counts");

    if (!member) {
        /* A configured total of the whole host may begin anew, as any exporter's does. */
        if (!object->from_config || (!totals && !counts_whole_host(object)))
            pmc_entry_mark_lost(entry);
        return;
    }
    if (counts)
        pmc_entry_restore(entry, counts);
    restore_uncounted(entry, json_object_get(member, "uncounted"));
    entry->reset_ended_gap = json_is_true(json_object_get(member, "reset_ended_gap"));
    pmc_gaps_restore(&object->gaps, json_object_get(member, "lost"), true);
    pmc_gaps_restore(&object->gaps, json_object_get(member, "gaps"), false);
}

/* A new object whose keys are the pids of the processes that have children. */
static json_t *list_parents(const struct pmc_host *host)
{
    DIR *folder = opendir(host->procfs);
    json_t *parents = json_object();
    struct pmc_process process;

    if (!folder)
        return parents;
    for (const struct dirent *file; (file = readdir(folder));) {
        pid_t pid = (pid_t)strtol(file->d_name, NULL, 10);

        if (pid && pmc_process_read(host, pid, &process))
            json_object_set_new(parents, PMC_DECIMAL(process.parent), json_true());
    }
    closedir(folder);
    return parents;
}

/* The children of a process had inherited counters that went with the last daemon. */
static void mark_lost_children(struct pmc_kind_list *groups)
{
    json_t *parents = NULL;
    struct pmc_error cause;

    pmc_error_set(&cause, PMC_LOST, "count its cgroup instead",
                  "the children that the process had at a restart of the daemon are not counted");
    pmc_entries_foreach(entry, groups) {
        struct pmc_object *object = entry->object;

        if (!object->needs.pid)
            continue;
        if (!parents)
            parents = list_parents(groups->registry->host);
        if (json_object_get(parents, PMC_DECIMAL(object->needs.pid))) {
            pmc_gaps_set_lasting(&object->gaps, "children", &cause);
            /* They go on running, so a reset must not end it. */
            pmc_gaps_set(&object->gaps, "children", &cause);
        }
    }
    json_decref(parents);
}

void pmc_saved_totals_restore(json_t *totals, struct pmc_access *access)
{
    pmc_nics_restore(access->nics, json_object_get(totals, "nics"));
    /* For all first, or the first group to find its cgroups could take the room of the others. */
    pmc_lists_foreach(list, access->registry)
        pmc_entries_foreach(entry, list)
            keep_room(totals, entry);
    pmc_lists_foreach(list, access->registry)
        pmc_entries_foreach(entry, list)
            restore_entry(totals, entry);
    if (totals)
        mark_lost_children(&access->registry->lists[PMC_GROUPS]);
}
