/* The answers to /pmus, /events and /encode. Anyone may ask, so only one page is ever built. */
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "collectors/event/draft.h"
#include "collectors/event/libpfm.h"
#include "pmc/text.h"

enum { USUAL_PAGE = 100, LARGEST_PAGE = 500, LONGEST_MATCH = 128 };

struct tally {
    struct pmc_walk walk;
    size_t count;
};

struct page {
    struct pmc_walk walk;
    struct pmc_catalogue *catalogue;
    struct pmc_event_query query;
    size_t total;
    json_t *events;
    bool failed; /* for want of memory */
};

/* Hexadecimal text, since JSON numbers lose bits. */
static json_t *config_json(uint64_t config)
{
    return json_sprintf("0x%llx", (unsigned long long)config);
}

static json_t *attr_json(const char *pmu, const struct perf_event_attr *attr)
{
    const struct {
        const char *name;
        bool excluded;
    } levels[] = {{"user", attr->exclude_user},
                  {"kernel", attr->exclude_kernel},
                  {"hypervisor", attr->exclude_hv},
                  {"guest", attr->exclude_guest},
                  {"host", attr->exclude_host}};
    json_t *exclude = json_array();

    for (size_t i = 0; i < PMC_COUNT(levels); i++)
        if (levels[i].excluded)
            json_array_append_new(exclude, json_string(levels[i].name));
    return json_pack("{so so* so so* so* so}", "pmu", pmc_json_text(pmu), "type",
                     attr->type == PMC_TYPE_UNKNOWN ? NULL : json_integer(attr->type), "config",
                     config_json(attr->config), "config1",
                     attr->config1 ? config_json(attr->config1) : NULL, "config2",
                     attr->config2 ? config_json(attr->config2) : NULL, "exclude", exclude);
}

json_t *pmc_encoding_json(const struct pmc_encoding *encoding)
{
    return attr_json(encoding->pmu->name, &encoding->attr);
}

static json_t *encodings_json(const struct pmc_draft *draft)
{
    json_t *encodings = json_array();

    for (size_t i = 0; draft->event && i < draft->event->count; i++)
        json_array_append_new(encodings, pmc_encoding_json(&draft->event->encodings[i]));
    if (draft->foreign_pmu)
        json_array_append_new(encodings, attr_json(draft->foreign_pmu, &draft->foreign));
    return encodings;
}

static void add_scale(json_t *object, const struct pmc_event *event)
{
    if (event && event->scale != 1)
        json_object_set_new(object, "scale", json_real(event->scale));
    if (event && event->unit[0])
        json_object_set_new(object, "unit", pmc_json_text(event->unit));
}

json_t *pmc_catalogue_encode(struct pmc_catalogue *catalogue, const char *name,
                             struct pmc_error *error)
{
    struct pmc_draft draft;

    if (!pmc_pmus_refresh(catalogue, error))
        return NULL;

    bool armable = pmc_draft_parse(&draft, catalogue, name, PMC_LEVEL_ALL, error);
    if (!armable && !draft.foreign_pmu)
        return NULL;

    json_t *body = json_pack("{ss so sb}", "event", name, "encodings", encodings_json(&draft),
                             "armable", armable);
    add_scale(body, draft.event);
    if (!armable)
        json_object_update_new(body, pmc_error_json(error));
    free(draft.event);
    if (!body)
        pmc_fail_memory(error);
    return body;
}

static bool walk_pmu(const struct pmc_catalogue *catalogue, const struct pmc_pmu *pmu,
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

static void count_entry(struct pmc_walk *walk, const struct pmc_entry *entry PMC_UNUSED)
{
    ((struct tally *)walk)->count++;
}

static json_t *pmu_json(const char *name, const char *description, const char *type,
                        const char *source, bool detected, int general, int fixed, size_t events)
{
    bool counters_known = general > 0 || fixed > 0;

    return json_pack("{so ss ss ss sb so* so* sI}", "name", pmc_json_text(name), "description",
                     description, "type", type, "source", source, "detected", detected,
                     "general_counters", counters_known ? json_integer(general) : NULL,
                     "fixed_counters", counters_known ? json_integer(PMC_MAX(fixed, 0)) : NULL,
                     "events", (json_int_t)events);
}

static json_t *kernel_pmu_json(const struct pmc_catalogue *catalogue, const struct pmc_pmu *pmu)
{
    static const char *const descriptions[] = {[PMC_PMU_CORE] = "The counters of each core",
                                               [PMC_PMU_SOFTWARE] = "Events that the kernel counts",
                                               [PMC_PMU_TRACEPOINT] = "The kernel's tracepoints",
                                               [PMC_PMU_OTHER] = "Counters outside the core PMU"};
    struct tally tally = {{count_entry}, 0};
    struct pmc_error ignored;

    walk_pmu(catalogue, pmu, &tally.walk, &ignored);

    json_t *object =
        pmu_json(pmu->name, descriptions[pmu->class], pmc_pmu_kind(pmu), "kernel", true,
                 (int)pmu->general_counters, (int)pmu->fixed_counters, tally.count);
    json_object_set_new(object, "perf_type", json_integer(pmu->type));
    return object;
}

json_t *pmc_catalogue_pmus(struct pmc_catalogue *catalogue)
{
    struct tally generic = {{count_entry}, 0};
    json_t *pmus = json_array();
    struct pmc_error ignored;

    pmc_pmus_refresh(catalogue, &ignored);
    pmc_generic_walk(true, &generic.walk);
    json_array_append_new(pmus, pmu_json(PMC_HARDWARE, "Generic events, for any core PMU", "core",
                                         "kernel", pmc_pmu_of_class(catalogue, PMC_PMU_CORE), 0, 0,
                                         generic.count));
    pmc_pmus_foreach(node, catalogue)
        json_array_append_new(pmus, kernel_pmu_json(catalogue, &node->pmu));
    pmc_tables_foreach(table)
        json_array_append_new(pmus, pmu_json(table.name, table.desc,
                                             table.type == PFM_PMU_TYPE_CORE ? "core" : "uncore",
                                             "libpfm4", table.is_present, table.num_cntrs,
                                             table.num_fixed_cntrs, table.nevents));
    return json_pack("{so}", "pmus", pmus);
}

static bool matches(const char *match, const char *name)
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

/* Writes the entry's name with its first unit mask that encodes, among those that match. */
static bool add_mask(const struct pmc_entry *entry, const char *match, char *name)
{
    const struct pmc_libpfm_event *event = entry->libpfm;

    for (int i = 0; event && i < event->info.nattrs; i++) {
        snprintf(name, PMC_EVENT_NAME_SIZE, "%s:%s", entry->name, event->attributes[i].name);
        if (event->attributes[i].type == PFM_ATTR_UMASK && matches(match, name) && encodes(name))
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
    for (int i = 0; event && i < event->info.nattrs; i++) {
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

static json_t *level_modifiers(const struct pmc_draft *draft)
{
    static const char *const letters[][2] = {
        {"u", "user"}, {"k", "kernel"}, {"h", "hypervisor"}, {"G", "guests"}, {"H", "the host"}};
    static const size_t counts[] = {
        [PMC_PMU_CORE] = 5, [PMC_PMU_SOFTWARE] = 2, [PMC_PMU_TRACEPOINT] = 2, [PMC_PMU_OTHER] = 0};
    bool foreign_core = draft->foreign_pmu && draft->foreign.type != PMC_TYPE_UNKNOWN;
    enum pmc_pmu_class class = draft->event   ? draft->event->encodings[0].pmu->class
                               : foreign_core ? PMC_PMU_CORE
                                              : PMC_PMU_OTHER;
    json_t *modifiers = json_array();

    for (size_t i = 0; i < counts[class]; i++)
        json_array_append_new(modifiers, described(letters[i][0], letters[i][1]));
    return modifiers;
}

static json_t *event_json(struct pmc_catalogue *catalogue, const struct pmc_entry *entry,
                          const char *name)
{
    struct pmc_draft draft;
    struct pmc_error ignored;
    bool armable = pmc_draft_parse(&draft, catalogue, name, PMC_LEVEL_ALL, &ignored);
    json_t *masks = json_array(), *modifiers = level_modifiers(&draft);
    json_t *encodings = encodings_json(&draft);

    add_attributes(entry->libpfm, masks, modifiers);

    json_t *object = json_pack(
        "{so so so so so sO* sb}", "name", pmc_json_text(name), "pmu", pmc_json_text(entry->pmu),
        "description", pmc_json_text(entry->description ?: ""), "unit_masks", masks, "modifiers",
        modifiers, "encoding", json_array_get(encodings, 0), "armable", armable);
    add_scale(object, draft.event);
    json_decref(encodings);
    free(draft.event);
    return object;
}

static void list_entry(struct pmc_walk *walk, const struct pmc_entry *entry)
{
    struct page *page = (struct page *)walk;
    const char *match = page->query.match ?: "", *name = entry->name;
    char with_mask[PMC_EVENT_NAME_SIZE];

    if (!matches(match, name)) {
        if (!add_mask(entry, match, with_mask))
            return;
        name = with_mask;
    }
    if (page->total++ < page->query.offset || json_array_size(page->events) == page->query.limit)
        return;
    /* A listed name is ready to arm, also where the event has no default mask. */
    if (entry->libpfm && !encodes(name) && add_mask(entry, "", with_mask))
        name = with_mask;
    if (json_array_append_new(page->events, event_json(page->catalogue, entry, name)) != 0)
        page->failed = true;
}

static bool is_wanted(const char *name, const struct page *page, struct pmc_near *near, bool *found)
{
    bool wanted = !page->query.pmu || strcasecmp(page->query.pmu, name) == 0;

    if (!wanted)
        pmc_near_offer(near, name);
    *found |= wanted;
    return wanted;
}

/* Unless one PMU is asked for, absent CPUs and an unreadable tracefs are passed over. */
static bool fill(struct page *page, struct pmc_error *error)
{
    const char *only = page->query.pmu;
    struct pmc_near near = {.wanted = only};
    bool found = false;

    if (is_wanted(PMC_HARDWARE, page, &near, &found))
        pmc_generic_walk(true, &page->walk);
    pmc_pmus_foreach(node, page->catalogue)
        if (is_wanted(node->name, page, &near, &found) &&
            !walk_pmu(page->catalogue, &node->pmu, &page->walk, error) && only)
            return false;
    if (only && found)
        return true;
    pmc_tables_foreach(table)
        if ((only || table.is_present) && is_wanted(table.name, page, &near, &found))
            pmc_table_walk(&table, true, &page->walk);
    if (found)
        return true;
    pmc_error_set(error, PMC_NOT_FOUND, "`pmcctl pmus` and GET /api/v1/pmus list them",
                  "no PMU is called %.64s", only);
    pmc_near_hint(&near, error);
    return pmc_fail_within(error, "pmu");
}

json_t *pmc_catalogue_events(struct pmc_catalogue *catalogue, const struct pmc_event_query *query,
                             struct pmc_error *error)
{
    struct page page = {{list_entry}, catalogue, *query, .events = json_array()};
    json_t *body = NULL;

    page.query.limit = PMC_MIN(query->limit ?: USUAL_PAGE, LARGEST_PAGE);
    if (query->match && strlen(query->match) > LONGEST_MATCH) {
        pmc_error_set(error, PMC_INVALID, "search for a part of the name",
                      "the pattern is longer than %d characters", LONGEST_MATCH);
        pmc_error_within(error, "match");
    } else if (pmc_pmus_refresh(catalogue, error) && fill(&page, error)) {
        if (!page.failed)
            body = json_pack("{sO so so so}", "events", page.events, "total",
                             pmc_json_count(page.total), "offset", pmc_json_count(query->offset),
                             "limit", pmc_json_count(page.query.limit));
        if (!body)
            pmc_fail_memory(error);
    }
    json_decref(page.events);
    return body;
}
