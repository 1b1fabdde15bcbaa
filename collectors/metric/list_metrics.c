/* The answer to /metrics: this CPU's metrics and metric groups. */
#include <stdlib.h>
#include <string.h>

#include "binding.h"
#include "pmc/text.h"
#include "topdown.h"

static json_t *find_named(json_t *rows, const char *name)
{
    json_t *row;
    size_t i;

    json_array_foreach(rows, i, row)
        if (strcasecmp(json_string_value(json_object_get(row, "name")), name) == 0)
            return row;
    return NULL;
}

static json_t *group_json(const struct pmc_vendor_tables *tables, const char *name)
{
    const char *description = "";
    size_t at;

    if (pmc_vendor_find(&tables->metric_groups, name, &at))
        description = tables->metric_groups.entries[at]->description;
    return json_pack("{ss ss s[]}", "name", name, "description", description, "metrics");
}

/* Adds the metric to each of its groups, and returns a new array of their names. */
static json_t *join_groups(const struct pmc_vendor_tables *tables,
                           const struct pmc_vendor_entry *entry, json_t *groups)
{
    json_t *names = json_array(), *own = json_string(entry->name);
    char name[PMC_GROUP_NAME_SIZE];

    for (const char *rest = entry->groups; pmc_vendor_next_group(&rest, name);) {
        if (!find_named(groups, name))
            json_array_append_new(groups, group_json(tables, name));

        json_t *members = json_object_get(find_named(groups, name), "metrics");
        json_t *last = json_array_get(members, json_array_size(members) - 1);
        if (!json_equal(last, own)) /* each kind of core has a metric of the same name */
            json_array_append(members, own);
        json_array_append_new(names, json_string(name));
    }
    json_decref(own);
    return names;
}

/* Asks the kernel about each event that no earlier metric has used. */
static void probe_new_inputs(struct pmc_inputs *inputs, const struct pmc_metric_input *known)
{
    struct pmc_error error;

    for (struct pmc_metric_input *input = inputs->first; input != known; input = input->next) {
        if (!input->event || pmc_event_opens(inputs->catalogue, input->name, input->event, &error))
            continue;
        input->fault = malloc(sizeof error);
        if (input->fault)
            *input->fault = error;
    }
}

static json_t *metric_json(struct pmc_inputs *inputs, const struct pmc_vendor_entry *entry,
                           json_t *groups)
{
    struct pmc_definition definition = pmc_definition_of(inputs->catalogue, entry);
    const struct pmc_metric_input *known = inputs->first;
    struct pmc_bound_metric bound;
    struct pmc_error error;
    const struct pmc_error *fault =
        pmc_bind(inputs, &definition, &bound, &error) ? bound.metric.fault : &error;
    json_t *events = json_array();

    probe_new_inputs(inputs, known);
    for (size_t i = 0; i < bound.metric.input_count; i++) {
        json_array_append_new(events, json_string(bound.inputs[i]->name));
        fault = fault ?: bound.inputs[i]->fault;
    }

    json_t *object =
        json_pack("{ss ss ss so* ss* so so sb}", "name", entry->name, "description",
                  entry->description, "expression", entry->definition, "unit",
                  *bound.metric.unit ? pmc_json_text(bound.metric.unit) : NULL, "pmu",
                  definition.core, "groups", groups, "events", events, "available", !fault);
    if (fault)
        json_object_update_new(object, pmc_error_json(fault));
    pmc_metric_clear(&bound.metric);
    return object;
}

static json_t *describe_all(struct pmc_catalogue *catalogue)
{
    struct pmc_error ignored;
    const struct pmc_vendor_tables *tables = pmc_vendor_tables(catalogue, &ignored);
    const struct pmc_metrics_request whole_host = {.levels = PMC_LEVEL_ALL,
                                                   .aggregate = PMC_BY_HOST};
    struct pmc_inputs inputs = {catalogue, &whole_host, .first = NULL};
    json_t *metrics = json_array(), *groups = json_array();

    for (size_t i = 0; i < tables->metrics.count; i++) {
        const struct pmc_vendor_entry *entry = tables->metrics.entries[i];

        if (!pmc_vendor_is_present(catalogue, entry))
            continue;

        json_t *row = metric_json(&inputs, entry, join_groups(tables, entry, groups));
        pmc_topdown_describe(tables, entry, row);
        json_array_append_new(metrics, row);
    }
    pmc_inputs_clear(&inputs);
    return json_pack("{so so}", "metrics", metrics, "groups", groups);
}

/* A new array of the rows whose name matches, or that are in a group whose name does. */
static json_t *filter(json_t *rows, const char *match)
{
    json_t *found = json_array(), *row, *group;
    size_t i, k;

    json_array_foreach(rows, i, row) {
        bool wanted = pmc_query_matches(match, json_string_value(json_object_get(row, "name")));

        json_array_foreach(json_object_get(row, "groups"), k, group)
            wanted = wanted || pmc_query_matches(match, json_string_value(group));
        if (wanted)
            json_array_append(found, row);
    }
    return found;
}

json_t *pmc_catalogue_metrics(struct pmc_catalogue *catalogue, const char *match,
                              struct pmc_error *error)
{
    if (!pmc_query_check(match, error) || !pmc_vendor_tables(catalogue, error))
        return NULL;

    json_t *all = pmc_catalogue_recent(catalogue, PMC_RECENT_METRICS, describe_all);
    json_t *body =
        all ? json_pack("{so so}", "metrics", filter(json_object_get(all, "metrics"), match ?: ""),
                        "groups", filter(json_object_get(all, "groups"), match ?: ""))
            : NULL;
    if (!body)
        pmc_fail_memory(error);
    return body;
}
