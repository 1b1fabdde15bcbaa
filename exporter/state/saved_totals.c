#include "saved_totals.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>

#include "pmc/process.h"

static json_t *take_entry(struct pmc_entry *entry)
{
    struct pmc_object *object = entry->object;
    bool saves = entry->open && object->kind->save;
    json_t *counts = saves ? object->kind->save(object) : json_incref(entry->saved);
    bool finished = object->phase == PMC_PHASE_FINISHED && !object->from_config; /* by now */

    if (saves && !counts)
        pmc_entry_mark_lost(entry);
    /*
     * The configuration may say something else next time, while the API's specs cannot. What has
     * finished will not meet its faults again, and they may be why it did.
     */
    return json_pack("{s:O*, s:o*, s:b, s:o, s:o*, s:o*}", "configured",
                     object->from_config ? entry->given : NULL, "counts", counts, "live",
                     entry->open && object->phase == PMC_PHASE_LIVE, "lost",
                     pmc_gaps_save(&object->gaps, true), "finished",
                     finished && counts ? pmc_record_of_any_entry(entry) : NULL, "gaps",
                     finished ? pmc_gaps_save(&object->gaps, false) : NULL);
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

static void restore_entry(json_t *totals, struct pmc_entry *entry)
{
    struct pmc_object *object = entry->object;
    json_t *member = member_of(totals, entry);
    json_t *configured = json_object_get(member, "configured");

    if (object->from_config ? !configured || !pmc_specs_measure_alike(configured, entry->given)
                            : !member || configured) {
        /* A configured total of the whole host may begin anew, as any exporter's does. */
        if (!object->from_config || (!totals && (object->needs.cgroup || object->needs.pid)))
            pmc_entry_mark_lost(entry);
        return;
    }
    if (json_object_get(member, "counts"))
        pmc_entry_restore(entry, json_object_get(member, "counts"));
    pmc_gaps_restore(&object->gaps, json_object_get(member, "lost"), true);
    pmc_gaps_restore(&object->gaps, json_object_get(member, "gaps"), false);
}

/* The children of a process had inherited counters that went with the last daemon. */
static void mark_lost_children(struct pmc_kind_list *groups)
{
    const struct pmc_host *host = groups->registry->host;
    struct pmc_process process;
    struct pmc_error cause;
    bool any = false;
    DIR *folder;

    pmc_entries_foreach(entry, groups)
        any |= entry->object->needs.pid != 0;
    if (!any || !(folder = opendir(host->procfs)))
        return;
    pmc_error_set(&cause, PMC_LOST, "count its cgroup instead",
                  "the children that the process had at a restart of the daemon are not counted");
    for (const struct dirent *file; (file = readdir(folder));) {
        pid_t pid = (pid_t)strtol(file->d_name, NULL, 10);

        if (pid && pmc_process_read(host, pid, &process) && process.parent)
            pmc_entries_foreach(entry, groups)
                if (entry->object->needs.pid == process.parent) {
                    pmc_gaps_set_lasting(&entry->object->gaps, "children", &cause);
                    pmc_gaps_set(&entry->object->gaps, "children", &cause);
                }
    }
    closedir(folder);
}

void pmc_saved_totals_restore(json_t *totals, struct pmc_access *access)
{
    pmc_nics_restore(access->nics, json_object_get(totals, "nics"));
    pmc_lists_foreach(list, access->registry)
        pmc_entries_foreach(entry, list)
            restore_entry(totals, entry);
    if (totals)
        mark_lost_children(&access->registry->lists[PMC_GROUPS]);
}
