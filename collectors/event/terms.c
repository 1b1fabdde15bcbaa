#include "terms.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "pmus.h"
#include "sysfs_pmu.h"
#include "vendor_tables.h"

static bool no_such_pmu(struct pmc_builder *builder, const char *wanted, struct pmc_error *error)
{
    struct pmc_suggestions suggestions = {.wanted = wanted};

    if (strncmp(wanted, "cpu", 3) == 0 && !pmc_pmu_of_class(builder->catalogue, PMC_PMU_CORE))
        return pmc_builder_no_core(builder, error);
    pmc_pmus_foreach(node, builder->catalogue)
        pmc_suggestions_offer(&suggestions, node->name);
    pmc_error_set(error, PMC_NO_PMU,
                  "`pmcctl pmus` lists this host's PMUs; one that is missing may need its kernel "
                  "module, and virtual machines have few",
                  "%s needs a PMU called %s, which this host does not have", builder->name, wanted);
    pmc_suggestions_hint(&suggestions, error);
    return false;
}

/* Of several PMUs, those that lack the event are passed over, as perf does. */
static bool add_pmus(struct pmc_builder *builder, const char *wanted, const struct pmc_terms *terms,
                     struct pmc_error *error)
{
    const struct pmc_pmu *exact = NULL;

    pmc_pmus_foreach(node, builder->catalogue)
        if (strcmp(node->name, wanted) == 0)
            exact = &node->pmu;
    pmc_pmus_foreach(node, builder->catalogue) {
        if (exact ? &node->pmu != exact : !pmc_pmu_name_covers(wanted, node->name))
            continue;
        if (node->pmu.class == PMC_PMU_TRACEPOINT)
            return pmc_builder_forbid(builder, error);
        if (!pmc_sysfs_pmu_add(builder, &node->pmu, terms, error))
            return false;
    }
    return builder->event != NULL;
}

static bool is_pmu(const struct pmc_catalogue *catalogue, const char *wanted)
{
    pmc_pmus_foreach(node, catalogue)
        if (pmc_pmu_name_covers(wanted, node->name))
            return true;
    return false;
}

/* The first term is the alias. */
static bool add_alias_of(struct pmc_builder *builder, bool cores, const struct pmc_terms *terms,
                         struct pmc_error *error)
{
    pmc_pmus_foreach(node, builder->catalogue) {
        bool is_core = node->pmu.class == PMC_PMU_CORE;

        if (is_core != cores ||
            !pmc_sysfs_pmu_has_event(builder->catalogue, &node->pmu, terms->list[0].name))
            continue;
        if (!add_pmus(builder, node->name, terms, error))
            return false;
    }
    return true;
}

/* Arm's cluster PMUs share many names with its cores, which are what people mean. */
static bool add_alias(struct pmc_builder *builder, const struct pmc_terms *terms,
                      struct pmc_error *error)
{
    if (!add_alias_of(builder, true, terms, error))
        return false;
    if (!builder->event && !add_alias_of(builder, false, terms, error))
        return false;
    if (builder->event)
        return true;

    const struct pmc_vendor_entry *known =
        pmc_vendor_event_anywhere(builder->catalogue, terms->list[0].name);
    if (!known)
        return pmc_fail(error, PMC_NOT_FOUND, "", "no such alias");
    return *known->pmu ? no_such_pmu(builder, known->pmu, error)
                       : pmc_builder_no_core(builder, error);
}

bool pmc_alias_parse(struct pmc_builder *builder, struct pmc_error *error)
{
    return add_alias(builder, &(struct pmc_terms){1, {{builder->base, NULL}}, ""}, error);
}

/* EVENT/terms/, as in inst_retired.any_p/cmask=1/. */
static bool amend_alias(struct pmc_builder *builder, const char *alias, const char *list,
                        struct pmc_error *error)
{
    char text[sizeof builder->base];
    struct pmc_terms terms;

    snprintf(text, sizeof text, "%s,%s", alias, list);
    error->kind = PMC_NOT_FOUND;
    /* With no value among its terms it is more likely an absent PMU, as in msr/aperf/. */
    if (strchr(list, '=') && pmc_terms_split(text, &terms) && add_alias(builder, &terms, error))
        return true;
    return error->kind == PMC_NOT_FOUND && no_such_pmu(builder, alias, error);
}

void pmc_terms_drop_idle(struct pmc_builder *builder)
{
    char text[sizeof builder->base], *rest = memcpy(text, builder->base, sizeof text);
    const char *event = strsep(&rest, "/"), *list = strsep(&rest, "/");
    struct pmc_terms terms;

    if (rest && !*rest && *event && pmc_terms_split(list, &terms) &&
        !pmc_terms_first_effective(&terms) && !is_pmu(builder->catalogue, event))
        builder->base[strlen(event)] = '\0';
}

bool pmc_terms_parse(struct pmc_builder *builder, struct pmc_error *error)
{
    char text[sizeof builder->base], *rest = memcpy(text, builder->base, sizeof text);
    const char *pmu = strsep(&rest, "/"), *list = strsep(&rest, "/");
    struct pmc_terms terms;

    if (pmc_is_probe_source(pmu) || strcmp(pmu, "tracepoint") == 0)
        return pmc_builder_forbid(builder, error);
    if (!rest || strchr(rest, '/') || !isalnum(*pmu) || !pmc_terms_split(list, &terms))
        return pmc_fail(error, PMC_INVALID,
                        "write PMU/TERM=VALUE,.../ or PMU/EVENT/, as in cpu/event=0xc0,umask=0x1/",
                        "%s is not a PMU and 1 to %d terms between two slashes", builder->name,
                        PMC_MOST_TERMS);
    if (*rest)
        return pmc_builder_bad_modifier(builder, rest, error);
    if (!pmc_terms_check(builder, &terms, error))
        return false;
    return is_pmu(builder->catalogue, pmu) ? add_pmus(builder, pmu, &terms, error)
                                           : amend_alias(builder, pmu, list, error);
}
