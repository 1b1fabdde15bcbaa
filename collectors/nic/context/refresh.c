/* A context's reads. The device adds up every read; a context takes the growth while it runs. */
#include <inttypes.h>

#include "context.h"

/* A read that was made ahead serves its request while that is being saved, and no longer. */
#define READ_AHEAD_LIFETIME (3 * PMC_SECOND)
/* For a read that a job has caused, and that cannot be tried again. A call waits half of this. */
#define ONLY_TRY_WAIT (800 * PMC_MILLISECOND)

enum { LASTING_GAP_LIMIT = 256 };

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

static void mark_total(struct pmc_context *context, const struct pmc_context_entry *entry,
                       const struct pmc_error *cause)
{
    struct pmc_gaps *gaps = &context->object->gaps;
    pmc_gaps_set_lasting(gaps, gaps->count < LASTING_GAP_LIMIT ? entry->name : "others", cause);
}

/* A counter that wraps only passes through its maximum, and misses nothing there. */
static bool is_stuck(const struct pmc_mmr *mmr, const struct pmc_mmr_state *state)
{
    return pmc_mmr_has_count(state) && state->raw == mmr->ceiling &&
           (mmr->sticks || mmr->clear_on_read);
}

static void mark_missed_counts(struct pmc_context *context, const struct pmc_context_entry *entry,
                               const struct pmc_mmr_state *state)
{
    struct pmc_error cause;
    if (is_stuck(entry->mmr, state)) {
        pmc_mmr_fault(state, entry->mmr, &cause);
        mark_total(context, entry, &cause);
    } else if (state->falls != entry->last.falls && !is_stuck(entry->mmr, &entry->last)) {
        pmc_error_set(&cause, PMC_LOST,
                      "if it is a level, name it in `gauges`; if it wrapped, give the context a "
                      "shorter `period`; if it was cleared, reset the context",
                      "%s fell after it read %" PRIu64 ", so its total is not exact", entry->name,
                      entry->last.raw);
        mark_total(context, entry, &cause);
    }
}

static void take(struct pmc_context *context, struct pmc_context_entry *entry,
                 const struct pmc_mmr_state *state)
{
    if (state->negative)
        entry->is_signed = true;
    if (entry->counting) {
        entry->total += state->total - entry->last.total;
        if (pmc_context_counts(entry))
            mark_missed_counts(context, entry, state);
    }
    entry->last = *state;
    entry->has_last = true;
    entry->counting = context->running;
}

/* Expresses the last read in the totals of a new state, which has read the register since. */
static void rebase(struct pmc_context_entry *entry, const struct pmc_mmr_state *state)
{
    struct pmc_mmr_state *last = &entry->last;
    if (entry->mmr->clear_on_read)
        last->total = 0;
    else
        last->total = state->total - pmc_mmr_growth(entry->mmr, last->raw, state->raw);
    last->falls = state->falls;
    if (pmc_mmr_fell(entry->mmr, last->raw, state->raw))
        last->falls--;
}

/* Moves to states whose totals started anew. Only the same device's contents follow from ours. */
static void change_nic_state(struct pmc_context *context, struct pmc_nic_state *nic,
                             uint64_t device_id)
{
    bool same_contents = device_id == context->device_id && !nic->written;
    for (size_t i = 0; i < context->count; i++) {
        struct pmc_context_entry *entry = &context->entries[i];
        const struct pmc_mmr_state *state = entry->mmr ? &nic->states[entry->mmr->slot] : NULL;
        bool was_read = state && !state->failure && !state->all_ones;
        if (same_contents && was_read && !entry->last.rewritten)
            rebase(entry, state);
        else
            entry->counting = false;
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
    pmc_gaps_note(&context->object->gaps, entry->name, &cause);
}

/* A gauge at its maximum is no fault. */
static bool is_faulty(const struct pmc_context_entry *entry, const struct pmc_mmr_state *state)
{
    if (entry->kind != PMC_MMR_COUNTER)
        return state->failure || state->all_ones;
    return pmc_mmr_faulty(state, entry->mmr);
}

static void take_entry(struct pmc_context *context, struct pmc_context_entry *entry)
{
    const struct pmc_mmr_state *state = entry->mmr ? &context->nic->states[entry->mmr->slot] : NULL;
    entry->missing = !state || state->failure;
    if (!entry->missing)
        take(context, entry, state);
    if (!state || is_faulty(entry, state))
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
    pmc_nics_note_read(context->object->module, set, nic != NULL);
    if (!nic || !pmc_context_bind(context, device->catalogue, error))
        return NULL;
    if (nic != context->nic)
        change_nic_state(context, nic, device->id);
    return device;
}

static void take_entries(struct pmc_context *context, struct pmc_device *device)
{
    for (size_t i = 0; i < context->count; i++)
        take_entry(context, &context->entries[i]);
    if (context->new_matches) {
        struct pmc_error cause;
        pmc_error_set(
            &cause, PMC_LIMIT, "reload; or, if the API armed it, remove it and arm it again",
            "its globs now match %zu more registers than when it was armed", context->new_matches);
        pmc_gaps_note(&context->object->gaps, "mmrs", &cause);
    }
    pmc_gaps_end_round(&context->object->gaps);
    context->unreadable = false;
    if (context->running)
        pmc_sampling_follow(context, device);
}

static void miss_entries(struct pmc_context *context, const struct pmc_error *cause)
{
    for (size_t i = 0; i < context->count; i++) {
        context->entries[i].missing = true;
        context->entries[i].why = cause->kind;
    }
    pmc_gaps_note(&context->object->gaps, "device", cause);
    pmc_gaps_end_round(&context->object->gaps);
    /* What a host merely lacks is no failure. */
    context->unreadable = cause->kind != PMC_OFFLINE && cause->kind != PMC_UNSUPPORTED;
}

void pmc_context_refresh(struct pmc_context *context, int64_t deadline)
{
    struct pmc_error error;
    struct pmc_device *device = fetch(context, deadline, &error);
    if (device)
        take_entries(context, device);
    else
        miss_entries(context, &error);
}

bool pmc_context_try_refresh(struct pmc_context *context, struct pmc_error *error)
{
    const struct pmc_nics *nics = context->object->module;
    struct pmc_device *device = fetch(context, PMC_NO_DEADLINE, error);
    if (device)
        take_entries(context, device);
    else if (nics->attempt.awaited)
        return false;
    else
        miss_entries(context, error);
    return true;
}

bool pmc_context_read_ahead(struct pmc_object *context, bool to_start, struct pmc_error *error)
{
    struct pmc_context *self = context->self;
    const struct pmc_nics *nics = context->module;
    const struct pmc_attempt *attempt = &nics->attempt;
    if ((!self->running && !to_start) || self->ahead.request == attempt->since)
        return true;
    unsigned late_results = attempt->late_results;
    if (!pmc_context_try_refresh(self, error))
        return false;
    bool timed_out = self->unreadable && error->kind == PMC_TIMEOUT;
    self->ahead =
        (struct pmc_context_read_ahead){.request = attempt->since,
                                        .time = pmc_now(),
                                        .slow = timed_out || attempt->late_results > late_results};
    return true;
}

static struct pmc_device *fetch_briefly(struct pmc_context *context, struct pmc_error *error)
{
    struct pmc_nics *nics = context->object->module;
    if (nics->attempt.since)
        return fetch(context, PMC_NO_DEADLINE, error);
    pmc_attempt_begin(&nics->attempt, pmc_now(), ONLY_TRY_WAIT);
    struct pmc_device *device = fetch(context, PMC_NO_DEADLINE, error);
    pmc_attempt_end(&nics->attempt);
    return device;
}

bool pmc_context_catch_up(struct pmc_context *context)
{
    const struct pmc_nics *nics = context->object->module;
    const struct pmc_context_read_ahead *ahead = &context->ahead;
    if (ahead->request && ahead->request == nics->attempt.since)
        return false;
    bool was_read_ahead = ahead->request && pmc_now() < ahead->time + READ_AHEAD_LIFETIME;
    if (was_read_ahead && ahead->slow)
        return false;

    /* A request may have waited for the disk since, so a quick device is read again. */
    struct pmc_error error;
    struct pmc_device *device = was_read_ahead || context->object->job
                                    ? fetch_briefly(context, &error)
                                    : fetch(context, PMC_NO_DEADLINE, &error);
    if (device)
        take_entries(context, device);
    else if (was_read_ahead && error.kind == PMC_TIMEOUT)
        return false;
    else
        miss_entries(context, &error);
    return true;
}

static bool device_is_back(struct pmc_context *context, bool may_open, int64_t deadline)
{
    struct pmc_device_set *set;
    struct pmc_error error;
    if (!pmc_context_locate(context, &set, deadline, &error))
        return false;
    if (set->configured && may_open)
        return pmc_nics_prepare(context->object->module, set, deadline, &error);
    return !set->configured || !set->gaps.count;
}

void pmc_context_review_stopped(struct pmc_context *context, bool may_open, int64_t deadline)
{
    if (!context->object->gaps.count || !device_is_back(context, may_open, deadline))
        return;
    for (size_t i = 0; i < context->count; i++) {
        struct pmc_context_entry *entry = &context->entries[i];
        const struct pmc_mmr_state *last = entry->has_last ? &entry->last : NULL;
        entry->missing = !entry->mmr || (entry->missing && !last);
        if (entry->missing || (last && is_faulty(entry, last)))
            note_fault(context, entry, last);
    }
    pmc_gaps_end_round(&context->object->gaps);
}
