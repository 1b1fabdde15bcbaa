#include "libpfm.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "generic.h"
#include "libpfm_tables.h"
#include "pmus.h"

/* libpfm4 writes past its 64 slots unchecked, and adds default masks of its own to ours. */
enum { MOST_ATTRIBUTES = 40 };

#define HINT_MASKS "`pmcctl events PATTERN` and GET /api/v1/events list unit masks and modifiers"

struct libpfm_name {
    char table[PMC_EVENT_NAME_SIZE]; /* empty for any */
    const char *event;               /* to the end of the name */
    const char *attributes;          /* from the separator after the event */
};

static const pfm_event_attr_info_t *find_attribute(const struct pmc_libpfm_event *event,
                                                   const char *word)
{
    size_t length = strcspn(word, ":.=");

    for (int i = 0; i < event->info.nattrs; i++) {
        const pfm_event_attr_info_t *attribute = &event->attributes[i];

        if (strncasecmp(attribute->name, word, length) == 0 && !attribute->name[length] &&
            attribute->ctrl == PFM_ATTR_CTRL_PMU)
            return attribute;
    }
    return NULL;
}

static const char *next_word(const char *word)
{
    word += strcspn(word, ":.");
    return *word ? word + 1 : NULL;
}

/* How many slots a list takes, given that one mask may stand for many. */
static size_t weigh(const struct pmc_libpfm_event *event, const char *list)
{
    size_t weight = 0;

    for (const char *word = list; word; word = next_word(word)) {
        const pfm_event_attr_info_t *attribute = find_attribute(event, word);

        weight += attribute && attribute->equiv ? weigh(event, attribute->equiv) : 1;
    }
    return weight;
}

/* Offers the name with each unit mask in place of what stands from `from` to `to`. */
static void offer_masks(struct pmc_builder *builder, const struct pmc_libpfm_event *event,
                        const char *from, const char *to)
{
    char name[PMC_SUGGESTION_SIZE];

    for (int i = 0; i < event->info.nattrs; i++)
        if (event->attributes[i].type == PFM_ATTR_UMASK &&
            snprintf(name, sizeof name, "%.*s:%s%s", (int)(from - builder->base), builder->base,
                     event->attributes[i].name, to) < (int)sizeof name)
            pmc_suggestions_offer(&builder->suggestions, name);
}

static bool check_attributes(struct pmc_builder *builder, const struct pmc_libpfm_event *event,
                             const char *attributes, struct pmc_error *error)
{
    for (const char *word = attributes; (word = next_word(word));) {
        int length = (int)strcspn(word, ":.");

        if (strncasecmp(word, "0x", 2) == 0 || find_attribute(event, word))
            continue;
        offer_masks(builder, event, word - 1, word + length);
        return pmc_fail(error, PMC_INVALID, HINT_MASKS,
                        "%s has no unit mask or modifier called \"%.*s\"", event->info.name, length,
                        word);
    }
    if (weigh(event, attributes) > MOST_ATTRIBUTES)
        return pmc_fail(error, PMC_INVALID, "name fewer", "%s comes to more than %d unit masks",
                        builder->name, MOST_ATTRIBUTES);
    return true;
}

static bool bad_attributes(const struct pmc_builder *builder, const struct pmc_libpfm_event *event,
                           pfm_err_t status, struct pmc_error *error)
{
    pmc_error_set(error, PMC_INVALID, HINT_MASKS, "libpfm4 cannot encode %s: %s", builder->name,
                  pfm_strerror(status));
    if (status == PFM_ERR_UMASK && event->attributes[0].type == PFM_ATTR_UMASK)
        pmc_error_hint(error, "add a unit mask, as in %s:%s; " HINT_MASKS, event->info.name,
                       event->attributes[0].name);
    return false;
}

/* Leaves the error alone if the table lacks the event, or if another has complained already. */
static bool encode(struct pmc_builder *builder, const struct libpfm_name *spelling,
                   const pfm_pmu_info_t *table, struct perf_event_attr *attr,
                   struct pmc_error *error)
{
    struct pmc_error unheard, *complaint = error->kind == PMC_NOT_FOUND ? error : &unheard;
    char name[2 * PMC_EVENT_NAME_SIZE];
    struct pmc_libpfm_event event;

    if (spelling->table[0] && strcasecmp(spelling->table, table->name) != 0)
        return false;
    snprintf(name, sizeof name, "%s::%.*s", table->name,
             (int)(spelling->attributes - spelling->event), spelling->event);
    int index = pfm_find_event(name);
    if (index < 0)
        return false;

    if (!pmc_libpfm_load(index, &event))
        return pmc_fail_memory(complaint);

    bool ok = check_attributes(builder, &event, spelling->attributes, complaint);
    if (ok) {
        snprintf(name, sizeof name, "%s::%s", table->name, spelling->event);
        pfm_err_t status = pmc_libpfm_encode(name, attr);
        ok = status == PFM_SUCCESS || bad_attributes(builder, &event, status, complaint);
    }
    free(event.attributes);
    return ok;
}

/* libpfm4 falls back on the raw type, even for RAPL, so the type alone proves nothing. */
static const struct pmc_pmu *kernel_pmu(const struct pmc_catalogue *catalogue,
                                        const pfm_pmu_info_t *table, uint32_t type)
{
    enum pmc_pmu_class class = table->type == PFM_PMU_TYPE_CORE ? PMC_PMU_CORE : PMC_PMU_OTHER;

    pmc_pmus_foreach(node, catalogue) {
        bool only_core = class == PMC_PMU_CORE && !node->pmu.hybrid;

        if (node->pmu.class == class &&
            (node->pmu.type == type || (only_core && type == PERF_TYPE_RAW)))
            return &node->pmu;
    }
    return NULL;
}

/* An event counts once on each PMU, and never adds a core's count to an uncore's. */
static bool may_join(const struct pmc_event *event, const struct pmc_pmu *pmu)
{
    for (size_t i = 0; event && i < event->count; i++)
        if (event->encodings[i].pmu == pmu || event->encodings[i].pmu->class != pmu->class)
            return false;
    return true;
}

/* Adds the event from one of the host's tables, if that has it and the kernel has its PMU. */
static bool try_table(struct pmc_builder *builder, const struct libpfm_name *spelling,
                      const pfm_pmu_info_t *table, struct pmc_error *error)
{
    struct perf_event_attr attr;

    if (!encode(builder, spelling, table, &attr, error))
        return true;

    const struct pmc_pmu *pmu = kernel_pmu(builder->catalogue, table, attr.type);
    if (!pmu || !may_join(builder->event, pmu))
        return true;
    /* Intel's architectural events have the same codes on every kind of core. */
    if (table->pmu == PFM_PMU_INTEL_X86_ARCH && !builder->event) {
        attr.type = PERF_TYPE_RAW;
        return pmc_generic_parse(builder, &attr, error);
    }
    attr.type = pmu->type;
    return pmc_builder_add(builder, pmu, &attr, error);
}

/* Unless it names its table, a name that left out one kind of core would do so unnoticed. */
static bool check_cores(const struct pmc_builder *builder, struct pmc_error *error)
{
    const struct pmc_pmu *first = builder->event->encodings[0].pmu;

    pmc_pmus_foreach(node, builder->catalogue)
        if (first->hybrid && node->pmu.hybrid && may_join(builder->event, &node->pmu))
            return pmc_fail(error, PMC_UNSUPPORTED,
                            "to count one kind of core, write TABLE::EVENT or PMU/EVENT/",
                            "libpfm4 knows %s for %s, but not for %s", builder->name, first->name,
                            node->name);
    return true;
}

/* The model's table goes before the architecture's. An uncore event covers every PMU with it. */
static bool try_host(struct pmc_builder *builder, const struct libpfm_name *spelling,
                     struct pmc_error *error)
{
    pfm_pmu_info_t model;

    if (pmc_libpfm_host_table(&model) && !try_table(builder, spelling, &model, error))
        return false;
    for (pfm_pmu_info_t table = {0}; pmc_libpfm_next_table(&table);)
        if (table.is_present && table.pmu != model.pmu &&
            !try_table(builder, spelling, &table, error))
            return false;
    return true;
}

static bool not_here(const struct pmc_builder *builder, const pfm_pmu_info_t *table,
                     struct pmc_error *error)
{
    if (table->type == PFM_PMU_TYPE_CORE && !pmc_pmu_of_class(builder->catalogue, PMC_PMU_CORE))
        return pmc_builder_no_core(builder, error);
    if (table->is_present)
        return pmc_fail(error, PMC_NO_PMU,
                        "load the PMU's kernel module; on a CPU with two kinds of core, spell the "
                        "event as PMU/EVENT/",
                        "%s is an event of %s (%s), which matches none of the kernel's PMUs",
                        builder->name, table->name, table->desc);
    return pmc_fail(error, PMC_UNSUPPORTED,
                    "choose one of this host's own events; " PMC_HINT_SEARCH,
                    "%s is an event of %s (%s), which libpfm4 does not find in this host",
                    builder->name, table->name, table->desc);
}

/* The PMUs of one kind, such as skx_unc_cha0 to skx_unc_cha27, repeat the events of the first. */
static bool repeats(const pfm_pmu_info_t *table, const char *previous)
{
    size_t stem = strlen(table->name);

    while (stem > 0 && isdigit((unsigned char)table->name[stem - 1]))
        stem--;
    return table->type == PFM_PMU_TYPE_UNCORE && strncmp(table->name, previous, stem) == 0 &&
           isdigit((unsigned char)previous[stem]);
}

/* Tells a foreign name from a misspelt one. Shows a detected table, or else the latest CPU's. */
static bool try_elsewhere(struct pmc_builder *builder, const struct libpfm_name *spelling,
                          struct pmc_error *error)
{
    const struct pmc_suggestions own_masks = builder->suggestions;
    pfm_pmu_info_t chosen = {0};
    const char *previous = "";
    struct perf_event_attr attr;

    for (pfm_pmu_info_t table = {0}; pmc_libpfm_next_table(&table);) {
        bool core = table.type == PFM_PMU_TYPE_CORE;
        bool adds_nothing =
            (chosen.name && !core) || (!spelling->table[0] && repeats(&table, previous));

        previous = table.name;
        if (chosen.is_present || (adds_nothing && !table.is_present) ||
            !encode(builder, spelling, &table, &attr, error))
            continue;
        chosen = table;
        attr.type = core ? attr.type : PMC_TYPE_UNKNOWN;
        pmc_builder_set_foreign(builder, table.name, &attr);
    }
    if (!chosen.name)
        return false;
    builder->suggestions = own_masks;
    return not_here(builder, &chosen, error);
}

/* It may be a table of another architecture, or of a later libpfm4. */
static bool check_table(const struct pmc_builder *builder, const char *name,
                        struct pmc_error *error)
{
    struct pmc_suggestions suggestions = {.wanted = name};

    for (pfm_pmu_info_t table = {0}; pmc_libpfm_next_table(&table);) {
        if (strcasecmp(table.name, name) == 0)
            return true;
        pmc_suggestions_offer(&suggestions, table.name);
    }
    pmc_error_set(error, PMC_UNSUPPORTED, "see the tables in `pmcctl pmus` or GET /api/v1/pmus",
                  "%s: this host's libpfm4 has no table called %s", builder->name, name);
    pmc_suggestions_hint(&suggestions, error);
    return false;
}

bool pmc_libpfm_parse(struct pmc_builder *builder, struct pmc_error *error)
{
    const char *colons = strstr(builder->base, "::");
    struct libpfm_name spelling = {.event = colons ? colons + 2 : builder->base};

    spelling.attributes = spelling.event + strcspn(spelling.event, ":.");
    memcpy(spelling.table, builder->base, colons ? colons - builder->base : 0);
    pmc_error_set(error, PMC_NOT_FOUND, "", "no such event");
    if (spelling.table[0] && !check_table(builder, spelling.table, error))
        return false;
    if (!try_host(builder, &spelling, error))
        return false;
    if (!builder->event)
        return try_elsewhere(builder, &spelling, error);
    return colons || check_cores(builder, error);
}
