/* Which of a preset's variants suits this host. */
#pragma once

#include "planner.h"
#include "preset_table.h"

/* For a preset of events: the first that it can count, or NULL and the error of the first. */
const struct pmc_preset_variant *pmc_variant_choose(struct pmc_catalogue *catalogue,
                                                    const struct pmc_preset *preset,
                                                    struct pmc_error *error);
/* For a preset of metrics: plans those of the first; on a hybrid CPU, for each kind of core. */
bool pmc_variant_plan(struct pmc_planner *planner, const struct pmc_preset *preset,
                      struct pmc_error *error);
