/* Hears one cgroup come and go, through inotify. */
#pragma once

#include "pmc/host.h"

struct pmc_cgroup_watcher {
    const struct pmc_host *host;
    int inotify; /* or -1 */
    struct pmc_watch watch;
    LIST_HEAD(, pmc_cgroup_watch) followed;
};

/* The way down to one cgroup. Its owner fills the first four and zeroes the rest. */
struct pmc_cgroup_watch {
    struct pmc_cgroup_watcher *watcher;
    const char *path;            /* canonical */
    void (*changed)(void *data); /* a directory on the way came or went; may end this watch */
    void *data;

    int *watches; /* one for each ancestor that exists, from the root down */
    size_t watched;
    LIST_ENTRY(pmc_cgroup_watch) link;
};

void pmc_cgroup_watcher_start(struct pmc_cgroup_watcher *watcher, const struct pmc_host *host);
void pmc_cgroup_watcher_end(struct pmc_cgroup_watcher *watcher);

/*
 * A new descriptor of the cgroup, or -1, with PMC_OFFLINE if it does not exist. From now until the
 * watch is ended, any change to that answer is followed by a call to `changed`.
 */
int pmc_cgroup_watch_follow(struct pmc_cgroup_watch *cgroup, struct pmc_error *error);
void pmc_cgroup_watch_end(struct pmc_cgroup_watch *cgroup);
