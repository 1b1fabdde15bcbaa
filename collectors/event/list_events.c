/* The answer to /events. Anyone may ask, so only one page is ever built. */
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "encode.h"
#include "generic.h"
#include "libpfm_tables.h"
#include "name.h"
#include "pmc/text.h"
#include "pmus.h"
#include "tools.h"
#include "vendor_tables.h"

enum { USUAL_PAGE = 100, LARGEST_PAGE = 500, LONGEST_MATCH = 128 };

struct event_page {
    struct pmc_walk walk;
    struct pmc_catalogue *catalogue;
    struct pmc_event_query query;
    size_t total;
    json_t *events;
    json_t *levels; /* modifiers that its events share */
    bool search_masks;
    bool failed; /* for want of memory */
};

bool pmc_query_check(const char *match, struct pmc_error *error)
{
    if (!match || strlen(match) <= LONGEST_MATCH)
        return true;
    pmc_error_set(error, PMC_INVALID, "search for a part of the name",
                  "the pattern is longer than %d characters", LONGEST_MATCH);
    return pmc_fail_within(error, "match");
}

bool pmc_query_matches(const char *match, const char *name)
{
    const char *colons = strstr(name, "::");

    if (!strpbrk(match, "*?["))
        return strcasestr(name, match);
    return fnmatch(match, name, FNM_CASEFOLD) == 0 ||
           (colons && fnmatch(match, colons + 2, FNM_CASEFOLD) == 0);
}

static bool encodes(const char *name)
{
    struct perf_event_attr attr;

    return pmc_libpfm_encode(name, &attr) == PFM_SUCCESS;
}

/* Writes the name with its first unit mask that matches and encodes. */
static bool add_mask(const char *bare, const struct pmc_libpfm_event *event, const char *match,
                     char *name)
{
    for (int i = 0; i < event->info.nattrs; i++) {
        snprintf(name, PMC_EVENT_NAME_SIZE, "%s:%s", bare, event->attributes[i].name);
        if (event->attributes[i].type == PFM_ATTR_UMASK && pmc_query_matches(match, name) &&
            encodes(name))
            return true;
    }
    return false;
}

static json_t *described(const char *name, const char *description)
{
    return json_pack("{ss so}", "name", name, "description", pmc_json_text(description ?: ""));
}

static void add_attributes(const struct pmc_libpfm_event *event, json_t *masks, json_t *modifiers)
{
    for (int i = 0; i < event->info.nattrs; i++) {
        const pfm_event_attr_info_t *attribute = &event->attributes[i];
        bool is_mask = attribute->type == PFM_ATTR_UMASK;

        if (attribute->ctrl != PFM_ATTR_CTRL_PMU)
            continue;

        json_t *object = described(attribute->name, attribute->desc);
        if (is_mask)
            json_object_set_new(object, "default", json_boolean(attribute->is_dfl));
        json_array_append_new(is_mask ? masks : modifiers, object);
    }
}

static json_t *describe_levels(void)
{
    return json_pack("[ooooo]", described("u", "count user space"),
                     described("k", "count the kernel"), described("h", "count the hypervisor"),
                     described("G", "count guests"), described("H", "count the host"));
}

/* A new array of the levels that the event's PMU tells apart. */
static json_t *level_modifiers(const struct event_page *page, const struct pmc_builder *builder)
{
    static const size_t counts[] = {
        [PMC_PMU_CORE] = 5, [PMC_PMU_SOFTWARE] = 2, [PMC_PMU_TRACEPOINT] = 2, [PMC_PMU_OTHER] = 0};
    bool foreign_core = builder->foreign_pmu && builder->foreign.type != PMC_TYPE_UNKNOWN;
    enum pmc_pmu_class class = foreign_core ? PMC_PMU_CORE : PMC_PMU_OTHER;
    json_t *modifiers = json_array();

    if (builder->event)
        class = builder->event->encodings[0].pmu->class;
    for (size_t i = 0; i < counts[class]; i++)
        json_array_append(modifiers, json_array_get(page->levels, i));
    return modifiers;
}

static json_t *tool_json(const struct event_page *page, const struct pmc_event_entry *entry)
{
    struct pmc_error ignored;

    return json_pack("{ss ss ss s[] s[] sb ss sb}", "name", entry->name, "pmu", entry->pmu,
                     "description", entry->description, "unit_masks", "modifiers", "armable", true,
                     "unit", "ns", "available",
                     pmc_event_probe(page->catalogue, entry->name, &ignored));
}

static json_t *event_json(const struct event_page *page, const struct pmc_event_entry *entry,
                          const struct pmc_libpfm_event *event, const char *name)
{
    struct pmc_builder builder;
    struct pmc_error ignored;
    bool armable = pmc_name_parse(&builder, page->catalogue, name, PMC_LEVEL_ALL, &ignored);
    json_t *masks = json_array(), *modifiers = level_modifiers(page, &builder);
    json_t *encodings = pmc_builder_json(&builder);

    add_attributes(event, masks, modifiers);

    json_t *object = json_pack(
        "{so so so so so sO* sb}", "name", pmc_json_text(name), "pmu", pmc_json_text(entry->pmu),
        "description", pmc_json_text(entry->description ?: ""), "unit_masks", masks, "modifiers",
        modifiers, "encoding", json_array_get(encodings, 0), "armable", armable);
    pmc_event_describe(object, builder.event);
    if (armable && builder.event->encodings[0].pmu->per_package)
        builder.event->count = 1; /* to ask for one of its many PMUs will do */
    json_object_set_new(
        object, "available",
        json_boolean(armable && pmc_event_opens(page->catalogue, name, builder.event, &ignored)));
    json_decref(encodings);
    free(builder.event);
    return object;
}

/* Reading an event's attributes is slow, so it waits until they are needed. */
static void load(struct event_page *page, const struct pmc_event_entry *entry,
                 struct pmc_libpfm_event *event)
{
    if (entry->libpfm && !event->attributes && !pmc_libpfm_load(entry->libpfm->idx, event))
        page->failed = true;
}

static void list_entry(struct pmc_walk *walk, const struct pmc_event_entry *entry)
{
    struct event_page *page = (struct event_page *)walk;
    const char *match = page->query.match ?: "", *name = entry->name;
    struct pmc_libpfm_event event = {0};
    char with_mask[PMC_EVENT_NAME_SIZE];

    if (!pmc_query_matches(match, name)) {
        if (page->search_masks)
            load(page, entry, &event);
        name = add_mask(name, &event, match, with_mask) ? with_mask : NULL;
    }
    if (name && page->total++ >= page->query.offset &&
        json_array_size(page->events) < page->query.limit) {
        load(page, entry, &event);
        /* A listed name is ready to arm, also where the event has no default mask. */
        if (entry->libpfm && !encodes(name) && add_mask(entry->name, &event, "", with_mask))
            name = with_mask;

        json_t *row =
            pmc_event_tool(name) ? tool_json(page, entry) : event_json(page, entry, &event, name);
        page->failed |= json_array_append_new(page->events, row) != 0;
    }
    free(event.attributes);
}

static bool is_wanted(const char *name, const struct event_page *page,
                      struct pmc_suggestions *suggestions, bool *found)
{
    bool wanted = !page->query.pmu || strcasecmp(page->query.pmu, name) == 0;

    if (!wanted)
        pmc_suggestions_offer(suggestions, name);
    *found |= wanted;
    return wanted;
}

/* Unless one PMU is asked for, absent CPUs and an unreadable tracefs are passed over. */
static bool fill(struct event_page *page, struct pmc_error *error)
{
    const char *only = page->query.pmu;
    struct pmc_suggestions suggestions = {.wanted = only};
    bool found = false;

    if (is_wanted(PMC_HARDWARE, page, &suggestions, &found))
        pmc_generic_walk(true, &page->walk);
    pmc_pmus_foreach(node, page->catalogue)
        if (is_wanted(node->name, page, &suggestions, &found) &&
            !pmc_pmu_walk(page->catalogue, &node->pmu, &page->walk, error) && only)
            return false;
    if (is_wanted(PMC_TOOL_PMU, page, &suggestions, &found))
        pmc_tools_walk(&page->walk);
    if (is_wanted(PMC_VENDOR, page, &suggestions, &found)) {
        if (only && !pmc_vendor_tables(page->catalogue, error))
            return false;
        pmc_vendor_walk(page->catalogue, &page->walk);
    }
    if (only && found)
        return true;
    for (pfm_pmu_info_t table = {0}; pmc_libpfm_next_table(&table);) {
        /* A server has a hundred uncore tables, with too many masks to search them all at once. */
        page->search_masks = only || table.type == PFM_PMU_TYPE_CORE;
        if ((only || table.is_present) && is_wanted(table.name, page, &suggestions, &found))
            pmc_libpfm_walk(&table, &page->walk);
    }
    if (found)
        return true;
    pmc_error_set(error, PMC_NOT_FOUND, "`pmcctl pmus` and GET /api/v1/pmus list them",
                  "no PMU is called %.64s", only);
    pmc_suggestions_hint(&suggestions, error);
    return pmc_fail_within(error, "pmu");
}

json_t *pmc_catalogue_events(struct pmc_catalogue *catalogue, const struct pmc_event_query *query,
                             struct pmc_error *error)
{
    struct event_page page = {
        {list_entry}, catalogue, *query, .events = json_array(), describe_levels()};
    json_t *body = NULL;

    page.query.limit = PMC_MIN(query->limit ?: USUAL_PAGE, LARGEST_PAGE);
    if (pmc_query_check(query->match, error) && pmc_pmus_refresh(catalogue, error) &&
        fill(&page, error)) {
        if (!page.failed)
            body = json_pack("{sO so so so}", "events", page.events, "total",
                             pmc_json_count(page.total), "offset", pmc_json_count(query->offset),
                             "limit", pmc_json_count(page.query.limit));
        if (!body)
            pmc_fail_memory(error);
    }
    json_decref(page.events);
    json_decref(page.levels);
    return body;
}
