/* The user and the system time that each kind of target has used, for pmc_target_type. */
#pragma once

#include "collectors/group/core/group.h"

bool pmc_cgroup_cpu_times(const struct pmc_group *group, const struct pmc_target *target,
                          uint64_t used[2]);
bool pmc_process_cpu_times(const struct pmc_group *group, const struct pmc_target *target,
                           uint64_t used[2]);

bool pmc_read_cpu_stat(const char *mount, const char *cgroup, uint64_t used[2]);
uint64_t pmc_ticks_to_nanoseconds(uint64_t ticks);
