/* The terms of "pmu/terms/", and what they mean on one of the PMUs in sysfs. */
#pragma once

#include "builder.h"

enum { PMC_MOST_TERMS = 32 };

struct pmc_terms {
    size_t count;
    struct pmc_term {
        const char *name, *value; /* the value is NULL for a bare word */
    } list[PMC_MOST_TERMS];
    char text[PMC_EVENT_NAME_SIZE];
};

/* False if a name or a value is empty, or if there are too many. */
bool pmc_terms_split(const char *text, struct pmc_terms *terms);
/* The first term that changes what is counted, or NULL. */
const struct pmc_term *pmc_terms_first_effective(const struct pmc_terms *terms);
/* Refuses what is wrong on any host. */
bool pmc_terms_check(const struct pmc_builder *builder, const struct pmc_terms *terms,
                     struct pmc_error *error);

/* Whether sysfs or the vendor's tables name such an event on this PMU. */
bool pmc_sysfs_pmu_has_event(struct pmc_catalogue *catalogue, const struct pmc_pmu *pmu,
                             const char *name);
/* Adds this PMU's encoding. If it lacks a term, fills the error but yields true, adding nothing. */
bool pmc_sysfs_pmu_add(struct pmc_builder *builder, const struct pmc_pmu *pmu,
                       const struct pmc_terms *terms, struct pmc_error *error);
void pmc_aliases_walk(const struct pmc_catalogue *catalogue, const struct pmc_pmu *pmu,
                      struct pmc_walk *walk);
