/*
 * Whose a group's cgroups are: root's, or a tenant's. A tenant has limits.cgroups_per_user of them,
 * and in all groups together a sixteenth of the daemon's series and descriptors. All tenants
 * together have a quarter.
 */
#pragma once

#include "collectors/group/core/group.h"

struct pmc_owner_usage {
    long cgroups, series, descriptors;
};

struct pmc_owner {
    uint64_t tenant; /* 0 for root */
    struct pmc_owner_usage used;
    size_t holders;
    struct pmc_owner *in_all_groups; /* the module's, which only adds up what they use */

    /* The matches that wait for room, oldest first, and why the first does. */
    TAILQ_HEAD(, pmc_match) left_out;
    size_t left_out_count;
    struct pmc_error *why_left_out;
    LIST_ENTRY(pmc_owner) link; /* among those that have any */
    UT_hash_handle hh;
};

/* Its owner fills the first member and zeroes the rest. */
struct pmc_owners {
    struct pmc_group *group;
    struct pmc_owner *by_tenant;
};

/* NULL without memory. */
struct pmc_owner *pmc_owner_hold(struct pmc_owners *owners, uint64_t tenant);
void pmc_owner_release(struct pmc_owners *owners, struct pmc_owner *owner);

/* Takes that much of its share and of the daemon's budget, or none. Giving back always works. */
bool pmc_owner_take(struct pmc_owners *owners, struct pmc_owner *owner,
                    struct pmc_owner_usage amount, struct pmc_error *error);
void pmc_owner_give_back(struct pmc_owners *owners, struct pmc_owner *owner,
                         struct pmc_owner_usage amount);

/* How a gap names a tenant: "uid1000", or "container" and the start of its id. */
void pmc_tenant_name(const struct pmc_cgroup_tree *tree, uint64_t tenant, char name[PMC_ITEM_SIZE]);
