/*
 * The cgroups that a group's `cgroups` match. Each is counted into the listing of its path if there
 * is room, and is otherwise left out until there is.
 */
#pragma once

#include "listings.h"

struct pmc_matches {
    struct pmc_group *group;
    struct pmc_cgroup_tree *tree;
    struct pmc_patterns patterns;
    struct pmc_listings listings;
    LIST_HEAD(, pmc_match) all;
    LIST_HEAD(, pmc_owner) short_of_room;
    bool admitting;              /* until then, every match waits among those left out */
    bool restored;               /* the group counted before the daemon started */
    bool changed;                /* since the gaps were brought up to date */
    enum pmc_error_kind trouble; /* the tree's, at that time */
};

/* Finds those that the tree has. The group must be listening. */
void pmc_matches_start(struct pmc_matches *matches, struct pmc_group *group);
/* Ends their subscriptions, and leaves the listings. */
void pmc_matches_stop(struct pmc_matches *matches);

/* As a pmc_cgroup_listener's `changed` and `missed`. */
void pmc_matches_follow(struct pmc_matches *matches, struct pmc_cgroup_node *node,
                        enum pmc_cgroup_change change);
void pmc_matches_missed(struct pmc_matches *matches, uint64_t tenant, enum pmc_loss_cause cause,
                        const char *path);

/*
 * Admits those that are left out, if it can. None is admitted before the first call. So when the
 * daemon starts, its other objects and the cgroups with saved totals have their room first.
 */
void pmc_matches_admit(struct pmc_matches *matches);
void pmc_matches_set_gaps(struct pmc_matches *matches);

/* As a pmc_target_type's `save`. */
void pmc_matches_save(const struct pmc_matches *matches, const struct pmc_target *target,
                      json_t *saved);
/* The target for saved totals: that of an existing cgroup, or a new one that is gone. Or NULL. */
struct pmc_target *pmc_matches_restore_target(struct pmc_matches *matches, json_t *saved);
/* After them all. */
void pmc_matches_restore(struct pmc_matches *matches, json_t *saved);
