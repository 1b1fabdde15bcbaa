/* What a group can count: one file for each kind of target. */
#pragma once

#include "collectors/group/core/group.h"

extern const struct pmc_target_type pmc_host_target, pmc_cgroup_target, pmc_process_target;
