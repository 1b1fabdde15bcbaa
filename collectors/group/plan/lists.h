/* From a spec's events, sets, preset, metrics and formulas to lists of names. */
#pragma once

#include "collectors/group/core/group.h"

/* Fills the group's `lists`, its `events` with their names alone, and its `metrics`. */
bool pmc_group_plan_lists(struct pmc_group *group, struct pmc_error *error);
