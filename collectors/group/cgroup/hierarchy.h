/* The cgroup hierarchy that perf_event uses: where it is mounted, and where a process is in it. */
#pragma once

#include <fcntl.h>
#include <limits.h>
#include <sys/inotify.h>
#include <sys/types.h>

#include "pmc/host.h"

enum {
    PMC_CGROUP_OPEN_FLAGS = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC,
    PMC_CGROUP_CHANGES = IN_CREATE | IN_DELETE | IN_MOVE | IN_ONLYDIR | IN_DONT_FOLLOW,
    /* A cgroup's name can pass NAME_MAX, and inotify is stuck on an event that does not fit. */
    PMC_INOTIFY_BUFFER = 2 * PATH_MAX,
};

/* Where it is mounted; returns its version, or 0 with an error. */
int pmc_hierarchy_find(const struct pmc_host *host, char mount[PATH_MAX], struct pmc_error *error);
/* Whether the cgroup whose directory this is has been removed. Leaves errno alone. */
bool pmc_hierarchy_removed(int directory);
/* Whether anything has run in it, or may have. */
bool pmc_hierarchy_has_run(int directory);
/* The cgroup of a process, as a new canonical path; NULL if it is gone or out of our sight. */
char *pmc_hierarchy_locate(const struct pmc_host *host, pid_t pid);
