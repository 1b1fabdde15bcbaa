#include "saved_totals.h"

#include <string.h>

/* What has finished will not meet its faults again, and they may be why it did. */
static json_t *take_gaps(const struct pmc_object *object)
{
    json_t *gaps = json_array();

    pmc_gaps_describe(&object->gaps, gaps);
    return gaps;
}

static void restore_gap(struct pmc_object *object, json_t *gap)
{
    const char *item, *reason, *detail, *hint = "";
    struct pmc_error cause;

    if (json_unpack(gap, "{s:s, s:s, s:s, s?s}", "item", &item, "reason", &reason, "detail",
                    &detail, "hint", &hint) != 0)
        return;
    pmc_error_set(&cause, PMC_NO_PMU, hint, "%s", detail);
    while (cause.kind < PMC_READ_ERROR && strcmp(pmc_error_reason(&cause), reason) != 0)
        cause.kind++;
    pmc_gaps_set(&object->gaps, item, &cause);
}

static json_t *take_entry(struct pmc_entry *entry)
{
    struct pmc_object *object = entry->object;
    bool saves = entry->open && object->kind->save;
    json_t *counts = saves ? object->kind->save(object) : json_incref(entry->saved);
    bool finished = object->phase == PMC_PHASE_FINISHED && !object->from_config; /* by now */

    /* The configuration may say something else next time, while the API's specs cannot. */
    return json_pack("{s:O*, s:o*, s:b, s:o*, s:o*}", "configured",
                     object->from_config ? entry->given : NULL, "counts", counts, "lost",
                     entry->gaps.count || (saves && !counts), "finished",
                     finished && counts ? pmc_record_of_any_entry(entry) : NULL, "gaps",
                     finished ? take_gaps(object) : NULL);
}

json_t *pmc_saved_totals_take(struct pmc_access *access)
{
    json_t *totals = json_object();

    pmc_lists_foreach(list, access->registry) pmc_entries_foreach(entry, list)
        json_object_set_new(totals, pmc_key_of_entry(entry).text, take_entry(entry));
    json_object_set_new(totals, "nics", pmc_nics_save(access->nics));
    return totals;
}

bool pmc_saved_totals_exist(json_t *totals, const char *key)
{
    return json_object_get(json_object_get(totals, key), "counts");
}

json_t *pmc_saved_totals_finished_record(json_t *member)
{
    return json_object_get(member, "finished");
}

static void restore_entry(json_t *totals, struct pmc_entry *entry)
{
    const struct pmc_object *object = entry->object;
    json_t *member = json_object_get(totals, pmc_key_of_entry(entry).text);
    json_t *configured = json_object_get(member, "configured"), *gap;
    size_t i;
    bool same = object->from_config
                    ? configured && pmc_specs_measure_alike(configured, entry->given)
                    : member && !configured;

    if (same && json_object_get(member, "counts"))
        pmc_entry_restore(entry, json_object_get(member, "counts"));
    json_array_foreach(same ? json_object_get(member, "gaps") : NULL, i, gap)
        restore_gap(entry->object, gap);
    /* A configured total of the whole host may begin anew, as any exporter's does. */
    if (same ? json_is_true(json_object_get(member, "lost"))
             : !object->from_config || (!totals && (object->needs.cgroup || object->needs.pid)))
        pmc_entry_mark_lost(entry);
}

void pmc_saved_totals_restore(json_t *totals, struct pmc_access *access)
{
    pmc_nics_restore(access->nics, json_object_get(totals, "nics"));
    pmc_lists_foreach(list, access->registry) pmc_entries_foreach(entry, list)
        restore_entry(totals, entry);
}
