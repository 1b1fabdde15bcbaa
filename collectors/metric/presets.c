/* Gives each preset's events for this host, and answers /presets. */
#include <stdlib.h>

#include "pmc/metric.h"
#include "pmc/preset.h"
#include "variants.h"

bool pmc_preset_has_metrics(const char *name)
{
    struct pmc_error ignored;
    const struct pmc_preset *preset = pmc_preset_find(name, &ignored);

    return preset && preset->variants->metrics->name;
}

/* A new array with the variant's one set. */
static json_t *sets_of(const struct pmc_preset_variant *variant)
{
    json_t *events = json_array();

    for (const char *const *name = variant->events; *name; name++) {
        if (json_array_append_new(events, json_string(*name)) != 0) {
            json_decref(events);
            return NULL;
        }
    }
    return json_pack("[o]", events);
}

/* A new array of sets, and the variant that they are from; or NULL. */
static json_t *find_sets(struct pmc_catalogue *catalogue, const struct pmc_preset *preset,
                         const struct pmc_preset_variant **variant, struct pmc_error *error)
{
    if (!pmc_preset_has_metrics(preset->name)) {
        *variant = pmc_variant_choose(catalogue, preset, error);
        if (!*variant)
            return NULL;

        json_t *sets = sets_of(*variant);
        if (!sets)
            pmc_fail_memory(error);
        return sets;
    }

    const struct pmc_metrics_request request = {
        .preset = preset->name, .levels = PMC_LEVEL_ALL, .aggregate = PMC_BY_HOST};
    struct pmc_metrics *metrics = pmc_metrics_new(catalogue, &request, error);
    if (!metrics) {
        *error->field = '\0';
        *variant = NULL;
        return NULL;
    }

    json_t *sets = json_incref(metrics->sets);
    *variant = &preset->variants[metrics->variant];
    pmc_metrics_free(metrics);
    return sets;
}

json_t *pmc_preset_sets(struct pmc_catalogue *catalogue, const char *name, struct pmc_error *error)
{
    const struct pmc_preset *preset = pmc_preset_find(name, error);
    const struct pmc_preset_variant *variant;

    return preset ? find_sets(catalogue, preset, &variant, error) : NULL;
}

static json_t *preset_json(struct pmc_catalogue *catalogue, const struct pmc_preset *preset)
{
    const struct pmc_preset_variant *variant;
    struct pmc_error error;
    json_t *sets = find_sets(catalogue, preset, &variant, &error), *metrics = NULL, *name;
    bool available = sets;
    size_t i;

    variant = variant ?: preset->variants;
    sets = sets ?: sets_of(variant);
    json_array_foreach(json_array_get(sets, 0), i, name)
        available = available && pmc_event_probe(catalogue, json_string_value(name), &error);
    if (variant->metrics->name)
        metrics = json_array();
    for (const struct pmc_preset_metric *metric = variant->metrics; metric->name; metric++)
        json_array_append_new(metrics, json_string(metric->name));

    json_t *object =
        json_pack("{ss ss sO so* ss ss sb}", "name", preset->name, "description",
                  preset->description, "events", json_array_get(sets, 0), "metrics", metrics,
                  "formula", variant->formula, "promql", variant->promql, "available", available);
    if (!available)
        json_object_update_new(object, pmc_error_json(&error));
    json_decref(sets);
    return object;
}

static json_t *describe_all(struct pmc_catalogue *catalogue)
{
    json_t *list = json_array();

    for (const struct pmc_preset *preset = pmc_presets; preset->name; preset++)
        json_array_append_new(list, preset_json(catalogue, preset));
    return json_pack("{so}", "presets", list);
}

json_t *pmc_catalogue_presets(struct pmc_catalogue *catalogue)
{
    return json_deep_copy(pmc_catalogue_recent(catalogue, PMC_RECENT_PRESETS, describe_all));
}
