/*
 * GET /api/v1/overview: what the status page shows beyond /metrics. Anyone may call it at any pace,
 * so it reads no counter, and each figure in it covers a time that ended a while ago.
 */
#include "api.h"
#include "pmc/group.h"
#include "pmc/history.h"
#include "pmc/slice.h"

/* For one answer, since the loop does nothing else meanwhile. The page does without the rest. */
enum { MOST_LISTED = 16, MOST_GAPS = 4096, MOST_PEAK_SERIES = 512 };

/* What says what is measured and how often, and is in no label. */
static const char *const shown_fields[] = {"events",  "sets",   "metrics", "mmrs",
                                           "cgroups", "period", "window"};

/* A new reference to the value, with each list cut short. */
static json_t *shortened(json_t *value)
{
    if (!json_is_array(value))
        return json_incref(value);

    json_t *list = json_array();
    size_t size = json_array_size(value);

    for (size_t i = 0; i < PMC_MIN(size, MOST_LISTED); i++)
        json_array_append_new(list, shortened(json_array_get(value, i)));
    if (size > MOST_LISTED)
        json_array_append_new(list, json_sprintf("and %zu more", size - MOST_LISTED));
    return list;
}

static json_t *describe_spec(const struct pmc_object *object)
{
    json_t *spec = json_object();

    for (size_t i = 0; i < PMC_COUNT(shown_fields); i++) {
        json_t *value = json_object_get(object->filled, shown_fields[i]);

        if (value)
            json_object_set_new(spec, shown_fields[i], shortened(value));
    }
    return spec;
}

/* `peak_room` is how many series may still have their peaks in the answer. */
static json_t *describe_object(const struct pmc_entry *entry, int64_t now, size_t *peak_room)
{
    const struct pmc_object *object = entry->object;
    json_t *described = json_pack("{s:s, s:s, s:o}", "kind", object->kind->name, "name",
                                  object->name, "spec", describe_spec(object));

    if (!entry->open)
        return described;
    if (object->history)
        json_object_set_new(described, "peaks",
                            pmc_history_recent_peaks(object->history, now, peak_room));
    if (object->kind == &pmc_group_kind)
        json_object_set_new(described, "gone", pmc_group_gone_cgroups(object));
    if (object->kind == &pmc_slice_kind)
        json_object_set_new(described, "earlier_totals", pmc_slice_earlier_totals(object));
    return described;
}

bool pmc_get_overview(struct pmc_call *call, PMC_UNUSED struct pmc_error *error)
{
    struct pmc_daemon *daemon = call->daemon;
    json_t *objects = json_array(), *gaps = json_array();
    size_t peak_room = MOST_PEAK_SERIES;
    int64_t now = pmc_wall_clock();

    pmc_nics_describe_gaps(daemon->nics, gaps);
    pmc_lists_foreach(list, &daemon->registry) {
        pmc_entries_foreach(entry, list) {
            json_array_append_new(objects, describe_object(entry, now, &peak_room));
            if (json_array_size(gaps) < MOST_GAPS)
                pmc_gaps_describe(&entry->object->gaps, gaps);
        }
    }
    return pmc_reply(call, 200,
                     json_pack("{s:f, s:o, s:o}", "time_seconds", (double)now / PMC_SECOND,
                               "objects", objects, "unavailable", gaps));
}
