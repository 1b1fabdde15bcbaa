/* What a group shows of its totals. */
#pragma once

#include "collectors/group/core/group.h"

/* series.c */
void pmc_group_collect(const struct pmc_group *group, struct pmc_scrape *scrape);

/* reading.c */
void pmc_group_describe(const struct pmc_group *group, json_t *reading);
void pmc_group_explain(const struct pmc_group *group, json_t *report);

/* saved.c: as pmc_kind's `save` and `restore`. */
json_t *pmc_group_save(const struct pmc_group *group);
bool pmc_group_restore(struct pmc_group *group, json_t *saved);
