/* From the metrics, formulas and preset that a spec names to its plan. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "expression.h"
#include "packing.h"
#include "pmc/spec.h"
#include "pmc/suggest.h"
#include "preset_table.h"

#define HINT_METRICS "search for metrics with `pmcctl metrics PATTERN` or GET /api/v1/metrics"

struct metric_planner {
    struct pmc_inputs inputs;
    size_t variant, count;
    struct pmc_bound_metric *bound; /* room for PMC_MAX_METRICS */
};

static void drop_from(struct metric_planner *planner, size_t count)
{
    while (planner->count > count)
        pmc_metric_clear(&planner->bound[--planner->count].metric);
}

static bool is_planned(const struct metric_planner *planner, const char *name, const char *core)
{
    for (size_t i = 0; i < planner->count; i++)
        if (strcmp(planner->bound[i].metric.name, name) == 0 &&
            planner->bound[i].metric.pmu == core)
            return true;
    return false;
}

static struct pmc_bound_metric *add(struct metric_planner *planner,
                                    const struct pmc_definition *definition,
                                    struct pmc_error *error)
{
    if (planner->count == PMC_MAX_METRICS) {
        pmc_error_set(error, PMC_LIMIT, "put the rest in another group",
                      "a group holds at most %d metrics", PMC_MAX_METRICS);
        return NULL;
    }
    if (!pmc_bind(&planner->inputs, definition, &planner->bound[planner->count], error))
        return NULL;
    return &planner->bound[planner->count++];
}

/* Fails with the first fault, if every metric from `first` on has one. */
static bool any_counts(const struct metric_planner *planner, size_t first, struct pmc_error *error)
{
    for (size_t i = first; i < planner->count; i++)
        if (!planner->bound[i].metric.fault)
            return true;
    if (first < planner->count)
        *error = *planner->bound[first].metric.fault;
    return first == planner->count;
}

/* On POWER, a metric with a `?` is one metric for each chip or core, numbered as perf does. */
static bool add_vendors(struct metric_planner *planner, const struct pmc_vendor_entry *entry,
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

        struct pmc_bound_metric *bound = add(planner, &definition, error);
        if (!bound)
            return false;
        bound->ungrouped |= entry->ungrouped;
    }
    return true;
}

/* Keeps a name that this host does not know, with the error as its fault. */
static bool add_unknown(struct metric_planner *planner, const char *name, struct pmc_error *error)
{
    struct pmc_error cause = *error;

    if (is_planned(planner, name, NULL))
        return true;

    struct pmc_bound_metric *bound =
        add(planner, &(struct pmc_definition){name, .text = "NaN"}, error);
    if (bound && (bound->metric.fault = malloc(sizeof cause)))
        *bound->metric.fault = cause;
    return bound && (bound->metric.fault || pmc_fail_memory(error));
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
    pmc_error_set(error, PMC_UNSUPPORTED, HINT_METRICS,
                  "this CPU has no metric or metric group called %.64s", name);
    pmc_suggestions_hint(&suggestions, error);
}

static bool add_named(struct metric_planner *planner, const char *name, struct pmc_error *error)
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
static bool add_names(struct metric_planner *planner, struct pmc_error *error)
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
                (!request->tolerant && !any_counts(planner, first, error)))
                return pmc_fail_within(error, "metrics[%zu]", i);
        }
    }
    return true;
}

static bool add_formula(struct metric_planner *planner, struct pmc_definition definition,
                        struct pmc_error *error)
{
    size_t first = planner->count;

    for (size_t i = 0; i < first; i++)
        if (strcmp(planner->bound[i].metric.name, definition.name) == 0)
            return pmc_fail(error, PMC_INVALID, "give the formula another name",
                            "the group has a metric called %s already", definition.name);

    const struct pmc_bound_metric *bound = add(planner, &definition, error);
    if (!bound || !bound->needs_core)
        return bound;
    drop_from(planner, first);
    for (size_t i = 0; (definition.core = pmc_catalogue_hybrid_core(planner->inputs.catalogue, i));
         i++)
        if (!add(planner, &definition, error))
            return false;
    return true;
}

/* What is wrong on any host is reported ahead of what this one lacks. */
static bool add_formulas(struct metric_planner *planner, struct pmc_error *error)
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
        if (!lacking && !request->tolerant && (lacking = !any_counts(planner, first, &lack)))
            pmc_error_within(&lack, "formulas.%s", name);
    }
    if (lacking)
        *error = lack;
    return !lacking;
}

/* Adds all of a variant's metrics, or none. */
static bool try_variant(struct metric_planner *planner, const struct pmc_preset_variant *variant,
                        const char *core, struct pmc_error *error)
{
    size_t first = planner->count;

    for (const struct pmc_preset_metric *row = variant->metrics; row->name; row++) {
        struct pmc_definition definition = {row->name, row->expression, row->scale_unit,
                                            .core = core};

        if (!row->scale_unit) {
            const struct pmc_vendor_entry *entry =
                pmc_find_vendor_metric(planner->inputs.catalogue, row->expression, core);

            definition.text = entry ? entry->definition : row->expression;
            definition.scale_unit = entry ? entry->scale_unit : NULL;
        }
        if (!add(planner, &definition, error) || !any_counts(planner, planner->count - 1, error)) {
            drop_from(planner, first);
            return false;
        }
    }
    return true;
}

/* Finds the deepest cause: no PMU, then no tables, then a CPU without the events. */
static bool refuse_core_preset(struct metric_planner *planner, const struct pmc_preset *preset,
                               struct pmc_error *error)
{
    struct pmc_event *cycles =
        pmc_event_resolve(planner->inputs.catalogue, "cycles", PMC_LEVEL_ALL, error);

    if (!cycles && error->kind == PMC_NO_PMU)
        pmc_error_set(error, PMC_NO_PMU, error->hint,
                      "%s needs hardware counters, and this host has no core PMU", preset->name);
    if (cycles && pmc_vendor_tables(planner->inputs.catalogue, error))
        pmc_error_set(error, PMC_UNSUPPORTED, HINT_METRICS,
                      "this CPU lacks the events for the preset %s", preset->name);
    free(cycles);
    return false;
}

/* Takes the first variant that the host can count; on a hybrid CPU, one for each kind of core. */
static bool add_preset(struct metric_planner *planner, const char *name, struct pmc_error *error)
{
    const struct pmc_preset *preset = pmc_preset_find(name, error);
    struct pmc_error later, *cause = error;

    if (!preset)
        return false;
    for (size_t i = 0;; i++) {
        const char *core =
            preset->of_cores ? pmc_catalogue_hybrid_core(planner->inputs.catalogue, i) : NULL;

        if (i > 0 && !core)
            break;
        for (size_t k = 0; preset->variants[k].formula; k++, cause = &later) {
            if (try_variant(planner, &preset->variants[k], core, cause)) {
                planner->variant = k;
                break;
            }
        }
    }
    return planner->count > 0 || (preset->of_cores && refuse_core_preset(planner, preset, error));
}

static bool plan(struct metric_planner *planner, struct pmc_metrics *metrics,
                 struct pmc_error *error)
{
    const struct pmc_metrics_request *request = planner->inputs.request;
    const char *field = request->preset ? "preset" : request->names ? "metrics" : "formulas";

    if (request->preset && !add_preset(planner, request->preset, error))
        return pmc_fail_within(error, "preset");
    if (!add_names(planner, error) || !add_formulas(planner, error))
        return false;
    if (planner->count == 0)
        return pmc_fail_field(error, field, "no metric is named",
                              "name a metric, or give a formula");
    for (size_t i = 0; i < planner->count; i++)
        if (planner->bound[i].metric.fault)
            planner->bound[i].metric.input_count = 0;
    if (!any_counts(planner, 0, error) ||
        !pmc_pack(request, planner->bound, planner->count, metrics, error))
        return pmc_fail_within(error, "%s", field);

    /* Metrics of time alone still need a counter to keep it. */
    if (metrics->event_count == 0 &&
        json_array_append_new(metrics->sets, json_pack("[s]", "cpu-clock")) == 0)
        metrics->event_count = 1;
    if (metrics->event_count == 0 ||
        // NOLINTNEXTLINE(clang-analyzer-optin.portability.UnixAPI): 0 was refused above
        !(metrics->list = calloc(planner->count, sizeof *metrics->list)))
        return pmc_fail_memory(error);
    for (; metrics->count < planner->count; metrics->count++) {
        const struct pmc_metric *metric = &planner->bound[metrics->count].metric;

        metrics->list[metrics->count] = *metric;
        if (metric->expression)
            metrics->size += metric->expression->count * sizeof *metric->expression->nodes;
    }
    metrics->variant = planner->variant;
    planner->count = 0;
    return true;
}

struct pmc_metrics *pmc_metrics_new(struct pmc_catalogue *catalogue,
                                    const struct pmc_metrics_request *request,
                                    struct pmc_error *error)
{
    /* Pages that are never touched cost nothing. */
    struct metric_planner planner = {pmc_inputs_for(catalogue, request),
                                     .bound = malloc(PMC_MAX_METRICS * sizeof *planner.bound)};
    struct pmc_metrics *metrics = calloc(1, sizeof *metrics);

    if (!(planner.bound && metrics ? plan(&planner, metrics, error) : pmc_fail_memory(error))) {
        pmc_metrics_free(metrics);
        metrics = NULL;
    }
    drop_from(&planner, 0);
    free(planner.bound);
    pmc_inputs_clear(&planner.inputs);
    return metrics;
}

void pmc_metrics_free(struct pmc_metrics *metrics)
{
    if (!metrics)
        return;
    for (size_t i = 0; i < metrics->count; i++)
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
