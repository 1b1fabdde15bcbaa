/* What a group can count: one file for each kind of target. */
#pragma once

#include "collectors/group/core/group.h"

extern const struct pmc_target_type pmc_host_target, pmc_cgroup_target, pmc_cgroups_target,
    pmc_process_target;

/* Whether an open group with `cgroups` counts through BPF. */
bool pmc_cgroups_use_bpf(const struct pmc_group *group, struct pmc_error *why_not);
