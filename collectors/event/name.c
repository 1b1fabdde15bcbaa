/* Tells the spellings of an event apart, and suggests names for one that is none of them. */
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "builder.h"
#include "libpfm_tables.h"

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

static void suggest_tracepoints(struct pmc_draft *draft)
{
    struct suggester suggester = {{suggest}, &draft->suggestions, false};
    struct pmc_error ignored;

    pmc_tracepoints_walk(draft->catalogue, &suggester.walk, &ignored);
}

static void suggest_aliases(struct pmc_draft *draft)
{
    struct suggester suggester = {{suggest}, &draft->suggestions, false};

    pmc_pmus_foreach(node, draft->catalogue)
        pmc_aliases_walk(draft->catalogue, &node->pmu, &suggester.walk);
}

static bool unknown(struct pmc_draft *draft, struct pmc_error *error)
{
    char *colons = strstr(draft->base, "::"), *event = colons ? colons + 2 : draft->base;
    struct suggester suggester = {{suggest}, &draft->suggestions, colons != NULL};

    if (!colons)
        suggest_tracepoints(draft);
    if (draft->suggestions.count == 0) /* then look for the event alone, without its unit masks */
        event[strcspn(event, ":.")] = '\0';
    pmc_generic_walk(true, &suggester.walk);
    pmc_generic_walk(false, &suggester.walk);
    suggest_aliases(draft);
    pmc_tables_foreach(table)
        if (colons ? strncasecmp(draft->base, table.name, strlen(table.name)) == 0
                   : table.is_present || table.type == PFM_PMU_TYPE_CORE)
            pmc_table_walk(&table, &suggester.walk);
    return pmc_fail(error, PMC_INVALID, PMC_HINT_SEARCH, "unknown event %s", draft->name);
}

/* perf lists these without their PMU, and so users write them; only some hosts have them. */
static bool is_common_alias(const char *name)
{
    static const char *const aliases[] = {"slots",    "topdown-*", "mem-loads", "mem-stores",
                                          "energy-*", "tsc",       "[am]perf",  "cas_count_*"};

    for (size_t i = 0; i < PMC_COUNT(aliases); i++)
        if (fnmatch(aliases[i], name, 0) == 0)
            return true;
    return false;
}

/* "system:event" in lower case: a tracepoint, here or elsewhere, unless libpfm4 takes it whole. */
static bool parse_pair(struct pmc_draft *draft, struct pmc_error *error)
{
    struct pmc_error other;

    if (pmc_tracepoint_parse(draft, error))
        return true;
    if (!pmc_error_is_hosts(error))
        return false;
    if (pmc_libpfm_parse(draft, &other))
        return true;
    if (pmc_error_is_hosts(&other))
        *error = other;
    else
        suggest_tracepoints(draft);
    return false;
}

static bool parse_word(struct pmc_draft *draft, struct pmc_error *error)
{
    bool ok = pmc_alias_parse(draft, error);

    if (!ok && error->kind == PMC_NOT_FOUND)
        ok = pmc_libpfm_parse(draft, error);
    if (ok || error->kind != PMC_NOT_FOUND)
        return ok;
    if (!is_common_alias(draft->base))
        return unknown(draft, error);
    suggest_aliases(draft);
    return pmc_fail(error, PMC_UNSUPPORTED, PMC_HINT_SEARCH,
                    "none of this host's PMUs has an event called %s", draft->base);
}

static bool parse(struct pmc_draft *draft, struct pmc_error *error)
{
    const char *name = draft->base;
    char head[sizeof draft->base] = "";
    struct perf_event_attr attr;

    /* libpfm4's names for the generic events. */
    if (strncasecmp(name, "perf::", 6) == 0 || strncasecmp(name, "perf_raw::", 10) == 0)
        name = strstr(name, "::") + 2;
    memcpy(head, name, strcspn(name, ":"));

    if (pmc_is_probe_source(head))
        return pmc_draft_forbid(draft, error);
    if (strchr(name, '/'))
        return pmc_terms_parse(draft, error);
    if (strpbrk(name, ",{}*?"))
        return pmc_fail(error, PMC_INVALID,
                        "name each event in an item of its own; a list is counted together",
                        "%s stands for several events", draft->name);
    if (pmc_generic_find(name, &attr))
        return pmc_generic_parse(draft, &attr, error);
    if (pmc_generic_find(head, &attr) && !strstr(name, "::")) {
        /* Either a bad modifier, or libpfm4's event of the same name, as in l1d:replacement. */
        if (pmc_libpfm_parse(draft, error))
            return true;
        return !pmc_error_is_hosts(error) &&
               pmc_draft_bad_modifier(draft, name + strlen(head), error);
    }
    if (name != draft->base)
        return unknown(draft, error);
    return pmc_is_tracepoint_name(name) ? parse_pair(draft, error) : parse_word(draft, error);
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

bool pmc_draft_parse(struct pmc_draft *draft, struct pmc_catalogue *catalogue, const char *name,
                     unsigned levels, struct pmc_error *error)
{
    *draft =
        (struct pmc_draft){.catalogue = catalogue, .name = name, .suggestions.wanted = draft->base};
    if (!check_text(name, error))
        return false;
    pmc_draft_split(draft, levels);
    if (!(draft->levels & PMC_RINGS) || !(draft->levels & PMC_SIDES))
        return pmc_fail(error, PMC_INVALID, "leave at least one level on",
                        "the modifiers of %s leave nothing to count", name);
    if (parse(draft, error))
        return true;
    pmc_suggestions_hint(&draft->suggestions, error);
    free(draft->event);
    draft->event = NULL;
    return false;
}

struct pmc_event *pmc_event_resolve(struct pmc_catalogue *catalogue, const char *name,
                                    unsigned levels, struct pmc_error *error)
{
    struct pmc_draft draft;

    if (!pmc_pmus_refresh(catalogue, error) ||
        !pmc_draft_parse(&draft, catalogue, name, levels, error))
        return NULL;
    return draft.event;
}
