/* What a group with `cgroups` carries over a restart, beside its totals. */
#pragma once

#include "matches.h"

/* As a pmc_target_type's `save`. */
void pmc_matches_save(const struct pmc_matches *matches, const struct pmc_target *target,
                      json_t *saved);
/* The target for saved totals: that of an existing cgroup, or a new one that is gone. Or NULL. */
struct pmc_target *pmc_matches_restore_target(struct pmc_matches *matches, json_t *saved);
/* After them all. */
void pmc_matches_restore(struct pmc_matches *matches, json_t *saved);
