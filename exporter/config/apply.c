/* From a configuration's entries to the registry's. */
#include "config.h"
#include "pmc/log.h"

static bool check_section(const struct pmc_config *config, json_t *section,
                          struct pmc_kind_list *list, bool warn, struct pmc_error *error)
{
    const char *name;
    json_t *spec;

    json_object_foreach(section, name, spec) {
        struct pmc_entry *entry = pmc_entry_new(list, name, spec, true, error);
        bool planned = entry && pmc_name_check_owner(name, entry->object->job, error) &&
                       pmc_entry_plan(entry, error);

        if (warn && planned)
            pmc_gaps_announce(&entry->object->gaps);
        pmc_entry_free(entry);
        if (planned)
            continue;
        pmc_error_within(error, "%s.%.80s", list->kind->plural, name);
        pmc_document_locate(&config->document, error);
        if (!pmc_error_is_hosts(error))
            return false;
        if (warn)
            pmc_log_error(PMC_WARN, error, "valid, but this host cannot count it");
    }
    return true;
}

/* Contexts are planned against the new devices, while the live ones stay as they are. */
static bool check_contexts(const struct pmc_config *config, struct pmc_registry *registry,
                           bool warn, struct pmc_error *error)
{
    struct pmc_kind_list trial = registry->lists[PMC_CONTEXTS];
    struct pmc_nic_config *devices;
    bool valid = false;

    if (json_object_size(config->sections[PMC_CONTEXTS]) == 0)
        return true;
    trial.module = pmc_nics_new(registry->host, error);
    if (trial.module && (devices = pmc_nic_config_new(config->devices, config->nics,
                                                      config->document.path, error))) {
        pmc_nics_configure(trial.module, devices);
        valid = check_section(config, config->sections[PMC_CONTEXTS], &trial, warn, error);
    }
    pmc_nics_free(trial.module);
    return valid;
}

bool pmc_config_check(const struct pmc_config *config, struct pmc_registry *registry, bool warn,
                      struct pmc_error *error)
{
    for (int kind = 0; kind < PMC_CONTEXTS; kind++)
        if (!check_section(config, config->sections[kind], &registry->lists[kind], warn, error))
            return false;
    return check_contexts(config, registry, warn, error);
}

static struct pmc_waiters *prepare_entry(struct pmc_kind_list *list, const char *name, json_t *spec)
{
    const struct pmc_entry *old = pmc_list_find(list, name);
    struct pmc_waiters *busy = NULL;
    struct pmc_error error;
    struct pmc_entry *entry = pmc_entry_new(list, name, spec, true, &error);
    bool stays_open = entry && old && old->open && json_equal(old->given, entry->given);

    if (entry && !stays_open && pmc_entry_plan(entry, &error))
        busy = pmc_entry_prepare(entry);
    pmc_entry_free(entry);
    return busy;
}

struct pmc_waiters *pmc_config_prepare(const struct pmc_config *config,
                                       struct pmc_registry *registry)
{
    for (int kind = 0; kind < PMC_KINDS; kind++) {
        struct pmc_kind_list *list = &registry->lists[kind];
        json_t *section = list->kind->prepare ? config->sections[kind] : NULL, *spec;
        const char *name;

        json_object_foreach(section, name, spec) {
            struct pmc_waiters *busy = prepare_entry(list, name, spec);

            if (busy)
                return busy;
        }
    }
    return NULL;
}

static void keep_counts(struct pmc_entry *old, struct pmc_entry *entry)
{
    const struct pmc_kind *kind = old->list->kind;
    struct pmc_error error;

    /* The same globs may match other registers in a new map. */
    if (kind->inherit && pmc_entry_open(entry, old, false, &error)) {
        pmc_entry_inherit(entry, old);
        pmc_registry_replace(old, entry);
        return;
    }
    pmc_entry_swap_schedule(old, entry);
    pmc_entry_free(entry);
}

static void apply_entry(struct pmc_kind_list *list, const char *name, json_t *spec)
{
    struct pmc_entry *old = pmc_list_find(list, name), *entry;
    struct pmc_error error;
    bool planned, unchanged;

    entry = pmc_entry_new(list, name, spec, true, &error);
    if (!entry) {
        pmc_log_error(PMC_ERROR, &error, "cannot arm", "kind", list->kind->name, "name", name);
        return;
    }
    /* A stop over the API, and the ttl, stand for as long as the file says nothing new. */
    unchanged = old && old->object->from_config && json_equal(old->given, entry->given);
    if (unchanged) {
        entry->started = old->started;
        entry->expires = old->expires;
    }
    planned = pmc_entry_plan(entry, &error);
    /* A device that is away or stuck just now must not cost an unchanged entry its counts. */
    if (unchanged && old->open && !planned) {
        pmc_entry_free(entry);
        return;
    }
    if (old && planned && pmc_entry_matches(old, entry)) {
        keep_counts(old, entry);
        return;
    }

    /* What it replaces gives up its counters first. One that is unavailable holds none. */
    if (old && !old->object->from_config)
        pmc_registry_drop(old, "the configuration took its name");
    else if (old && (old->open || !unchanged))
        pmc_registry_replace(old, NULL);
    old = pmc_list_find(list, name);
    if (!planned || !pmc_entry_open(entry, old, false, &error))
        pmc_entry_mark_unavailable(entry, &error);
    if (old)
        pmc_entry_inherit(entry, old);
    pmc_registry_replace(old, entry);
}

void pmc_config_apply(struct pmc_config *config, struct pmc_registry *registry)
{
    registry->host->limits = config->limits;
    pmc_nics_configure(registry->lists[PMC_CONTEXTS].module, config->nic_config);
    config->nic_config = NULL;

    for (int kind = 0; kind < PMC_KINDS; kind++) {
        struct pmc_kind_list *list = &registry->lists[kind];
        json_t *section = list->enabled ? config->sections[kind] : NULL, *spec;
        const char *name;

        pmc_entries_foreach(entry, list)
            if (entry->object->from_config && !json_object_get(section, entry->object->name))
                pmc_registry_drop(entry, "it left the configuration");
        json_object_foreach(section, name, spec)
            apply_entry(list, name, spec);
    }
}
