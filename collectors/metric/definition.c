#include "definition.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct pmc_definition pmc_definition_of(const struct pmc_catalogue *catalogue,
                                        const struct pmc_vendor_entry *entry)
{
    struct pmc_definition definition = {entry->name, entry->definition, entry->scale_unit,
                                        .entry = entry};
    const char *core;

    for (size_t i = 0; (core = pmc_catalogue_hybrid_core(catalogue, i)); i++)
        if (strcmp(core, entry->pmu) == 0)
            definition.core = core;
    return definition;
}

double pmc_definition_scale(const struct pmc_definition *definition, char *unit, size_t size)
{
    const char *text = definition->scale_unit ?: "";
    char *rest;
    double scale = strtod(text, &rest);

    if (rest == text)
        scale = 1;
    rest += strspn(rest, " ");

    bool percent = *rest == '%' || strncmp(rest, "percent", strlen("percent")) == 0;
    snprintf(unit, size, "%s", percent ? "ratio" : rest);
    return percent ? scale / 100 : scale;
}

const struct pmc_vendor_entry *pmc_find_vendor_metric(struct pmc_catalogue *catalogue,
                                                      const char *name, const char *core)
{
    struct pmc_error ignored;
    const struct pmc_vendor_tables *tables = pmc_vendor_tables(catalogue, &ignored);
    size_t at = 0, count = tables ? pmc_vendor_find(&tables->metrics, name, &at) : 0;

    for (; count > 0; count--, at++) {
        const struct pmc_vendor_entry *entry = tables->metrics.entries[at];
        const char *own = pmc_definition_of(catalogue, entry).core;

        if ((!core || !own || strcmp(own, core) == 0) && pmc_vendor_is_present(catalogue, entry))
            return entry;
    }
    return NULL;
}

const struct pmc_vendor_entry *pmc_find_latency_event(struct pmc_catalogue *catalogue,
                                                      const char *name)
{
    const char *start = strchr(name, '/') ? strchr(name, '/') + 1 : name;
    const char *end = start + strcspn(start, "/:");
    struct pmc_error ignored;
    char event[256];
    size_t at;

    if (!*end || strcmp(end + 1, "R") != 0)
        return NULL;
    snprintf(event, sizeof event, "%.*s", (int)(end - start), start);

    const struct pmc_vendor_tables *tables = pmc_vendor_tables(catalogue, &ignored);
    size_t count = tables ? pmc_vendor_find(&tables->events, event, &at) : 0;
    for (; count > 1 && !tables->events.entries[at]->latency; count--)
        at++; /* past the kinds of core that have no mean */
    return count ? tables->events.entries[at] : NULL;
}
