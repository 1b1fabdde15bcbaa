#include <stdlib.h>
#include <string.h>

#include "pmc/duration.h"
#include "registry.h"

/* Long enough for several scrapes to see a finished object's last totals. */
#define FINISHED_RETENTION (5 * PMC_MINUTE)

/* A series with this much in `labels` costs a scrape about as much as two without. */
enum { LABEL_BYTES_PER_SERIES = 256 };

#define SWAP(a, b)                                                                                 \
    do {                                                                                           \
        __typeof__(a) held = (a);                                                                  \
        (a) = (b);                                                                                 \
        (b) = held;                                                                                \
    } while (0)

/* The fields that say when an object runs, not what it measures. */
static const char *const schedule_fields[] = {"start", "ttl"};

static void update_uncounted(struct pmc_entry *entry)
{
    enum pmc_state state = pmc_entry_state(entry);
    bool uncounted = state == PMC_PAUSED || (state == PMC_UNAVAILABLE && entry->started);

    if (!entry->list->registry->counting)
        return;
    entry->object->uncounted = pmc_entry_uncounted(entry);
    entry->uncounted_since = uncounted ? pmc_now() : 0;
}

bool pmc_entry_check_rights(const struct pmc_entry *entry, struct pmc_error *error)
{
    const struct pmc_registry *registry = entry->list->registry;

    return !registry->allows || registry->allows(registry->allows_data, entry, error);
}

static bool on_resized(void *data, struct pmc_error *error)
{
    struct pmc_entry *entry = data;

    /* What is only planned is checked when it is opened. */
    return !entry->charge.amount.objects ||
           pmc_entry_try_charge(entry, pmc_entry_has_quota(entry), error);
}

static bool on_moved(void *entry, struct pmc_error *error)
{
    return pmc_entry_check_rights(entry, error);
}

static void on_finished(void *data)
{
    struct pmc_entry *entry = data;
    const struct pmc_registry *registry = entry->list->registry;
    int64_t due = pmc_now() + FINISHED_RETENTION;

    update_uncounted(entry);
    if (entry->open)
        pmc_entry_charge(entry);
    if (!entry->expires || due < entry->expires)
        pmc_entry_end_at(entry, due);
    pmc_entry_changed(entry);
    if (entry->listed && registry->ended)
        registry->ended(registry->ended_data, entry, false);
}

static bool make_labels(struct pmc_entry *entry)
{
    const struct pmc_object *object = entry->object;
    const struct pmc_common_spec *spec = object->spec;
    const char *pairs[2 * PMC_LABEL_LIMIT + 1] = {0}, **pair = pairs, *name;
    size_t bytes = 0;
    json_t *value;

    json_object_foreach(spec->labels, name, value) {
        *pair++ = name;
        *pair++ = json_string_value(value);
        bytes += strlen(name) + json_string_length(value);
    }
    entry->series_weight = 1 + bytes / LABEL_BYTES_PER_SERIES;
    entry->labels = pmc_labels_new(object->kind->name, object->name, "job_id", object->job);
    if (spec->labels)
        entry->user_labels = pmc_labels_from(pairs);
    return entry->labels && (entry->user_labels || !spec->labels);
}

static struct pmc_job *add_job(struct pmc_registry *registry, const char *id)
{
    struct pmc_job *job = calloc(1, sizeof *job);

    if (!job)
        return NULL;
    snprintf(job->id, sizeof job->id, "%s", id);
    TAILQ_INIT(&job->entries);
    HASH_ADD_STR(registry->jobs, id, job);
    if (job->hh.tbl)
        return job;
    free(job);
    return NULL;
}

static bool join_job(struct pmc_entry *entry, const char *id)
{
    struct pmc_registry *registry = entry->list->registry;
    struct pmc_job *job;

    HASH_FIND_STR(registry->jobs, id, job);
    if (!job)
        job = add_job(registry, id);
    if (!job)
        return false;
    TAILQ_INSERT_TAIL(&job->entries, entry, job_link);
    entry->job = job;
    entry->charge.job = &job->usage;
    return true;
}

static void leave_job(struct pmc_entry *entry)
{
    TAILQ_REMOVE(&entry->job->entries, entry, job_link);
    if (TAILQ_EMPTY(&entry->job->entries)) {
        HASH_DEL(entry->list->registry->jobs, entry->job);
        free(entry->job);
    }
}

struct pmc_entry *pmc_entry_new(struct pmc_kind_list *list, const char *name, json_t *given,
                                bool from_config, struct pmc_error *error)
{
    struct pmc_object *object = pmc_object_new(list->kind, list->module, name, given, error);
    const struct pmc_common_spec *spec;
    struct pmc_entry *entry;

    if (!object)
        return NULL;
    if (!(entry = malloc(sizeof *entry))) {
        pmc_fail_memory(error);
        pmc_object_free(object);
        return NULL;
    }
    spec = object->spec;
    *entry = (struct pmc_entry){
        .list = list,
        .object = object,
        .given = json_copy(object->filled),
        .started = spec->start,
        .expires = spec->ttl ? pmc_now() + spec->ttl : 0,
    };
    object->from_config = from_config;
    object->finished = on_finished;
    object->resized = on_resized;
    object->moved = on_moved;
    object->owner = entry;
    if (!entry->given || !make_labels(entry) || (object->job && !join_job(entry, object->job))) {
        pmc_fail_memory(error);
        pmc_entry_free(entry);
        return NULL;
    }
    return entry;
}

void pmc_entry_free(struct pmc_entry *entry)
{
    if (!entry)
        return;
    pmc_object_free(entry->object);
    pmc_entry_end_at(entry, 0);
    pmc_budget_charge(&entry->list->registry->budget, &entry->charge, &(struct pmc_charge){0});
    if (entry->job)
        leave_job(entry);
    pmc_labels_free(entry->labels);
    pmc_labels_free(entry->user_labels);
    json_decref(entry->saved);
    json_decref(entry->given);
    free(entry);
}

bool pmc_entry_plan(struct pmc_entry *entry, struct pmc_error *error)
{
    return entry->object->kind->plan(entry->object, error);
}

struct pmc_waiters *pmc_entry_prepare(struct pmc_entry *entry)
{
    const struct pmc_kind *kind = entry->list->kind;

    return kind->prepare && entry->list->enabled ? kind->prepare(entry->object) : NULL;
}

bool pmc_entry_open(struct pmc_entry *entry, const struct pmc_entry *replaced, bool job_quota,
                    struct pmc_error *error)
{
    const struct pmc_kind *kind = entry->list->kind;

    if (!entry->list->enabled) {
        pmc_error_set(error, PMC_UNSUPPORTED, NULL, "the %s collector is off", kind->collector);
        pmc_error_hint(error, "start the daemon with --collector.%s", kind->collector);
        return false;
    }
    entry->spec_bytes = json_dumpb(entry->given, NULL, 0, JSON_COMPACT);
    entry->planned = entry->object->needs;
    entry->replaced = replaced ? &replaced->charge : NULL;
    entry->open =
        pmc_entry_try_charge(entry, job_quota, error) &&
        kind->open(entry->object, replaced && replaced->open ? replaced->object : NULL, error);
    entry->replaced = NULL;
    pmc_entry_charge(entry);
    return entry->open;
}

void pmc_entry_mark_unavailable(struct pmc_entry *entry, const struct pmc_error *cause)
{
    struct pmc_object *object = entry->object;

    if (object->self)
        object->kind->destroy(object);
    object->self = NULL;
    object->history = NULL;
    object->needs = (struct pmc_needs){0};
    pmc_entry_charge(entry);
    entry->failure = cause->kind;
    /* Gaps that the kind left behind may explain it item by item, but not a budget's refusal. */
    if (object->gaps.count == 0 || cause->kind == PMC_LIMIT)
        pmc_gaps_set(&object->gaps, "all", cause);
}

static bool is_paused(const struct pmc_entry *entry)
{
    const struct pmc_registry *registry = entry->list->registry;

    if (!registry->counting)
        return true;
    if (!entry->list->kind->uses_pmu)
        return false;
    if (registry->pause.due)
        return true;
    return entry->job && registry->job_is_paused &&
           registry->job_is_paused(registry->allows_data, entry->job->id);
}

void pmc_entry_apply_state(struct pmc_entry *entry)
{
    bool running = entry->open && entry->started && !entry->stopping && !is_paused(entry);

    if (running != entry->running)
        entry->list->kind->run(entry->object, running);
    entry->running = running;
    update_uncounted(entry);
}

void pmc_entry_reset(struct pmc_entry *entry)
{
    struct pmc_object *object = entry->object;
    size_t gaps;

    if (!entry->open)
        return;
    object->kind->reset(object);
    gaps = object->gaps.count;
    pmc_gaps_reset(&object->gaps);
    entry->reset_ended_gap |= object->gaps.count < gaps;
    entry->uncounted_at_reset = pmc_entry_uncounted(entry);
}

json_t *pmc_entry_read_and_reset(struct pmc_entry *entry)
{
    json_t *reading = pmc_entry_reading(entry);

    entry->object->just_read = true;
    pmc_entry_reset(entry);
    entry->object->just_read = false;
    return reading;
}

void pmc_entry_end_at(struct pmc_entry *entry, int64_t due)
{
    entry->expires = due;
    if (entry->listed)
        pmc_loop_schedule(entry->list->registry->host->loop, &entry->end, due);
}

void pmc_entry_changed(const struct pmc_entry *entry)
{
    if (entry->listed)
        pmc_registry_changed(entry->list->registry, entry->list->kind->plural, entry->object->name);
}

bool pmc_specs_measure_alike(json_t *a, json_t *b)
{
    json_t *ours = json_copy(a), *theirs = json_copy(b);
    bool equal;

    for (size_t i = 0; i < PMC_COUNT(schedule_fields); i++) {
        json_object_del(ours, schedule_fields[i]);
        json_object_del(theirs, schedule_fields[i]);
    }
    equal = json_equal(ours, theirs);
    json_decref(ours);
    json_decref(theirs);
    return equal;
}

bool pmc_entry_matches(const struct pmc_entry *entry, const struct pmc_entry *other)
{
    return entry->open && entry->object->phase != PMC_PHASE_FINISHED &&
           entry->object->from_config == other->object->from_config &&
           pmc_specs_measure_alike(entry->object->filled, other->object->filled);
}

static void put_or_remove(json_t *object, const char *key, json_t *value)
{
    if (value)
        json_object_set_new(object, key, value);
    else
        json_object_del(object, key);
}

void pmc_entry_swap_schedule(struct pmc_entry *entry, struct pmc_entry *other)
{
    struct pmc_common_spec *our_spec = entry->object->spec, *their_spec = other->object->spec;
    json_t *ours = entry->object->filled, *theirs = other->object->filled;

    for (size_t i = 0; i < PMC_COUNT(schedule_fields); i++) {
        json_t *held = json_incref(json_object_get(ours, schedule_fields[i]));

        put_or_remove(ours, schedule_fields[i],
                      json_incref(json_object_get(theirs, schedule_fields[i])));
        put_or_remove(theirs, schedule_fields[i], held);
    }
    SWAP(our_spec->start, their_spec->start);
    SWAP(our_spec->ttl, their_spec->ttl);
    SWAP(entry->given, other->given);
    SWAP(entry->started, other->started);
    pmc_entry_end_at(entry, other->expires);
    pmc_entry_changed(entry);
    pmc_entry_apply_state(entry);
}

static void inherit_counts(struct pmc_entry *entry, struct pmc_entry *old)
{
    const struct pmc_kind *kind = entry->list->kind;
    json_t *saved;

    if (old->open && kind->inherit) {
        kind->inherit(entry->object, old->object);
        return;
    }
    saved = old->open ? kind->save(old->object) : json_incref(old->saved);
    if (saved)
        pmc_entry_restore(entry, saved);
    else if (old->open)
        pmc_entry_mark_lost(entry);
    json_decref(saved);
}

void pmc_entry_inherit(struct pmc_entry *entry, struct pmc_entry *old)
{
    json_t *gaps;

    entry->object->stays_stopped = !entry->started;
    inherit_counts(entry, old);
    entry->object->uncounted += pmc_entry_uncounted(old);
    entry->uncounted_at_reset = old->uncounted_at_reset;
    entry->reset_ended_gap = old->reset_ended_gap;
    gaps = pmc_gaps_save(&old->object->gaps, true);
    pmc_gaps_restore(&entry->object->gaps, gaps, true);
    json_decref(gaps);
}

void pmc_entry_restore(struct pmc_entry *entry, json_t *saved)
{
    const struct pmc_kind *kind = entry->list->kind;

    entry->object->stays_stopped = !entry->started;
    if (!entry->open)
        entry->saved = json_incref(saved);
    else if (!kind->restore || !kind->restore(entry->object, saved))
        pmc_entry_mark_lost(entry);
}

void pmc_entry_mark_lost(struct pmc_entry *entry)
{
    struct pmc_error cause;

    pmc_error_set(&cause, PMC_LOST, "reset it, or arm it anew, for a reading that is whole",
                  "the counts from before a restart of the daemon were not kept");
    pmc_gaps_set_lasting(&entry->object->gaps, "totals", &cause);
}
