#include "variants.h"

#include <stdlib.h>

/* A ratio of two events would be wrong on a hybrid CPU if only one kind of core had one of them. */
static bool resolves(struct pmc_catalogue *catalogue, const char *name, struct pmc_error *error)
{
    if (pmc_event_tool(name))
        return true;

    struct pmc_event *event = pmc_event_resolve(catalogue, name, PMC_LEVEL_ALL, error);
    if (!event)
        return false;

    bool partial =
        event->encodings[0].pmu->hybrid && pmc_catalogue_hybrid_core(catalogue, event->count);
    free(event);
    if (partial)
        return pmc_fail(error, PMC_UNSUPPORTED, "count it by its name",
                        "only some kinds of core have %s", name);
    return true;
}

/*
 * Only opening a generic event tells whether the CPU has it. Being denied a whole CPU rules no
 * variant out, since the group may be for a process.
 */
static bool has_events(struct pmc_catalogue *catalogue, const struct pmc_preset *preset,
                       const struct pmc_preset_variant *variant, struct pmc_error *error)
{
    bool has_choice = preset->variants[1].formula;

    for (const char *const *name = variant->events; *name; name++)
        if (!resolves(catalogue, *name, error))
            return false;
    for (const char *const *name = variant->events; has_choice && *name; name++)
        if (!pmc_event_probe(catalogue, *name, error))
            return error->kind == PMC_PERMISSION;
    return true;
}

const struct pmc_preset_variant *pmc_variant_choose(struct pmc_catalogue *catalogue,
                                                    const struct pmc_preset *preset,
                                                    struct pmc_error *error)
{
    struct pmc_error later;

    for (const struct pmc_preset_variant *variant = preset->variants; variant->formula; variant++)
        if (has_events(catalogue, preset, variant, variant == preset->variants ? error : &later))
            return variant;
    return NULL;
}

/* The tables' metric that a row names, if it names one. */
static const struct pmc_vendor_entry *
entry_of(struct pmc_catalogue *catalogue, const struct pmc_preset_metric *row, const char *core)
{
    return row->scale_unit ? NULL : pmc_find_vendor_metric(catalogue, row->expression, core);
}

/* Adds all of a variant's metrics, or none. */
static bool try_variant(struct pmc_planner *planner, const struct pmc_preset *preset,
                        const struct pmc_preset_variant *variant, const char *core,
                        struct pmc_error *error)
{
    struct pmc_catalogue *catalogue = planner->inputs.catalogue;
    size_t first = planner->count;

    if (preset->has_generic_events && !has_events(catalogue, preset, variant, error))
        return false;
    for (const struct pmc_preset_metric *row = variant->metrics; row->name; row++) {
        const struct pmc_vendor_entry *entry = entry_of(catalogue, row, core);
        struct pmc_definition definition = {row->name, row->expression,
                                            .scale_unit = row->scale_unit};

        if (entry)
            definition = pmc_definition_of(catalogue, entry);
        definition.name = row->name;
        definition.core = core;

        struct pmc_bound_metric *bound = pmc_planner_add(planner, &definition, error);
        if (!bound || !pmc_planner_any_counts(planner, planner->count - 1, error)) {
            pmc_planner_keep(planner, first);
            return false;
        }
        bound->metric.level = preset->level;
    }
    return true;
}

/* Finds the deepest cause: no PMU, then no tables, then a CPU without the events. */
static bool refuse_core_preset(struct pmc_catalogue *catalogue, const struct pmc_preset *preset,
                               const struct pmc_error *vendors, struct pmc_error *error)
{
    struct pmc_event *cycles = pmc_event_resolve(catalogue, "cycles", PMC_LEVEL_ALL, error);

    if (!cycles && error->kind == PMC_NO_PMU)
        return pmc_fail(error, PMC_NO_PMU, error->hint,
                        "%s needs hardware counters, and this host has no core PMU", preset->name);
    if (!cycles)
        return false;
    free(cycles);
    if (!pmc_vendor_tables(catalogue, error))
        return false;
    if (vendors->kind != PMC_NO_ERROR)
        return pmc_fail(error, PMC_UNSUPPORTED, vendors->hint,
                        "this CPU lacks the events for the preset %s: %.400s", preset->name,
                        vendors->detail);
    return pmc_fail(error, PMC_UNSUPPORTED, PMC_HINT_METRICS,
                    "this CPU lacks the events for the preset %s", preset->name);
}

/* Notes why the first variant failed, and why one did that has this CPU's vendor's metrics. */
static void plan_for(struct pmc_planner *planner, const struct pmc_preset *preset, const char *core,
                     struct pmc_error *first, struct pmc_error *vendors)
{
    struct pmc_error cause;

    for (size_t i = 0; preset->variants[i].formula; i++) {
        const struct pmc_preset_variant *variant = &preset->variants[i];

        if (try_variant(planner, preset, variant, core, &cause)) {
            planner->variant = i;
            return;
        }
        if (i == 0)
            *first = cause;
        if (entry_of(planner->inputs.catalogue, variant->metrics, core))
            *vendors = cause;
    }
}

bool pmc_variant_plan(struct pmc_planner *planner, const struct pmc_preset *preset,
                      struct pmc_error *error)
{
    struct pmc_catalogue *catalogue = planner->inputs.catalogue;
    struct pmc_error vendors = {0};

    if (preset->of_cores && pmc_catalogue_hybrid_core(catalogue, 0)) {
        for (size_t i = 0; pmc_catalogue_hybrid_core(catalogue, i); i++)
            plan_for(planner, preset, pmc_catalogue_hybrid_core(catalogue, i), error, &vendors);
    } else {
        plan_for(planner, preset, NULL, error, &vendors);
    }
    if (planner->count == 0 && preset->of_cores)
        return refuse_core_preset(catalogue, preset, &vendors, error);
    return planner->count > 0;
}
