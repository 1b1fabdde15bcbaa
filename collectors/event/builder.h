/* An event's name on its way to encodings. Each spelling has a file that adds them to the builder.
 */
#pragma once

#include "internal.h"
#include "pmc/suggest.h"

#define PMC_HINT_SEARCH "search for events with `pmcctl events PATTERN` or GET /api/v1/events"

/* Modifiers can say more than a mode: here the rings hold for the host and for guests alike. */
enum {
    PMC_RINGS = PMC_LEVEL_USER | PMC_LEVEL_KERNEL | PMC_LEVEL_HYPERVISOR,
    PMC_LEVEL_HOST = PMC_LEVEL_ALL + 1,
    PMC_SIDES = PMC_LEVEL_HOST | PMC_LEVEL_GUEST,
};

#define PMC_TYPE_UNKNOWN UINT32_MAX

struct pmc_builder {
    struct pmc_catalogue *catalogue;
    const char *name;               /* as it was spelled */
    char base[PMC_EVENT_NAME_SIZE]; /* the same, less its levels */
    unsigned levels;                /* of PMC_RINGS and PMC_SIDES */
    struct pmc_suggestions suggestions;
    struct pmc_event *event;

    /* What another host would open. It is kept out of `event`, so that it cannot be armed. */
    const char *foreign_pmu;
    struct perf_event_attr foreign;
};

/* Fills a builder. On success its event is the caller's to free; on failure there is none. */
bool pmc_name_parse(struct pmc_builder *builder, struct pmc_catalogue *catalogue, const char *name,
                    unsigned levels, struct pmc_error *error);

/* Sets `base` and `levels`, from the name's modifiers or else from `mode`. */
void pmc_builder_split(struct pmc_builder *builder, unsigned mode);
/* Refuses the text that follows a complete event. */
bool pmc_builder_bad_modifier(const struct pmc_builder *builder, const char *text,
                              struct pmc_error *error);
/* Adds an encoding from the type and configs of `attr`. */
bool pmc_builder_add(struct pmc_builder *builder, const struct pmc_pmu *pmu,
                     const struct perf_event_attr *attr, struct pmc_error *error);
void pmc_builder_set_foreign(struct pmc_builder *builder, const char *pmu,
                             const struct perf_event_attr *attr);
/* A new array of its encodings, a foreign one included. */
json_t *pmc_builder_json(const struct pmc_builder *builder);
/* Sets "scale" and "unit" where they apply. The event may be NULL. */
void pmc_event_describe(json_t *object, const struct pmc_event *event);
/* The refusals that several spellings share. They yield false. */
bool pmc_builder_no_core(const struct pmc_builder *builder, struct pmc_error *error);
bool pmc_builder_forbid(const struct pmc_builder *builder, struct pmc_error *error);

/* Sets the type and config of a generic or raw name, such as "cycles" or "r00c0". */
bool pmc_generic_find(const char *name, struct perf_event_attr *attr);
/* Points a generic or raw encoding at one core PMU. */
struct perf_event_attr pmc_generic_on(const struct pmc_pmu *core, struct perf_event_attr attr);
bool pmc_generic_parse(struct pmc_builder *builder, const struct perf_event_attr *attr,
                       struct pmc_error *error);

/* "pmu/terms/". */
bool pmc_terms_parse(struct pmc_builder *builder, struct pmc_error *error);
/* An alias without its PMU, as in "tsc", on every PMU that has it. PMC_NOT_FOUND if none has. */
bool pmc_alias_parse(struct pmc_builder *builder, struct pmc_error *error);

/* Whether a name has the shape "system:event". */
bool pmc_is_tracepoint_name(const char *name);
bool pmc_tracepoint_parse(struct pmc_builder *builder, struct pmc_error *error);

/* "[table::]EVENT[:MASK...]". PMC_NOT_FOUND if no table has the event. */
bool pmc_libpfm_parse(struct pmc_builder *builder, struct pmc_error *error);
