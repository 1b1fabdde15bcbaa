/* From a spec's names to events, and from those to sets that each have one PMU. */
#pragma once

#include "collectors/group/core/group.h"

bool pmc_group_plan_sets(struct pmc_group *group, struct pmc_error *error);
/* A configured group notes why it must do without an event, and goes on. Any other fails. */
bool pmc_group_do_without(struct pmc_group *group, struct pmc_group_event *event,
                          struct pmc_error *error);
