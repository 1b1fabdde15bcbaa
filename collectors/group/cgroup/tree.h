/*
 * Every cgroup of the hierarchy, for all groups at once.
 *
 * A cgroup that a user other than root has made, or that lies inside a container, is a tenant's.
 * Each tenant has a share of the tree's memory and of BPF's rows, and all together have a quarter
 * of the rows. A cgroup that finds no room is not in the tree, and counts for those above it.
 */
#pragma once

#include <limits.h>
#include <sys/queue.h>
#include <uthash.h>

#include "container_ids.h"
#include "layout.h"
#include "pmc/attribution.h"
#include "shares.h"

enum { PMC_LONGEST_CGROUP = PATH_MAX / 2, PMC_DEEPEST_CGROUP = 48 };

struct pmc_cgroup_listener;
struct pmc_cgroup_node;

/* A part of BPF's rows, on its way to one who counts a cgroup at or above the row's own. */
struct pmc_cgroup_counts {
    enum {
        PMC_COUNTS_OWN,
        PMC_COUNTS_WAITED, /* for a neighbour outside the cgroup */
        PMC_COUNTS_CAUSED, /* a task outside the cgroup waited for it */
    } kind;
    const struct pmc_attributed_row *row;
    /* For the second, where the tree has them: the neighbour, and the first cgroup above both. */
    const struct pmc_cgroup_node *neighbour, *common;
};

/* Embedded in its owner, who fills the first two members. */
struct pmc_cgroup_subscription {
    const struct pmc_cgroup_listener *listener;
    void (*take)(struct pmc_cgroup_subscription *subscription,
                 const struct pmc_cgroup_counts *counts);
    struct pmc_cgroup_node *node; /* NULL once that is forgotten */
    bool counts;                  /* it is to `take` the rows */
    LIST_ENTRY(pmc_cgroup_subscription) link;
};

struct pmc_cgroup_node {
    /* Each drained row touches these four, so they lie together. */
    UT_hash_handle by_key;
    uint64_t key; /* in notifications: its id, or its watch */
    struct pmc_cgroup_node *parent;
    LIST_HEAD(, pmc_cgroup_subscription) subscriptions;

    uint64_t id;            /* its inode number */
    int64_t added, removed; /* the second is 0 while it exists */
    unsigned depth;

    uint64_t tenant;       /* as BPF numbers them; 0 for root */
    uint64_t tenant_below; /* of whatever is made below it, if it is or lies in a container */
    uid_t delegate;        /* the first user to whom root was seen to have handed it, or 0 */
    size_t trusted;        /* as for pmc_cgroup_layout_read */
    unsigned roles;
    bool has_row;
    bool row_since_birth;

    int watch;   /* inotify's, or -1 */
    bool seen;   /* by the scan of its parent that is under way */
    bool queued; /* to be scanned */
    LIST_HEAD(, pmc_cgroup_node) children;
    LIST_ENTRY(pmc_cgroup_node) sibling;
    TAILQ_ENTRY(pmc_cgroup_node) queue; /* to be scanned, or once removed to be forgotten */
    UT_hash_handle by_path;
    char path[]; /* canonical; empty for one that only stands in for a row until it is drained */
};

enum pmc_cgroup_change {
    PMC_CGROUP_CAME,      /* parents come first */
    PMC_CGROUP_WENT,      /* and go last */
    PMC_CGROUP_FORGOTTEN, /* its last counts have been taken, and the node is about to be freed */
};

/* Why cgroups have missed counts. Saved totals hold these numbers. */
enum pmc_loss_cause {
    PMC_LOSS_START,  /* it ran before it was counted */
    PMC_LOSS_ROOM,   /* it was left out for a while */
    PMC_LOSS_CHURN,  /* it came, and perhaps went, unseen */
    PMC_LOSS_CLOSED, /* its parent's directory cannot be read */
    PMC_LOSS_CAUSES,
};

/* Embedded in its owner. Each function may be NULL. */
struct pmc_cgroup_listener {
    void (*changed)(void *data, struct pmc_cgroup_node *node, enum pmc_cgroup_change change);
    /* Some of an owner's cgroups never got into the tree. If it was one, this is its path. */
    void (*missed)(void *data, uint64_t tenant, enum pmc_loss_cause cause, const char *path);
    /* After some of those calls. */
    void (*caught_up)(void *data);
    void (*rows_lost)(void *data);
    void (*unattributed)(void *data, const struct pmc_attributed_row *row);
    void *data;
    LIST_ENTRY(pmc_cgroup_listener) link;
};

TAILQ_HEAD(pmc_cgroup_queue, pmc_cgroup_node);

struct pmc_cgroup_tree {
    const struct pmc_host *host;
    char mount[PATH_MAX];
    dev_t device;
    struct pmc_bpf *bpf; /* NULL if inotify keeps it up to date */
    int inotify;
    LIST_HEAD(, pmc_cgroup_listener) listeners;

    struct pmc_cgroup_node *root, *by_key, *by_path;
    struct pmc_cgroup_queue unscanned, removed;
    struct pmc_tenant_shares shares;
    size_t rows;
    size_t namers; /* listeners who name neighbours, and so want rows for all that root makes */
    struct pmc_container_ids container_ids;

    size_t refused;  /* how often a tenant's cgroup was left out since the last scan began */
    bool wants_scan; /* it may be out of date */
    struct pmc_error trouble; /* why the last scan could not see some cgroups */
};

/* What is known of a cgroup that is to be added. */
struct pmc_cgroup_sighting {
    uint64_t id;
    const char *name;
    uid_t maker;
    uid_t owner; /* of its parent's directory */
    bool has_row;
};

/* The tree starts zeroed but for its first five members. This adds its root. */
bool pmc_cgroup_tree_init(struct pmc_cgroup_tree *tree, uint64_t root_id);
/* Frees the nodes without telling. No subscription may be left. */
void pmc_cgroup_tree_clear(struct pmc_cgroup_tree *tree);

/* The node for this cgroup, in place of any older one with its path; NULL if it is left out. */
struct pmc_cgroup_node *pmc_cgroup_tree_add(struct pmc_cgroup_tree *tree,
                                            struct pmc_cgroup_node *parent,
                                            struct pmc_cgroup_sighting sighting);
/* For a cgroup that is left out, and whose row is to count for an ancestor. */
void pmc_cgroup_tree_stand_in(struct pmc_cgroup_tree *tree, struct pmc_cgroup_node *above,
                              uint64_t id);
/* Removes it and all below it; safe on NULL. They are still found by key until forgotten. */
void pmc_cgroup_tree_remove(struct pmc_cgroup_tree *tree, struct pmc_cgroup_node *top);
/* Frees the nodes that were removed by that time. */
void pmc_cgroup_tree_forget(struct pmc_cgroup_tree *tree, int64_t time);

struct pmc_cgroup_node *pmc_cgroup_tree_find(const struct pmc_cgroup_tree *tree, uint64_t key);
struct pmc_cgroup_node *pmc_cgroup_tree_at(const struct pmc_cgroup_tree *tree, const char *path);
/* False if the path would be too long. */
bool pmc_cgroup_child_path(char path[PMC_LONGEST_CGROUP], const struct pmc_cgroup_node *parent,
                           const char *name);
/* The existing node after this one, parents first; or NULL. */
struct pmc_cgroup_node *pmc_cgroup_node_next(const struct pmc_cgroup_node *node);
/* A new descriptor of a cgroup's directory, or -1 with errno. */
int pmc_cgroup_tree_open(const struct pmc_cgroup_tree *tree, const struct pmc_cgroup_node *node);
/* Without BPF, gives it the inotify watch that it may lack. False, with errno, if it has none. */
bool pmc_cgroup_tree_watch(struct pmc_cgroup_tree *tree, struct pmc_cgroup_node *node);
/* Its layout, less a container's id that is another's. */
void pmc_cgroup_tree_identify(const struct pmc_cgroup_tree *tree,
                              const struct pmc_cgroup_node *node, struct pmc_cgroup_layout *layout);

void pmc_cgroup_subscribe(struct pmc_cgroup_subscription *subscription,
                          struct pmc_cgroup_node *node);
/* With BPF, gives its cgroup a row. Unless it had one, that takes effect at the next drain. */
bool pmc_cgroup_count(struct pmc_cgroup_tree *tree, struct pmc_cgroup_subscription *subscription,
                      struct pmc_error *error);
/* Safe on one that has ended. */
void pmc_cgroup_unsubscribe(struct pmc_cgroup_tree *tree,
                            struct pmc_cgroup_subscription *subscription);
/* A listener's subscription to a node, or NULL. */
struct pmc_cgroup_subscription *
pmc_cgroup_subscription_of(const struct pmc_cgroup_node *node,
                           const struct pmc_cgroup_listener *listener);
/* Counts a namer in or out. */
void pmc_cgroup_tree_name_neighbours(struct pmc_cgroup_tree *tree, bool wanted);

/* Each tells the listeners. */
void pmc_cgroup_tree_missed(const struct pmc_cgroup_tree *tree, uint64_t tenant,
                            enum pmc_loss_cause cause, const char *path);
void pmc_cgroup_tree_caught_up(const struct pmc_cgroup_tree *tree);
/* Notes, from errno, why a cgroup could not be looked into. */
void pmc_cgroup_tree_note_trouble(struct pmc_cgroup_tree *tree, const char *path);
