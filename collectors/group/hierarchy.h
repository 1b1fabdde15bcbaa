/* The cgroup hierarchy that perf_event uses: finding a cgroup in it, and hearing it come and go. */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "pmc/host.h"

struct pmc_hierarchy {
    const struct pmc_host *host;
    int inotify; /* or -1 */
    struct pmc_watch watch;
    LIST_HEAD(, pmc_cgroup_watch) followed;
};

/* The way down to one cgroup. Its owner fills the first four and zeroes the rest. */
struct pmc_cgroup_watch {
    struct pmc_hierarchy *hierarchy;
    const char *path;            /* canonical */
    void (*changed)(void *data); /* a directory on the way came or went; may end this cgroup */
    void *data;

    int *watches; /* one for each ancestor that exists, from the root down */
    size_t watched;
    LIST_ENTRY(pmc_cgroup_watch) link;
};

void pmc_hierarchy_start(struct pmc_hierarchy *hierarchy, const struct pmc_host *host);
void pmc_hierarchy_end(struct pmc_hierarchy *hierarchy);

/* Where it is mounted; returns its version, or 0 with an error. */
int pmc_hierarchy_find(const struct pmc_host *host, char mount[PATH_MAX], struct pmc_error *error);
/* The cgroup of a process, as a new canonical path; NULL if it is gone or out of our sight. */
char *pmc_hierarchy_locate(const struct pmc_host *host, pid_t pid);

/*
 * A new descriptor of the cgroup, or -1, with PMC_OFFLINE if it does not exist. From now until the
 * cgroup is ended, any change to that answer is followed by a call to `changed`.
 */
int pmc_cgroup_watch_follow(struct pmc_cgroup_watch *cgroup, struct pmc_error *error);
void pmc_cgroup_watch_end(struct pmc_cgroup_watch *cgroup);
