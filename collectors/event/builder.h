/*
 * An event's name on its way to encodings. Each spelling has a file that adds them to the builder.
 */
#pragma once

#include "internal.h"
#include "pmc/suggest.h"

/* Modifiers can say more than a mode: here the rings hold for the host and for guests alike. */
enum {
    PMC_RINGS = PMC_LEVEL_USER | PMC_LEVEL_KERNEL | PMC_LEVEL_HYPERVISOR,
    PMC_LEVEL_HOST = PMC_LEVEL_ALL + 1,
    PMC_SIDES = PMC_LEVEL_HOST | PMC_LEVEL_GUEST,
};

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

/* Sets `base` and `levels`, from the name's modifiers or else from `mode`. */
void pmc_builder_split(struct pmc_builder *builder, const char *name, unsigned mode);
/* Refuses the text that follows a complete event. */
bool pmc_builder_bad_modifier(const struct pmc_builder *builder, const char *text,
                              struct pmc_error *error);
/* Adds an encoding from the type and configs of `attr`. */
bool pmc_builder_add(struct pmc_builder *builder, const struct pmc_pmu *pmu,
                     const struct perf_event_attr *attr, struct pmc_error *error);
void pmc_builder_set_foreign(struct pmc_builder *builder, const char *pmu,
                             const struct perf_event_attr *attr);
/* The refusals that several spellings share. They yield false. */
bool pmc_builder_no_core(const struct pmc_builder *builder, struct pmc_error *error);
bool pmc_builder_forbid(const struct pmc_builder *builder, struct pmc_error *error);
