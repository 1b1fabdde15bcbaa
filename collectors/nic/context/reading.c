/* What a context shows in a reading and in a scrape. */
#include "context.h"
#include "pmc/text.h"

static const struct pmc_family
    nic_value = {"pmc_nic_mmr_value", PMC_GAUGE,
                 "The content of a NIC register that is not a counter."},
    nic_total = {"pmc_nic_mmr_total", PMC_COUNTER,
                 "What a NIC register counted while its context ran."},
    tile_value = {"pmc_tile_mmr_value", PMC_GAUGE,
                  "The content of a router tile register that is not a counter."},
    tile_total = {"pmc_tile_mmr_total", PMC_COUNTER,
                  "What a router tile register counted while its context ran."};

/* Not at the reset itself, which ends the lasting gaps straight afterwards. */
static void mark_if_mistimed(struct pmc_context *context)
{
    if (!context->mistimed)
        return;
    struct pmc_error cause;
    pmc_error_set(&cause, PMC_LOST, "reset it, for a reading that is whole",
                  "the device could not be read when the context was started, stopped or reset, so "
                  "the counts find_matches another span of time");
    pmc_gaps_set_lasting(&context->object->gaps, "totals", &cause);
    context->mistimed = false;
}

static json_t *value_of(const struct pmc_context_entry *entry, bool since_armed)
{
    /* A report is final, so it has what was counted up to the last good read, beside the gap. */
    if (since_armed && entry->has_last && pmc_context_counts(entry))
        return pmc_json_count(entry->total);
    if (entry->missing)
        return NULL;
    if (pmc_context_counts(entry))
        return pmc_json_count(entry->total - entry->at_reset);
    if (!entry->has_last)
        return NULL;
    return entry->last.negative ? json_integer(entry->last.raw) : pmc_json_count(entry->last.raw);
}

static json_t *describe(const struct pmc_context_entry *entry, bool since_armed)
{
    json_t *row = json_pack("{s:o, s:o*}", "mmr", pmc_json_text(entry->name), "value",
                            value_of(entry, since_armed));
    if (entry->missing) {
        const struct pmc_error cause = {.kind = entry->why};
        json_object_set_new(row, "reason", json_string(pmc_error_reason(&cause)));
    } else if (entry->has_last) {
        json_object_set_new(row, "raw",
                            json_string(PMC_HEX(pmc_mmr_raw(&entry->last, entry->mmr))));
    }
    return row;
}

void pmc_context_read(struct pmc_object *object, json_t *reading)
{
    struct pmc_context *context = object->self;
    if (context->running)
        pmc_context_catch_up(context);
    else if (!context->ahead.slow)
        pmc_context_review_stopped(context, true, PMC_NO_DEADLINE);
    context->ahead = (struct pmc_context_read_ahead){0};
    mark_if_mistimed(context);

    json_t *mmrs = json_array();
    for (size_t i = 0; i < context->count; i++)
        json_array_append_new(mmrs, describe(&context->entries[i], object->reads_totals));
    json_object_set_new(reading, "mmrs", mmrs);
}

static void collect_entry(const struct pmc_context *context, const struct pmc_context_entry *entry,
                          struct pmc_scrape *scrape)
{
    bool in_tile = entry->mmr->class != PMC_CLASS_NIC;
    if (pmc_context_counts(entry)) {
        scrape->created = entry->created;
        scrape->count(scrape, in_tile ? &tile_total : &nic_total, context->labels, entry->labels,
                      entry->total);
        scrape->created = 0;
        return;
    }
    /* A stopped context has its totals, and no contents that are still true. */
    if (!context->running)
        return;
    const struct pmc_family *family = in_tile ? &tile_value : &nic_value;
    if (entry->last.negative)
        scrape->real(scrape, family, context->labels, entry->labels, (int64_t)entry->last.raw);
    else
        scrape->count(scrape, family, context->labels, entry->labels, entry->last.raw);
}

bool pmc_context_collect(struct pmc_object *object, struct pmc_scrape *scrape)
{
    struct pmc_context *context = object->self;
    if (context->running)
        pmc_context_refresh(context, scrape->deadline);
    else
        pmc_context_review_stopped(context, false, scrape->deadline);
    mark_if_mistimed(context);

    if (object->history)
        pmc_history_collect(object->history, scrape);
    for (size_t i = 0; i < context->count; i++)
        if (!context->entries[i].missing)
            collect_entry(context, &context->entries[i], scrape);
    return !context->running || !context->unreadable;
}
