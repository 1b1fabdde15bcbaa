/*
 * The cgroups that a group's `cgroups` match. Each is counted into the listing of its path if there
 * is room, and is otherwise left out until there is.
 */
#pragma once

#include "listings.h"

struct pmc_match {
    struct pmc_cgroup_subscription subscription;
    uint64_t patterns; /* a bit for each that it matches */
    struct pmc_owner *owner;
    struct pmc_listed *listed; /* NULL until its path has one */
    int directory;             /* without BPF, while it is counted; or -1 */
    bool left_out;
    bool was_refused; /* it has been left out for want of room, and not only until its turn */
    bool copies_id;   /* before a restart, the container's id in its path was another's */
    TAILQ_ENTRY(pmc_match) queue; /* among its owner's that are left out */
    LIST_ENTRY(pmc_match) link;
};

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

/* The match for the cgroup that is at this path now, or NULL. */
struct pmc_match *pmc_match_at(const struct pmc_matches *matches, const char *path);
/* For one that is left out. False if it must go on waiting for room. */
bool pmc_match_try_to_admit(struct pmc_matches *matches, struct pmc_match *match);
/* Whether the group may have counted while this one had no room. */
bool pmc_match_has_missed_counts(const struct pmc_matches *matches, const struct pmc_match *match);
