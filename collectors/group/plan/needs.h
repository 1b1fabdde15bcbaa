/* What a group with its sets would take, without opening a counter. */
#pragma once

#include "collectors/group/core/group.h"

/* Checks the filters, the CPUs and the target, and fills the object's `needs`. */
bool pmc_group_plan_needs(struct pmc_group *group, struct pmc_error *error);
