/* The cgroup hierarchy that perf_event uses: where it is mounted, and where a process is in it. */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "pmc/host.h"

/* Where it is mounted; returns its version, or 0 with an error. */
int pmc_hierarchy_find(const struct pmc_host *host, char mount[PATH_MAX], struct pmc_error *error);
/* The cgroup of a process, as a new canonical path; NULL if it is gone or out of our sight. */
char *pmc_hierarchy_locate(const struct pmc_host *host, pid_t pid);
