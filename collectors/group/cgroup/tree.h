/* Every cgroup of the hierarchy, kept up to date through BPF or else inotify. */
#pragma once

#include <limits.h>
#include <sys/queue.h>
#include <uthash.h>

#include "pmc/bpf.h"

struct pmc_cgroup_node {
    uint64_t id;  /* its inode number */
    uint64_t key; /* in the news: its id, or its inotify watch */
    struct pmc_cgroup_node *parent;
    void *data;      /* the owner's; NULL for a cgroup that it does not count */
    int64_t removed; /* when; 0 while it exists */

    bool seen; /* by the scan under way */
    LIST_HEAD(, pmc_cgroup_node) children;
    LIST_ENTRY(pmc_cgroup_node) sibling;
    STAILQ_ENTRY(pmc_cgroup_node) queue; /* to be scanned, or once removed to be forgotten */
    UT_hash_handle by_key, by_path;
    char path[]; /* canonical; only a number if it or a name in it is too long */
};

/* Its owner fills the first four and zeroes the rest. */
struct pmc_cgroup_tree {
    const struct pmc_host *host;
    /* A node has been added or removed. Parents are added first, and removed last. */
    void (*changed)(void *data, struct pmc_cgroup_node *node);
    /* There is news: call pmc_cgroup_tree_read. */
    void (*ready)(void *data);
    void *data;

    char mount[PATH_MAX];
    dev_t device;
    struct pmc_bpf_feed *feed;
    int inotify;
    struct pmc_watch watch;
    struct pmc_cgroup_node *root, *by_key, *by_path;
    STAILQ_HEAD(, pmc_cgroup_node) removed;
    struct pmc_error trouble; /* why some cgroups could not be seen; the owner clears it */
};

/* Asks for BPF, ahead of the start. A tree without it misses the cgroups that live only briefly. */
bool pmc_cgroup_tree_use_bpf(struct pmc_cgroup_tree *tree, struct pmc_error *error);
/* Adds the cgroups that exist. */
bool pmc_cgroup_tree_start(struct pmc_cgroup_tree *tree, struct pmc_error *error);
/* Frees the nodes without telling. Safe on a tree that never started. */
void pmc_cgroup_tree_end(struct pmc_cgroup_tree *tree);

/* Takes in all the news. False if some was lost, which a scan has made up for as far as it can. */
bool pmc_cgroup_tree_read(struct pmc_cgroup_tree *tree);
/* With BPF: the node of an id. One that was removed is still found until it is forgotten. */
struct pmc_cgroup_node *pmc_cgroup_tree_find(const struct pmc_cgroup_tree *tree, uint64_t id);
/* Frees the nodes that were removed by that time. False if there were none. */
bool pmc_cgroup_tree_forget(struct pmc_cgroup_tree *tree, int64_t time);
/* A new descriptor of a cgroup's directory, or -1 with errno. */
int pmc_cgroup_tree_open(const struct pmc_cgroup_tree *tree, const struct pmc_cgroup_node *node);
