#include "topdown.h"

#include <fnmatch.h>
#include <string.h>

#define CHILDREN_SUFFIX "_group"
#define PRECISE_SUFFIX  "_PS" /* Intel's old mark on the name of an event that samples precisely */

static bool cut_suffix(char *text, const char *suffix)
{
    size_t length = strlen(text), suffix_length = strlen(suffix);

    if (length <= suffix_length || strcmp(text + length - suffix_length, suffix) != 0)
        return false;
    text[length - suffix_length] = '\0';
    return true;
}

unsigned pmc_topdown_level(const struct pmc_vendor_entry *metric)
{
    static const char *const patterns[] = {"TopdownL[1-9]", "Topdown_L[1-9]", "PipelineL[1-9]"};
    char group[PMC_GROUP_NAME_SIZE];

    for (const char *rest = metric->groups; pmc_vendor_next_group(&rest, group);)
        for (size_t i = 0; i < PMC_COUNT(patterns); i++)
            if (fnmatch(patterns[i], group, FNM_CASEFOLD) == 0)
                return group[strlen(group) - 1] - '0';
    return 0;
}

const char *pmc_topdown_parent(const struct pmc_vendor_tables *tables,
                               const struct pmc_vendor_entry *metric)
{
    char group[PMC_GROUP_NAME_SIZE];
    size_t at;

    for (const char *rest = metric->groups; pmc_vendor_next_group(&rest, group);)
        if (cut_suffix(group, CHILDREN_SUFFIX) && pmc_vendor_find(&tables->metrics, group, &at))
            return tables->metrics.entries[at]->name;
    return NULL;
}

static bool has_children(const struct pmc_vendor_tables *tables,
                         const struct pmc_vendor_entry *metric)
{
    for (size_t i = 0; i < tables->metrics.count; i++) {
        const struct pmc_vendor_entry *other = tables->metrics.entries[i];

        if (strcmp(other->pmu, metric->pmu) != 0 || !strcasestr(other->groups, metric->name))
            continue;

        const char *parent = pmc_topdown_parent(tables, other);
        if (parent && strcasecmp(parent, metric->name) == 0)
            return true;
    }
    return false;
}

/* The descriptions also name events that this CPU does not have. */
static void describe_sampling(const struct pmc_vendor_tables *tables,
                              const struct pmc_vendor_entry *metric, json_t *row)
{
    json_t *events = json_array();
    char name[PMC_GROUP_NAME_SIZE];
    bool all_precise = true;
    size_t at;

    for (const char *rest = metric->sample_with; pmc_vendor_next_group(&rest, name);) {
        bool precise = cut_suffix(name, PRECISE_SUFFIX);

        if (!pmc_vendor_find(&tables->events, name, &at))
            continue;
        json_array_append_new(events, json_string(name));
        all_precise = all_precise && precise;
    }
    if (json_array_size(events) > 0) {
        json_object_set(row, "sample_with", events);
        json_object_set_new(row, "sample_precisely", json_boolean(all_precise));
    }
    json_decref(events);
}

void pmc_topdown_describe(const struct pmc_vendor_tables *tables,
                          const struct pmc_vendor_entry *metric, json_t *row)
{
    unsigned level = pmc_topdown_level(metric);
    const char *parent = pmc_topdown_parent(tables, metric);

    if (level)
        json_object_set_new(row, "level", json_integer(level));
    if (parent)
        json_object_set_new(row, "parent", json_string(parent));
    if (has_children(tables, metric))
        json_object_set_new(row, "children", json_sprintf("%s" CHILDREN_SUFFIX, metric->name));
    if (*metric->threshold)
        json_object_set_new(row, "threshold", json_string(metric->threshold));
    describe_sampling(tables, metric, row);
}
