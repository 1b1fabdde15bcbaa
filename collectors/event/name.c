#include "name.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "generic.h"
#include "libpfm.h"
#include "libpfm_tables.h"
#include "pmus.h"
#include "sysfs_pmu.h"
#include "terms.h"
#include "tools.h"
#include "tracepoint.h"
#include "vendor_tables.h"

enum { MOST_SLIPS = 2 };

struct suggester {
    struct pmc_walk walk;
    struct pmc_suggestions *suggestions;
    bool with_table; /* whether the user wrote "table::" */
};

static void suggest(struct pmc_walk *walk, const struct pmc_event_entry *entry)
{
    const struct suggester *suggester = (struct suggester *)walk;

    pmc_suggestions_offer(suggester->suggestions, entry->libpfm && !suggester->with_table
                                                      ? entry->libpfm->name
                                                      : entry->name);
}

static void suggest_tracepoints(struct pmc_builder *builder)
{
    struct suggester suggester = {{suggest}, &builder->suggestions, false};
    struct pmc_error ignored;

    pmc_tracepoints_walk(builder->catalogue, &suggester.walk, &ignored);
}

static void suggest_aliases(struct pmc_builder *builder)
{
    struct suggester suggester = {{suggest}, &builder->suggestions, false};

    pmc_pmus_foreach(node, builder->catalogue)
        pmc_aliases_walk(builder->catalogue, &node->pmu, &suggester.walk);
}

static bool unknown(struct pmc_builder *builder, struct pmc_error *error)
{
    char *colons = strstr(builder->base, "::"), *event = colons ? colons + 2 : builder->base;
    struct suggester suggester = {{suggest}, &builder->suggestions, colons != NULL};

    if (!colons) {
        suggest_tracepoints(builder);
        pmc_vendor_walk(builder->catalogue, &suggester.walk);
    }
    if (builder->suggestions.count == 0) /* then look for the event alone, without its unit masks */
        event[strcspn(event, ":.")] = '\0';
    pmc_generic_walk(true, &suggester.walk);
    pmc_generic_walk(false, &suggester.walk);
    pmc_tools_walk(&suggester.walk);
    suggest_aliases(builder);
    for (pfm_pmu_info_t table = {0}; pmc_libpfm_next_table(&table);)
        if (colons ? strncasecmp(builder->base, table.name, strlen(table.name)) == 0
                   : table.is_present || table.type == PFM_PMU_TYPE_CORE)
            pmc_libpfm_walk(&table, &suggester.walk);
    return pmc_fail(error, PMC_INVALID, PMC_HINT_SEARCH, "unknown event %s", builder->name);
}

/* Events of some hosts that have no dot or underscore, or that pass for a misspelt generic one. */
static bool is_common_alias(const char *name)
{
    static const char *const aliases[] = {
        "slots",     "topdown-*", "mem-loads*", "mem-stores",  "energy-*",     "tsc",
        "[am]perf",  "irperf",    "smi",        "cas_count_*", "c*-residency", "cycles-t",
        "cycles-ct", "tx-*",      "el-*",       "clockticks",  "cpu_cycles",   "bus_cycles",
        "[es]dir-*", "stall",     "trcextout?"};

    for (size_t i = 0; i < PMC_COUNT(aliases); i++)
        if (fnmatch(aliases[i], name, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

/* "system:event" in lower case: a tracepoint, here or elsewhere, unless libpfm4 takes it whole. */
static bool parse_pair(struct pmc_builder *builder, struct pmc_error *error)
{
    struct pmc_error other;

    if (pmc_tracepoint_parse(builder, error))
        return true;
    if (!pmc_error_is_hosts(error))
        return false;
    if (pmc_libpfm_parse(builder, &other))
        return true;
    if (pmc_error_is_hosts(&other))
        *error = other;
    else
        suggest_tracepoints(builder);
    return false;
}

/* Vendors' names are words with dots or underscores, none of which is a slip from a generic one. */
static bool may_be_vendors(const char *name)
{
    struct pmc_suggestions generic = {.wanted = name};
    struct suggester suggester = {{suggest}, &generic, false};

    pmc_generic_walk(true, &suggester.walk);
    pmc_generic_walk(false, &suggester.walk);
    pmc_tools_walk(&suggester.walk);
    return strpbrk(name, "._") && !strpbrk(name, ":=") &&
           (generic.count == 0 || generic.names[0].distance > MOST_SLIPS);
}

/* As in sched_switch, which has lost its system. */
static bool is_half_a_tracepoint(const struct pmc_builder *builder)
{
    for (size_t i = 0; i < builder->suggestions.count; i++) {
        const char *text = builder->suggestions.names[i].text;

        if (pmc_is_tracepoint_name(text) && strcmp(strchr(text, ':') + 1, builder->base) == 0)
            return true;
    }
    return false;
}

/* Intel's names for its fixed counters work without the tables too. */
static bool find_fixed(const struct pmc_builder *builder, struct perf_event_attr *attr)
{
    static const char *const names[][2] = {{"INST_RETIRED.ANY", "instructions"},
                                           {"CPU_CLK_UNHALTED.THREAD", "cycles"},
                                           {"CPU_CLK_UNHALTED.REF_TSC", "ref-cycles"}};

    for (size_t i = 0; builder->catalogue->cpu.maker == PMC_INTEL && i < PMC_COUNT(names); i++)
        if (strcasecmp(builder->base, names[i][0]) == 0)
            return pmc_generic_find(names[i][1], attr);
    return false;
}

/* A name that is not this host's is wrong only if it can be no other host's either. */
static bool refuse_word(struct pmc_builder *builder, struct pmc_error *error)
{
    bool vendors = may_be_vendors(builder->base);
    struct pmc_error tables;

    if (error->kind == PMC_NOT_FOUND && is_common_alias(builder->base)) {
        suggest_aliases(builder);
        return pmc_fail(error, PMC_UNSUPPORTED, PMC_HINT_SEARCH,
                        "none of this host's PMUs has an event called %s", builder->base);
    }
    if (error->kind == PMC_NOT_FOUND)
        unknown(builder, error);
    if (!vendors || error->kind == PMC_NO_PMU || is_half_a_tracepoint(builder))
        return false;
    if (error->kind == PMC_INVALID)
        pmc_error_set(error, PMC_UNSUPPORTED, error->hint, "this host has no event called %s",
                      builder->name);
    if (!pmc_vendor_tables(builder->catalogue, &tables))
        pmc_error_set(error, error->kind, tables.hint, "%.250s; %.250s", error->detail,
                      tables.detail);
    return false;
}

static bool parse_word(struct pmc_builder *builder, struct pmc_error *error)
{
    struct perf_event_attr attr;

    if (pmc_alias_parse(builder, error))
        return true;
    if (error->kind != PMC_NOT_FOUND)
        return false;
    if (pmc_libpfm_parse(builder, error))
        return true;
    if (!builder->event && find_fixed(builder, &attr)) {
        builder->foreign_pmu = NULL;
        return pmc_generic_parse(builder, &attr, error);
    }
    return refuse_word(builder, error);
}

static bool parse(struct pmc_builder *builder, struct pmc_error *error)
{
    const char *name = builder->base;
    char head[sizeof builder->base] = "";
    struct perf_event_attr attr;

    /* libpfm4's names for the generic events. */
    if (strncasecmp(name, "perf::", 6) == 0 || strncasecmp(name, "perf_raw::", 10) == 0)
        name = strstr(name, "::") + 2;
    memcpy(head, name, strcspn(name, ":"));

    if (pmc_is_probe_source(head))
        return pmc_builder_forbid(builder, error);
    if (strchr(name, '/'))
        return pmc_terms_parse(builder, error);
    if (pmc_is_tracepoint_pattern(name) &&
        !pmc_tracepoints_match(builder->catalogue, name, NULL, error))
        return false;
    if (strpbrk(name, ",{}*?["))
        return pmc_fail(error, PMC_INVALID,
                        "name each event in an item of its own; a list is counted together",
                        "%s stands for several events", builder->name);
    if (pmc_event_tool(head))
        return pmc_fail(error, PMC_INVALID, "put it in a group, with no modifier",
                        "%s is a time that a group keeps, and not a counter", builder->name);
    if (pmc_generic_find(name, &attr))
        return pmc_generic_parse(builder, &attr, error);
    if (pmc_generic_find(head, &attr) && !strstr(name, "::")) {
        /* Either a bad modifier, or libpfm4's event of the same name, as in l1d:replacement. */
        if (pmc_libpfm_parse(builder, error))
            return true;
        return !pmc_error_is_hosts(error) &&
               pmc_builder_bad_modifier(builder, name + strlen(head), error);
    }
    if (name != builder->base)
        return unknown(builder, error);
    return pmc_is_tracepoint_name(name) ? parse_pair(builder, error) : parse_word(builder, error);
}

/* perf prints PMU/EVENT:u/ and cAdvisor writes PMU/EVENT. They become PMU/EVENT/:u and so on. */
static const char *with_usual_slashes(const char *name, char *out, size_t size)
{
    const char *slash = strchr(name, '/');

    if (!slash)
        return name;

    const char *end = slash + 1 + strcspn(slash + 1, "=,:/"), *last = strchrnul(end, '/');
    if ((*end && *end != ':') || (*last && last[1]) || end == slash + 1)
        return name;

    int length = snprintf(out, size, "%.*s/%.*s", (int)(end - name), name, (int)(last - end), end);
    return length < (int)size ? out : name;
}

static bool check_text(const char *name, struct pmc_error *error)
{
    size_t length = strnlen(name, PMC_EVENT_NAME_SIZE);

    if (length == 0 || length == PMC_EVENT_NAME_SIZE)
        return pmc_fail(error, PMC_INVALID, PMC_HINT_SEARCH,
                        "an event's name has 1 to %d characters", PMC_EVENT_NAME_SIZE - 1);
    for (size_t i = 0; i < length; i++)
        if ((unsigned char)name[i] <= ' ' || (unsigned char)name[i] > '~')
            return pmc_fail(error, PMC_INVALID, "type the name again, in ASCII and without spaces",
                            "an event's name cannot hold the %s after \"%.*s\"",
                            name[i] == ' ' ? "space" : "character", (int)i, name);
    return true;
}

bool pmc_name_parse(struct pmc_builder *builder, struct pmc_catalogue *catalogue, const char *name,
                    unsigned levels, struct pmc_error *error)
{
    char usual[PMC_EVENT_NAME_SIZE];

    *builder = (struct pmc_builder){
        .catalogue = catalogue, .name = name, .suggestions.wanted = builder->base};
    if (!check_text(name, error))
        return false;
    pmc_builder_split(builder, with_usual_slashes(name, usual, sizeof usual), levels);
    pmc_terms_drop_idle(builder);
    if (!(builder->levels & PMC_RINGS) || !(builder->levels & PMC_SIDES))
        return pmc_fail(error, PMC_INVALID, "leave at least one level on",
                        "the modifiers of %s leave nothing to count", name);
    if (parse(builder, error))
        return true;
    pmc_suggestions_hint(&builder->suggestions, error);
    free(builder->event);
    builder->event = NULL;
    return false;
}

struct pmc_event *pmc_event_resolve(struct pmc_catalogue *catalogue, const char *name,
                                    unsigned levels, struct pmc_error *error)
{
    struct pmc_builder builder;

    if (!pmc_pmus_refresh(catalogue, error) ||
        !pmc_name_parse(&builder, catalogue, name, levels, error))
        return NULL;
    return builder.event;
}

bool pmc_pmu_walk(const struct pmc_catalogue *catalogue, const struct pmc_pmu *pmu,
                  struct pmc_walk *walk, struct pmc_error *error)
{
    if (pmu->class == PMC_PMU_TRACEPOINT)
        return pmc_tracepoints_walk(catalogue, walk, error);
    if (pmu->class == PMC_PMU_SOFTWARE)
        pmc_generic_walk(false, walk);
    else
        pmc_aliases_walk(catalogue, pmu, walk);
    return true;
}
