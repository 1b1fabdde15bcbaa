/* A context's values. The device adds up every read; a context takes the growth while it runs. */
#include "context.h"
#include "pmc/text.h"

/* By whether a register is a tile's, and whether it counts. */
static const struct pmc_family families[2][2] = {
    {{"pmc_nic_mmr_value", PMC_GAUGE, "The content of a NIC register that is not a counter."},
     {"pmc_nic_mmr_total", PMC_COUNTER, "What a NIC register counted while its context ran."}},
    {{"pmc_tile_mmr_value", PMC_GAUGE,
      "The content of a router tile register that is not a counter."},
     {"pmc_tile_mmr_total", PMC_COUNTER,
      "What a router tile register counted while its context ran."}},
};

struct pmc_device *pmc_context_find_device(const struct pmc_context *context,
                                           struct pmc_device_set **set, int64_t deadline,
                                           struct pmc_error *error)
{
    *set = pmc_nics_device_set(context->object->module, context->source, context->device, error);
    return *set ? pmc_device_set_find(*set, context->device, deadline, error) : NULL;
}

struct pmc_device *pmc_context_locate(struct pmc_context *context, struct pmc_device_set **set,
                                      int64_t deadline, struct pmc_error *error)
{
    struct pmc_device *device = pmc_context_find_device(context, set, deadline, error);
    return device && pmc_context_bind(context, device->catalogue, error) ? device : NULL;
}

static void take(struct pmc_context *context, struct pmc_context_entry *entry,
                 const struct pmc_mmr_state *state)
{
    if (entry->counting)
        entry->total += state->total - entry->last.total;
    entry->last = *state;
    entry->has_last = true;
    entry->counting = context->running;
    entry->is_signed |= state->negative;
}

/* Moves to states whose totals started anew. Only the same device's contents follow from ours. */
static void change_nic_state(struct pmc_context *context, struct pmc_nic_state *nic,
                             uint64_t device_id)
{
    for (size_t i = 0; i < context->count; i++) {
        struct pmc_context_entry *entry = &context->entries[i];
        const struct pmc_mmr_state *state = entry->mmr ? &nic->states[entry->mmr->slot] : NULL;
        if (!state || state->failure || state->all_ones || entry->last.rewritten || nic->written ||
            device_id != context->device_id)
            entry->counting = false;
        else if (entry->mmr->clear_on_read)
            entry->last.total = 0;
        else
            entry->last.total =
                state->total - pmc_mmr_growth(entry->mmr, entry->last.raw, state->raw);
    }
    pmc_nic_state_release(context->nic);
    context->nic = pmc_nic_state_hold(nic);
    context->device_id = device_id;
}

static void note_fault(struct pmc_context *context, struct pmc_context_entry *entry,
                       const struct pmc_mmr_state *state)
{
    struct pmc_error cause;
    if (state)
        pmc_mmr_fault(state, entry->mmr, &cause);
    else if (entry->mmr)
        pmc_error_set(&cause, PMC_READ_ERROR, "start the context to try again",
                      "%s could not be read while the context ran", entry->name);
    else
        pmc_error_set(&cause, PMC_UNSUPPORTED, "check the device's registers, or drop this one",
                      "the device has no register %s for this context", entry->name);
    entry->why = cause.kind;
    pmc_faults_note(&context->faults, entry->name, &cause);
}

static void take_entry(struct pmc_context *context, struct pmc_context_entry *entry)
{
    const struct pmc_mmr_state *state = entry->mmr ? &context->nic->states[entry->mmr->slot] : NULL;
    entry->missing = !state || state->failure;
    if (!entry->missing)
        take(context, entry, state);
    if (!state || pmc_mmr_faulty(state, entry->mmr))
        note_fault(context, entry, state);
}

static struct pmc_device *fetch(struct pmc_context *context, int64_t deadline,
                                struct pmc_error *error)
{
    struct pmc_device_set *set;
    struct pmc_device *device = pmc_context_locate(context, &set, deadline, error);
    if (!device)
        return NULL;
    const struct pmc_transfer transfer = {device, context->nic_addr, context->present,
                                          context->indexes, NULL};
    struct pmc_nic_state *nic = pmc_device_set_transfer(set, &transfer, deadline, error);
    if (!nic || !pmc_context_bind(context, device->catalogue, error))
        return NULL;
    if (nic != context->nic)
        change_nic_state(context, nic, device->id);
    return device;
}

bool pmc_context_refresh(struct pmc_context *context, int64_t deadline)
{
    struct pmc_error error;
    struct pmc_device *fetched = fetch(context, deadline, &error);
    for (size_t i = 0; i < context->count; i++) {
        struct pmc_context_entry *entry = &context->entries[i];
        if (fetched) {
            take_entry(context, entry);
        } else {
            entry->missing = true;
            entry->why = error.kind;
        }
    }
    if (fetched && context->unchosen)
        pmc_error_set(
            &error, PMC_LIMIT, "reload; or, if the API armed it, remove it and arm it again",
            "its globs now match %zu more registers than when it was armed", context->unchosen);
    if (!fetched || context->unchosen)
        pmc_faults_note(&context->faults, fetched ? "mmrs" : "device", &error);
    pmc_faults_end_round(&context->faults);
    if (fetched && context->running)
        pmc_sampling_follow(context, fetched);
    /* What a host merely lacks is no failure. */
    return fetched || error.kind == PMC_OFFLINE || error.kind == PMC_UNSUPPORTED;
}

/* A stopped context reads nothing. If its last read failed, its totals return with its device. */
static bool update(struct pmc_context *context, int64_t deadline)
{
    if (context->running)
        return pmc_context_refresh(context, deadline);
    struct pmc_device_set *set;
    struct pmc_error error;
    if (!context->faults.open || !pmc_context_locate(context, &set, deadline, &error) ||
        (set->configured && !pmc_nics_prepare(context->object->module, set, deadline, &error)))
        return true;
    for (size_t i = 0; i < context->count; i++) {
        struct pmc_context_entry *entry = &context->entries[i];
        entry->missing = !entry->mmr || (entry->missing && !entry->has_last);
        if (entry->missing || (entry->has_last && pmc_mmr_faulty(&entry->last, entry->mmr)))
            note_fault(context, entry, entry->has_last ? &entry->last : NULL);
    }
    pmc_faults_end_round(&context->faults);
    return true;
}

static json_t *value_of(const struct pmc_context_entry *entry)
{
    if (entry->missing)
        return NULL;
    if (pmc_context_counts(entry))
        return pmc_json_count(entry->total - entry->at_reset);
    if (!entry->has_last)
        return NULL;
    return entry->last.negative ? json_integer(entry->last.raw) : pmc_json_count(entry->last.raw);
}

void pmc_context_read(struct pmc_object *object, json_t *reading)
{
    struct pmc_context *context = object->self;
    update(context, PMC_NO_DEADLINE);

    json_t *mmrs = json_array();
    for (size_t i = 0; i < context->count; i++) {
        const struct pmc_context_entry *entry = &context->entries[i];
        const char *reason =
            entry->missing ? pmc_error_reason(&(struct pmc_error){.kind = entry->why}) : NULL;
        json_array_append_new(mmrs,
                              json_pack("{s:o, s:o*, s:s*, s:s*}", "mmr",
                                        pmc_json_text(entry->name), "value", value_of(entry), "raw",
                                        entry->has_last && !reason
                                            ? PMC_HEX(pmc_mmr_raw(&entry->last, entry->mmr))
                                            : NULL,
                                        "reason", reason));
    }
    json_object_set_new(reading, "mmrs", mmrs);
}

bool pmc_context_collect(struct pmc_object *object, struct pmc_scrape *scrape)
{
    struct pmc_context *context = object->self;
    bool updated = update(context, scrape->deadline);
    if (object->history)
        pmc_history_collect(object->history, scrape);
    if (!updated)
        return false;

    for (size_t i = 0; i < context->count; i++) {
        const struct pmc_context_entry *entry = &context->entries[i];
        if (entry->missing)
            continue;
        bool counts = pmc_context_counts(entry);
        const struct pmc_family *family = &families[entry->mmr->class != PMC_CLASS_NIC][counts];
        scrape->created = entry->created;
        /* A stopped context has its totals, and no contents that are still true. */
        if (counts)
            scrape->count(scrape, family, context->labels, entry->labels, entry->total);
        else if (context->running && entry->last.negative)
            scrape->real(scrape, family, context->labels, entry->labels, (int64_t)entry->last.raw);
        else if (context->running)
            scrape->count(scrape, family, context->labels, entry->labels, entry->last.raw);
    }
    scrape->created = 0;
    return true;
}
