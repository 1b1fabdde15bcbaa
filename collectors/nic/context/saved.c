/*
 * A context's totals across a restart.
 * The hardware counts on meanwhile, so the first read afterwards takes the growth since the last.
 */
#include "context.h"
#include "pmc/duration.h"
#include "pmc/text.h"

/* Numbers are cast to and from jansson's signed ones. */
#define ENTRY "[I, I, b, o]"          /* total, total at reset, signed, last read or null */
#define LAST  "[I, b, b, I, i, i, b]" /* raw, negative, counting; address, width, kind, cleared */

enum { CREATED = 4 }; /* follows those of an entry, except in a file from an older release */

static json_t *save_last(const struct pmc_context_entry *entry)
{
    const struct pmc_mmr *mmr = entry->mmr;
    if (!entry->has_last || !mmr)
        return json_null();
    return json_pack(LAST, (json_int_t)entry->last.raw, entry->last.negative,
                     entry->counting && !entry->last.rewritten, (json_int_t)mmr->address,
                     mmr->width, mmr->kind, mmr->clear_on_read);
}

json_t *pmc_context_save(struct pmc_object *object)
{
    struct pmc_context *context = object->self;
    if (context->running)
        pmc_context_refresh(context, pmc_now() + PMC_SECOND);
    json_t *mmrs = json_object();
    for (size_t i = 0; i < context->count; i++) {
        const struct pmc_context_entry *entry = &context->entries[i];
        json_t *saved = json_pack(ENTRY, (json_int_t)entry->total, (json_int_t)entry->at_reset,
                                  entry->is_signed, save_last(entry));
        json_array_insert_new(saved, CREATED, json_integer(entry->created));
        char *key = pmc_text_clean(entry->name);
        int failed = json_object_set_new(mmrs, key, saved);
        free(key);
        if (failed) {
            json_decref(mmrs);
            return NULL;
        }
    }
    return json_pack("{s:I, s:o, s:o*}", "device_id", (json_int_t)context->device_id, "mmrs", mmrs,
                     "history", object->history ? pmc_history_save(object->history) : NULL);
}

static bool restore_entry(struct pmc_context *context, struct pmc_context_entry *entry,
                          json_t *saved)
{
    json_int_t total, at_reset, raw, address;
    int is_signed, negative, counting, width, kind, clear_on_read;
    json_t *last;
    if (json_unpack(saved, ENTRY, &total, &at_reset, &is_signed, &last) != 0 ||
        (uint64_t)at_reset > (uint64_t)total)
        return false;
    entry->total = total;
    entry->at_reset = at_reset;
    entry->is_signed = is_signed;
    entry->created = json_integer_value(json_array_get(saved, CREATED));
    if (json_unpack(last, LAST, &raw, &negative, &counting, &address, &width, &kind,
                    &clear_on_read) != 0)
        return json_is_null(last);

    const struct pmc_mmr old = {
        .address = address, .width = width, .kind = kind, .clear_on_read = clear_on_read};
    entry->last = (struct pmc_mmr_state){.raw = raw, .negative = negative};
    entry->has_last = pmc_context_continues(context, &old, entry->mmr);
    entry->counting = entry->has_last && counting && !context->object->stays_stopped;
    return true;
}

bool pmc_context_restore(struct pmc_object *object, json_t *saved)
{
    struct pmc_context *context = object->self;
    json_int_t device_id;
    json_t *mmrs;
    if (json_unpack(saved, "{s:I, s:o}", "device_id", &device_id, "mmrs", &mmrs) != 0)
        return false;
    context->device_id = device_id;
    bool whole = json_is_object(mmrs);
    if (whole && object->history)
        whole = pmc_history_restore(object->history, json_object_get(saved, "history"));
    for (size_t i = 0; i < context->count; i++) {
        char *key = pmc_text_clean(context->entries[i].name);
        json_t *entry = json_object_get(mmrs, key);
        free(key);
        if (entry && !restore_entry(context, &context->entries[i], entry))
            whole = false;
    }
    return whole;
}
