/*
 * The cgroups that a group's `cgroups` match. Each path has one target, from the first time that it
 * is seen until five minutes after the last.
 */
#pragma once

#include "collectors/group/cgroup/pattern.h"
#include "collectors/group/cgroup/tree.h"
#include "collectors/group/core/group.h"

struct pmc_match {
    struct pmc_target *target;          /* NULL until the budget has room for it */
    const struct pmc_cgroup_node *node; /* NULL while it is gone */
    uint64_t patterns;                  /* a bit for each that it matches */
    bool counted;                       /* it exists, and the budget has room for it */
    bool waits;                         /* it exists, and is left out for want of room */
    TAILQ_ENTRY(pmc_match) link;        /* among those left out, or those gone */
    UT_hash_handle hh;
    char path[];
};

/* Its owner fills the first two and zeroes the rest. */
struct pmc_matches {
    struct pmc_group *group;
    const struct pmc_cgroup_tree *tree;
    /* With BPF: has the handles and the scopes. Without it, each match has handles of its own. */
    const struct pmc_target *host;

    struct pmc_match *by_path;
    TAILQ_HEAD(, pmc_match) left_out, gone;
    size_t left_out_count;
    struct pmc_error why_left_out;
    size_t by_pattern[PMC_MAX_PATTERNS];
    bool reviewed; /* until then, every match waits among those left out */
    bool changed;  /* since the gaps were brought up to date */
};

void pmc_matches_start(struct pmc_matches *matches);
/* Leaves the targets to the group. */
void pmc_matches_end(struct pmc_matches *matches);

/* A cgroup has come or gone. Its `data` is its match, if it has one. */
void pmc_matches_follow(struct pmc_matches *matches, struct pmc_cgroup_node *node);
/*
 * Drops those that have been gone too long, admits those left out if it can, and sets the gaps.
 * None is admitted before the first call. So when the daemon starts, its other objects and the
 * cgroups with saved totals have their share of the budget first.
 */
void pmc_matches_review(struct pmc_matches *matches);
/* The target for saved totals: that of an existing cgroup, or a new one that is gone. Or NULL. */
struct pmc_target *pmc_matches_restore(struct pmc_matches *matches, const char *path, int64_t gone);
