/* Follows the CPUs as they go offline and come back. */
#pragma once

#include "group.h"

/* Gives each target a row for each CPU that it should count on, and a handle if it is attached. */
bool pmc_group_follow_cpus(struct pmc_group *group, struct pmc_error *error);
