#include "registry.h"

#include <string.h>

#include "pmc/duration.h"
#include "pmc/log.h"

#define RETRY_INTERVAL PMC_MINUTE

static void resume(void *registry)
{
    pmc_log(PMC_INFO, "resumed", "why", "the pause's ttl ended");
    pmc_registry_pause(registry, 0);
}

/* A device or a cgroup may come later. A PMU or a privilege will not. */
static bool is_worth_retrying(const struct pmc_entry *entry)
{
    if (entry->open)
        return entry->outdated && entry->object->phase != PMC_PHASE_FINISHED;
    return entry->failure != PMC_NO_PMU && entry->failure != PMC_PERMISSION;
}

static void retry_later(struct pmc_registry *registry)
{
    if (!registry->retry.due)
        pmc_loop_schedule(registry->host->loop, &registry->retry, pmc_now() + RETRY_INTERVAL);
}

static void retry_soon(void *data)
{
    struct pmc_registry *registry = data;

    pmc_loop_schedule(registry->host->loop, &registry->retry, pmc_now());
}

static void retry_all(void *data)
{
    struct pmc_registry *registry = data;
    struct pmc_waiters *busy;
    struct pmc_error error;

    pmc_lists_foreach(list, registry) {
        pmc_entries_foreach(entry, list) {
            if (!is_worth_retrying(entry) || pmc_registry_retry(entry, &busy, &error))
                continue;
            retry_later(registry);
            if (busy)
                pmc_waiters_add(busy, &registry->retry_waiter);
        }
    }
}

static void expire(void *data)
{
    struct pmc_entry *entry = data;
    bool finished = pmc_entry_state(entry) == PMC_FINISHED;

    pmc_registry_drop(entry, finished ? "its target ended" : "its ttl ended");
}

bool pmc_registry_init(struct pmc_registry *registry, struct pmc_error *error)
{
    registry->budget.limits = &registry->host->limits;
    registry->pause = (struct pmc_timer){.fire = resume, .data = registry};
    registry->retry = (struct pmc_timer){.fire = retry_all, .data = registry};
    registry->retry_waiter = (struct pmc_waiter){.wake = retry_soon, .data = registry};
    pmc_lists_foreach(list, registry) {
        list->registry = registry;
        TAILQ_INIT(&list->entries);
    }
    for (int state = 0; state < PMC_STATES; state++)
        if (!(registry->state_labels[state] = pmc_labels_new("state", pmc_state_names[state])))
            return pmc_fail_memory(error);
    return true;
}

void pmc_registry_clear(struct pmc_registry *registry)
{
    pmc_lists_foreach(list, registry)
        pmc_entries_foreach(entry, list)
            pmc_registry_replace(entry, NULL);
    if (registry->pause.due)
        pmc_registry_pause(registry, 0);
    if (registry->retry.due)
        pmc_loop_schedule(registry->host->loop, &registry->retry, 0);
    pmc_waiter_cancel(&registry->retry_waiter);
    for (int state = 0; state < PMC_STATES; state++)
        pmc_labels_free(registry->state_labels[state]);
}

void pmc_registry_start(struct pmc_registry *registry)
{
    registry->counting = true;
    pmc_lists_foreach(list, registry)
        pmc_entries_foreach(entry, list)
            pmc_entry_keep_room(entry, 0, 0);
    pmc_registry_pause(registry, registry->pause.due);
}

void pmc_registry_pause(struct pmc_registry *registry, int64_t due)
{
    pmc_loop_schedule(registry->host->loop, &registry->pause, due);
    pmc_lists_foreach(list, registry)
        pmc_entries_foreach(entry, list)
            pmc_entry_apply_state(entry);
}

void pmc_registry_replan(struct pmc_registry *registry)
{
    pmc_lists_foreach(list, registry)
        pmc_entries_foreach(entry, list)
            entry->outdated = list->kind->uses_pmu;
    retry_soon(registry);
}

struct pmc_kind_list *pmc_registry_list(struct pmc_registry *registry, const char *plural)
{
    pmc_lists_foreach(list, registry)
        if (strcmp(list->kind->plural, plural) == 0)
            return list;
    return NULL;
}

struct pmc_job *pmc_registry_job(const struct pmc_registry *registry, const char *id)
{
    struct pmc_job *job;

    HASH_FIND_STR(registry->jobs, id, job);
    return job;
}

struct pmc_entry *pmc_list_find(const struct pmc_kind_list *list, const char *name)
{
    struct pmc_entry *entry;

    HASH_FIND_STR(list->by_name, name, entry);
    return entry;
}

bool pmc_list_collect(struct pmc_kind_list *list, struct pmc_scrape *scrape)
{
    bool success = true;

    pmc_entries_foreach(entry, list)
        success &= pmc_entry_collect(entry, scrape);
    return success;
}

bool pmc_registry_replace(struct pmc_entry *out, struct pmc_entry *in)
{
    const struct pmc_entry *either = in ? in : out;
    struct pmc_kind_list *list = either->list;

    if (in) {
        HASH_ADD_KEYPTR(hh, list->by_name, in->object->name, strlen(in->object->name), in);
        if (!in->hh.tbl) {
            pmc_log(PMC_ERROR, "out of memory", "kind", list->kind->name, "name", in->object->name);
            pmc_entry_free(in);
            return false;
        }
        if (out)
            TAILQ_INSERT_BEFORE(out, in, link);
        else
            TAILQ_INSERT_TAIL(&list->entries, in, link);
    }
    pmc_registry_changed(list->registry, list->kind->plural, either->object->name);
    if (out) {
        HASH_DEL(list->by_name, out);
        TAILQ_REMOVE(&list->entries, out, link);
        pmc_entry_free(out);
    }
    if (in) {
        in->listed = true;
        in->end = (struct pmc_timer){.fire = expire, .data = in};
        if (is_worth_retrying(in))
            retry_later(list->registry);
        pmc_entry_end_at(in, in->expires);
        pmc_gaps_announce(&in->object->gaps);
        pmc_entry_apply_state(in);
    }
    return true;
}

void pmc_registry_drop(struct pmc_entry *entry, const char *why)
{
    const struct pmc_registry *registry = entry->list->registry;

    if (registry->ended)
        registry->ended(registry->ended_data, entry, true);
    pmc_audit("caller", "daemon", "action", "remove", "kind", entry->list->kind->name, "name",
              entry->object->name, "why", why);
    pmc_registry_replace(entry, NULL);
}

struct pmc_entry *pmc_registry_retry(struct pmc_entry *entry, struct pmc_waiters **busy,
                                     struct pmc_error *error)
{
    struct pmc_entry *fresh = pmc_entry_new(entry->list, entry->object->name, entry->given,
                                            entry->object->from_config, error);
    const char *outcome = entry->open ? "opened anew" : "now available";
    bool allowed;

    *busy = NULL;
    if (!fresh)
        return NULL;
    fresh->started = entry->started;
    fresh->stopping = entry->stopping;
    fresh->admin_override = entry->admin_override;
    fresh->expires = entry->expires;
    allowed = pmc_entry_plan(fresh, error) && pmc_entry_check_rights(fresh, error);
    if (allowed)
        *busy = pmc_entry_prepare(fresh);
    if (!allowed || *busy || !pmc_entry_open(fresh, entry, pmc_entry_has_quota(fresh), error)) {
        pmc_entry_free(fresh);
        return NULL;
    }
    pmc_entry_inherit(fresh, entry);
    if (!pmc_registry_replace(entry, fresh)) {
        pmc_fail_memory(error);
        return NULL;
    }
    pmc_log(PMC_INFO, outcome, "kind", fresh->list->kind->name, "name", fresh->object->name);
    return fresh;
}
