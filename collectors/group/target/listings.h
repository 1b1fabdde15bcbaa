/*
 * The paths that have series in a group with `cgroups`. Each has one target, from the first time
 * that a cgroup there finds room until PMC_LINGER after the last has gone.
 */
#pragma once

#include "collectors/group/cgroup/pattern.h"
#include "losses.h"
#include "naming.h"
#include "owners.h"

struct pmc_listed {
    struct pmc_listing listing;
    struct pmc_target *target;
    struct pmc_owner *owner;
    long series;       /* that it is charged for */
    size_t trusted;    /* as for pmc_cgroup_layout_read */
    uint64_t patterns; /* a bit for each that it matches */
    size_t matches;    /* of cgroups at this path, whose last counts may be yet to come */
    struct pmc_loss *loss;
    TAILQ_ENTRY(pmc_listed) link; /* among those that have gone */
    UT_hash_handle hh;

    /* Only for a pod of Kubernetes. */
    struct pmc_listed **pods; /* the table that has it */
    UT_hash_handle by_pod;
    char pod_uid[PMC_POD_UID_LENGTH + 1];

    char path[];
};

struct pmc_listings {
    struct pmc_group *group;
    struct pmc_owners owners;
    struct pmc_losses losses;
    struct pmc_listed *by_path;
    struct pmc_listed *own_pods, *displaced_pods; /* by UID, which several may share */
    TAILQ_HEAD(, pmc_listed) gone;                /* oldest first */
    struct pmc_namings unnamed;
    size_t by_pattern[PMC_MAX_PATTERNS]; /* how many listings and matches each pattern has */
    bool freed_room;                     /* since the owner last cleared this */
};

struct pmc_listing_request {
    struct pmc_cgroup_identity identity;
    uint64_t tenant;
    size_t trusted;
    uint64_t patterns;
};

void pmc_listings_init(struct pmc_listings *listings, struct pmc_group *group);
/* After the group has freed the targets. */
void pmc_listings_clear(struct pmc_listings *listings);

struct pmc_listed *pmc_listed_find(const struct pmc_listings *listings, const char *path);
/* A new one, whose target does not exist yet; or NULL, as for want of room. */
struct pmc_listed *pmc_listed_add(struct pmc_listings *listings,
                                  const struct pmc_listing_request *request,
                                  struct pmc_error *error);
void pmc_listed_drop(struct pmc_listings *listings, struct pmc_listed *listed);
/* Says since when it has been gone, or with 0 that it is back. */
void pmc_listed_set_gone(struct pmc_listings *listings, struct pmc_listed *listed, int64_t gone);
/* Says that its totals are too low. */
void pmc_listed_mark(struct pmc_listed *listed, struct pmc_loss *loss);

void pmc_listings_count_patterns(struct pmc_listings *listings, uint64_t patterns, int change);
/* Drops those that have been gone too long. Returns when the next will have, or INT64_MAX. */
int64_t pmc_listings_expire(struct pmc_listings *listings);

/* What tells a listing's saved totals from another's. */
void pmc_listed_save(const struct pmc_listings *listings, const struct pmc_listed *listed,
                     json_t *saved);
/* Fills all but the patterns; `path` is the room for its path. False if it has none. */
bool pmc_listing_request_restore(struct pmc_listing_request *request, char path[PATH_MAX],
                                 json_t *saved);
void pmc_listed_restore(struct pmc_listings *listings, struct pmc_listed *listed, json_t *saved);
/* After them all. */
void pmc_listings_restore(struct pmc_listings *listings, json_t *saved);

static inline struct pmc_listed *pmc_listed_of(const struct pmc_target *target)
{
    return (struct pmc_listed *)target->listing;
}
