/* The checks of a group with `cgroup`, and of one with `cgroups`. */
#pragma once

#include "run.h"

bool pmc_check_cgroup(struct pmc_check_run *run);
bool pmc_check_cgroups(struct pmc_check_run *run);
