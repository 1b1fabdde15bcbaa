/* From the metrics, formulas and preset that a spec names to its plan. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "expression.h"
#include "packing.h"
#include "pmc/spec.h"
#include "pmc/suggest.h"
#include "thresholds.h"
#include "variants.h"

static bool is_planned(const struct pmc_planner *planner, const char *name, const char *core)
{
    for (size_t i = 0; i < planner->count; i++)
        if (strcmp(planner->bound[i].metric.name, name) == 0 &&
            planner->bound[i].metric.pmu == core)
            return true;
    return false;
}

/* On POWER, a metric with a `?` is one metric for each chip or core, numbered as perf does. */
static bool add_vendors(struct pmc_planner *planner, const struct pmc_vendor_entry *entry,
                        struct pmc_error *error)
{
    struct pmc_definition definition = pmc_definition_of(planner->inputs.catalogue, entry);
    bool numbered = strchr(entry->definition, '?');
    unsigned instances = numbered ? pmc_vendor_instances(planner->inputs.catalogue, entry) : 1;
    char name[256];

    for (; definition.instance < instances; definition.instance++) {
        snprintf(name, sizeof name, "%s_%u", entry->name, definition.instance);
        definition.name = numbered ? name : entry->name;
        if (is_planned(planner, definition.name, definition.core))
            continue;

        struct pmc_bound_metric *bound = pmc_planner_add(planner, &definition, error);
        if (!bound)
            return false;
        bound->ungrouped |= entry->ungrouped;
    }
    return true;
}

/* Keeps a name that this host does not know, with the error as its fault. */
static bool add_unknown(struct pmc_planner *planner, const char *name, struct pmc_error *error)
{
    struct pmc_error cause = *error;

    if (is_planned(planner, name, NULL))
        return true;

    struct pmc_bound_metric *bound =
        pmc_planner_add(planner, &(struct pmc_definition){name, .text = "NaN"}, error);
    if (!bound)
        return false;
    bound->metric.fault = malloc(sizeof cause);
    if (!bound->metric.fault)
        return pmc_fail_memory(error);
    *bound->metric.fault = cause;
    return true;
}

static bool is_in_group(const struct pmc_vendor_entry *entry, const char *name)
{
    char group[PMC_GROUP_NAME_SIZE];

    for (const char *rest = entry->groups; pmc_vendor_next_group(&rest, group);)
        if (strcasecmp(group, name) == 0)
            return true;
    return false;
}

static void explain_unknown(const struct pmc_vendor_tables *tables, const char *name,
                            struct pmc_error *error)
{
    struct pmc_suggestions suggestions = {.wanted = name};
    char group[PMC_GROUP_NAME_SIZE];

    for (size_t i = 0; i < tables->metrics.count; i++) {
        const struct pmc_vendor_entry *entry = tables->metrics.entries[i];

        pmc_suggestions_offer(&suggestions, entry->name);
        for (const char *rest = entry->groups; pmc_vendor_next_group(&rest, group);)
            pmc_suggestions_offer(&suggestions, group);
    }
    pmc_error_set(error, PMC_UNSUPPORTED, PMC_HINT_METRICS,
                  "this CPU has no metric or metric group called %.64s", name);
    pmc_suggestions_hint(&suggestions, error);
}

static bool add_named(struct pmc_planner *planner, const char *name, struct pmc_error *error)
{
    const struct pmc_vendor_tables *tables = pmc_vendor_tables(planner->inputs.catalogue, error);
    bool known = false;

    for (size_t i = 0; tables && i < tables->metrics.count; i++) {
        const struct pmc_vendor_entry *entry = tables->metrics.entries[i];

        if ((strcasecmp(entry->name, name) != 0 && !is_in_group(entry, name)) ||
            !pmc_vendor_is_present(planner->inputs.catalogue, entry))
            continue;
        if (!add_vendors(planner, entry, error))
            return false;
        known = true;
    }
    if (tables && !known)
        explain_unknown(tables, name, error);
    return known || add_unknown(planner, name, error);
}

/* Each text may be a list with commas, as for perf's -M. */
static bool add_names(struct pmc_planner *planner, struct pmc_error *error)
{
    const struct pmc_metrics_request *request = planner->inputs.request;
    size_t i, named = 0;
    json_t *text;

    json_array_foreach(request->names, i, text) {
        for (const char *at = json_string_value(text); *(at += strspn(at, ", "));) {
            size_t first = planner->count, length = strcspn(at, ",");
            char name[256];

            while (at[length - 1] == ' ')
                length--;
            snprintf(name, sizeof name, "%.*s", (int)length, at);
            at += length;
            if (++named > PMC_MAX_METRICS)
                return pmc_fail_field(error, "metrics", "there are too many names",
                                      "put some in another group");
            if (!add_named(planner, name, error) ||
                (!request->tolerant && !pmc_planner_any_counts(planner, first, error)))
                return pmc_fail_within(error, "metrics[%zu]", i);
        }
    }
    return true;
}

static bool add_formula(struct pmc_planner *planner, struct pmc_definition definition,
                        struct pmc_error *error)
{
    size_t first = planner->count;

    for (size_t i = 0; i < first; i++)
        if (strcmp(planner->bound[i].metric.name, definition.name) == 0)
            return pmc_fail(error, PMC_INVALID, "give the formula another name",
                            "the group has a metric called %s already", definition.name);

    const struct pmc_bound_metric *bound = pmc_planner_add(planner, &definition, error);
    if (!bound || !bound->needs_core)
        return bound;
    pmc_planner_keep(planner, first);
    for (size_t i = 0; (definition.core = pmc_catalogue_hybrid_core(planner->inputs.catalogue, i));
         i++)
        if (!pmc_planner_add(planner, &definition, error))
            return false;
    return true;
}

/* What is wrong on any host is reported ahead of what this one lacks. */
static bool add_formulas(struct pmc_planner *planner, struct pmc_error *error)
{
    const struct pmc_metrics_request *request = planner->inputs.request;
    struct pmc_error lack;
    bool lacking = false;
    const char *name;
    json_t *text;

    if (!pmc_formulas_check(request->formulas, error))
        return pmc_fail_within(error, "formulas");
    json_object_foreach(request->formulas, name, text) {
        size_t first = planner->count;

        if (!add_formula(planner,
                         (struct pmc_definition){name, json_string_value(text), .from_user = true},
                         error))
            return pmc_fail_within(error, "formulas.%s", name);
        if (!lacking && !request->tolerant && !pmc_planner_any_counts(planner, first, &lack)) {
            pmc_error_within(&lack, "formulas.%s", name);
            lacking = true;
        }
    }
    if (lacking)
        *error = lack;
    return !lacking;
}

/* A preset counts no more for the sake of its thresholds, and nor does a group that is full. */
static bool pack_with_thresholds(struct pmc_planner *planner, size_t of_preset,
                                 struct pmc_metrics *metrics, struct pmc_error *error)
{
    const struct pmc_metrics_request *request = planner->inputs.request;
    size_t shown = planner->count;

    pmc_thresholds_plan(planner, of_preset, shown, true);
    pmc_thresholds_plan(planner, 0, of_preset, false);
    if (pmc_pack(request, planner->bound, planner->count, metrics, error))
        return true;
    if (planner->count == shown || metrics->sets)
        return false;
    pmc_planner_keep(planner, shown);
    pmc_thresholds_plan(planner, 0, shown, false);
    return pmc_pack(request, planner->bound, planner->count, metrics, error);
}

static size_t size_of(const struct pmc_expression *expression)
{
    return expression ? expression->count * sizeof *expression->nodes : 0;
}

/* Moves the metrics out of the planner. */
static bool hand_over(struct pmc_planner *planner, size_t shown, struct pmc_metrics *metrics,
                      struct pmc_error *error)
{
    // NOLINTNEXTLINE(clang-analyzer-optin.portability.UnixAPI): a plan is never empty
    metrics->list = calloc(planner->count, sizeof *metrics->list);
    if (!metrics->list)
        return pmc_fail_memory(error);
    for (size_t i = 0; i < planner->count; i++) {
        metrics->list[i] = planner->bound[i].metric;
        metrics->size += size_of(metrics->list[i].expression) + size_of(metrics->list[i].threshold);
    }
    metrics->catalogue = planner->inputs.catalogue;
    metrics->count = shown;
    metrics->for_thresholds = planner->count - shown;
    metrics->variant = planner->variant;
    planner->count = 0;
    return true;
}

static const char *field_of(const struct pmc_metrics_request *request)
{
    if (request->preset)
        return "preset";
    return request->names ? "metrics" : "formulas";
}

static bool plan(struct pmc_planner *planner, struct pmc_metrics *metrics, struct pmc_error *error)
{
    const struct pmc_metrics_request *request = planner->inputs.request;

    if (request->preset) {
        const struct pmc_preset *preset = pmc_preset_find(request->preset, error);

        if (!preset || !pmc_variant_plan(planner, preset, error))
            return pmc_fail_within(error, "preset");
    }

    size_t of_preset = planner->count;
    if (!add_names(planner, error) || !add_formulas(planner, error))
        return false;

    size_t shown = planner->count;
    if (shown == 0)
        return pmc_fail_field(error, field_of(request), "no metric is named",
                              "name a metric, or give a formula");
    if (!pmc_planner_any_counts(planner, 0, error) ||
        !pack_with_thresholds(planner, of_preset, metrics, error))
        return pmc_fail_within(error, "%s", field_of(request));

    /* Metrics of time alone still need a counter to keep it. */
    if (metrics->event_count == 0) {
        if (json_array_append_new(metrics->sets, json_pack("[s]", "cpu-clock")) != 0)
            return pmc_fail_memory(error);
        metrics->event_count = 1;
    }
    return hand_over(planner, shown, metrics, error);
}

struct pmc_metrics *pmc_metrics_new(struct pmc_catalogue *catalogue,
                                    const struct pmc_metrics_request *request,
                                    struct pmc_error *error)
{
    /* Pages that are never touched cost nothing. */
    struct pmc_planner planner = {.inputs = {.catalogue = catalogue, .request = request},
                                  .bound = malloc(PMC_MAX_METRICS * sizeof *planner.bound)};
    struct pmc_metrics *metrics = calloc(1, sizeof *metrics);
    bool ok = planner.bound && metrics ? plan(&planner, metrics, error) : pmc_fail_memory(error);

    if (!ok) {
        pmc_metrics_free(metrics);
        metrics = NULL;
    }
    pmc_planner_keep(&planner, 0);
    free(planner.bound);
    pmc_inputs_clear(&planner.inputs);
    return metrics;
}

void pmc_metrics_free(struct pmc_metrics *metrics)
{
    if (!metrics)
        return;
    for (size_t i = 0; i < metrics->count + metrics->for_thresholds; i++)
        pmc_metric_clear(&metrics->list[i]);
    free(metrics->list);
    json_decref(metrics->sets);
    free(metrics);
}

bool pmc_formulas_check(json_t *formulas, struct pmc_error *error)
{
    const char *name;
    json_t *text;

    if (json_object_size(formulas) > PMC_MAX_FORMULAS)
        return pmc_fail(error, PMC_INVALID, "put the rest in another group",
                        "a group holds at most %d formulas", PMC_MAX_FORMULAS);
    json_object_foreach(formulas, name, text) {
        struct pmc_expression *parsed = NULL;

        if (!pmc_name_check(name, error))
            return false;
        if (json_is_string(text))
            parsed = pmc_expression_parse(json_string_value(text), error);
        else
            pmc_error_set(error, PMC_INVALID, "write it in quotes, as in \"instructions / cycles\"",
                          "a formula is a text");
        if (!parsed)
            return pmc_fail_within(error, "%s", name);
        free(parsed);
    }
    return true;
}
