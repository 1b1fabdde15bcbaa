#include "terms.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#include "pmus.h"
#include "sysfs_pmu.h"

/* uncore_imc, imc and uncore_imc_* all cover uncore_imc_0; cpu covers cpu_core and cpu_atom. */
static bool covers(const char *wanted, const char *name)
{
    size_t length = strlen(wanted);

    if (strncmp(name, "uncore_", 7) == 0 && covers(wanted, name + 7))
        return true;
    if (strncmp(name, wanted, length) != 0)
        return fnmatch(wanted, name, 0) == 0;

    const char *suffix = name + length;
    if (*suffix != '_') /* nest_mcs1 does not cover nest_mcs10 */
        return !*suffix || (!isdigit(suffix[-1]) && !suffix[strspn(suffix, "0123456789")]);
    return !suffix[1 + strspn(suffix + 1, "0123456789")] || strcmp(wanted, "cpu") == 0;
}

static bool no_such_pmu(struct pmc_builder *builder, const char *wanted, struct pmc_error *error)
{
    struct pmc_suggestions suggestions = {.wanted = wanted};

    if (covers(wanted, "cpu") && !pmc_pmu_of_class(builder->catalogue, PMC_PMU_CORE))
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
    bool covered = false;

    pmc_pmus_foreach(node, builder->catalogue)
        if (strcmp(node->name, wanted) == 0)
            exact = &node->pmu;
    pmc_pmus_foreach(node, builder->catalogue) {
        if (exact ? &node->pmu != exact : !covers(wanted, node->name))
            continue;
        if (node->pmu.class == PMC_PMU_TRACEPOINT)
            return pmc_builder_forbid(builder, error);
        covered = true;
        if (!pmc_sysfs_pmu_add(builder, &node->pmu, terms, error))
            return false;
    }
    return covered ? builder->event != NULL : no_such_pmu(builder, wanted, error);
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
    return pmc_terms_check(builder, &terms, error) && add_pmus(builder, pmu, &terms, error);
}

bool pmc_alias_parse(struct pmc_builder *builder, struct pmc_error *error)
{
    const struct pmc_terms terms = {1, {{builder->base, NULL}}, ""};

    /* Arm's cluster PMUs share many names with its cores, which are what people mean. */
    for (int core = 1; core >= 0 && !builder->event; core--)
        pmc_pmus_foreach(node, builder->catalogue)
            if ((node->pmu.class == PMC_PMU_CORE) == core &&
                pmc_sysfs_pmu_has_alias(builder->catalogue, &node->pmu, builder->base) &&
                !add_pmus(builder, node->name, &terms, error))
                return false;
    return builder->event || pmc_fail(error, PMC_NOT_FOUND, "", "no such alias");
}
