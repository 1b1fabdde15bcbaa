/* This host's cgroups, in the hierarchy that has the perf_event controller. */
#pragma once

#include <limits.h>
#include <stdio.h>

#include "pmc/error.h"

/* Where it is mounted. Of several mounts, it takes the one that shows most of the hierarchy. */
bool pmc_cgroups_find_mount(char mount[PATH_MAX], struct pmc_error *error);
/* The same among the lines of a mountinfo file. False if none will do. */
bool pmc_cgroups_choose_mount(FILE *mountinfo, char mount[PATH_MAX]);
/* A new list of every cgroup's path from that mount, with "/" first. */
json_t *pmc_cgroups_list(const char *mount);
