/* What an entry shows: its state, its reading and its series. */
#include "pmc/duration.h"
#include "registry.h"

const char *const pmc_state_names[] = {
    "pending", "running", "stopped", "paused", "finished", "unavailable", NULL,
};

int64_t pmc_entry_uncounted(const struct pmc_entry *entry)
{
    int64_t ongoing = entry->uncounted_since ? pmc_now() - entry->uncounted_since : 0;

    return entry->object->uncounted + ongoing;
}

enum pmc_state pmc_entry_state(const struct pmc_entry *entry)
{
    if (!entry->open)
        return PMC_UNAVAILABLE;
    if (entry->object->phase == PMC_PHASE_FINISHED)
        return PMC_FINISHED;
    if (!entry->running)
        return entry->started && !entry->stopping ? PMC_PAUSED : PMC_STOPPED;
    return entry->object->phase == PMC_PHASE_PENDING ? PMC_PENDING : PMC_RUNNING;
}

json_t *pmc_entry_reading(struct pmc_entry *entry)
{
    struct pmc_object *object = entry->object;
    json_t *gaps = json_array();
    int64_t uncounted;
    json_t *reading = json_pack("{s:s, s:n, s:s, s:O}", "name", object->name, "state", "origin",
                                object->from_config ? "config" : "api", "spec", object->filled);

    if (entry->open)
        object->kind->read(object, reading);
    /* Only now: reading is how an object may learn that it has begun or ended. */
    json_object_set_new(reading, "state", json_string(pmc_state_names[pmc_entry_state(entry)]));
    json_object_set_new(reading, "expires_in_seconds", pmc_timer_json(&entry->end));
    uncounted = pmc_entry_uncounted(entry);
    if (!object->reads_totals)
        uncounted -= entry->uncounted_at_reset;
    if (uncounted > 0)
        json_object_set_new(reading, "uncounted_seconds",
                            json_real((double)uncounted / PMC_SECOND));
    pmc_gaps_describe(&object->gaps, gaps);
    json_object_set_new(reading, "unavailable", gaps);
    return reading;
}

json_t *pmc_entry_totals(struct pmc_entry *entry)
{
    struct pmc_object *object = entry->object;
    json_t *reading;

    object->reads_totals = true;
    reading = pmc_entry_reading(entry);
    object->reads_totals = false;
    if (entry->reset_ended_gap)
        json_array_append_new(json_object_get(reading, "unavailable"),
                              json_pack("{s:s, s:s, s:s, s:s, s:s, s:s}", "kind",
                                        object->kind->name, "name", object->name, "item",
                                        "before_reset", "reason", "lost", "detail",
                                        "counts were lost before it was last reset", "hint",
                                        "take these totals as a lower bound"));
    return reading;
}

bool pmc_entry_collect(struct pmc_entry *entry, struct pmc_scrape *scrape)
{
    const struct pmc_kind_list *list = entry->list;
    bool success;

    scrape->object_labels = entry->user_labels;
    success = !entry->open || list->kind->collect(entry->object, scrape);
    pmc_gaps_collect(&entry->object->gaps, scrape);
    scrape->count(scrape, list->state_family, entry->labels,
                  list->registry->state_labels[pmc_entry_state(entry)], 1);
    scrape->object_labels = NULL;
    return success;
}
