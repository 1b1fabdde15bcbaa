/*
 * A listing's labels. A series never changes its labels, so that of a pod's cgroup waits for its
 * names, and goes without if none come within a minute.
 */
#pragma once

#include "collectors/group/core/target.h"

LIST_HEAD(pmc_namings, pmc_naming);

/* What tells a listing's labels. */
struct pmc_cgroup_identity {
    const char *path;
    struct pmc_cgroup_layout layout;
    bool may_be_sandbox; /* no container of its pod is older */
    bool is_young;       /* so the link to its log may be yet to come */
};

/* Gives the listing labels, and lets it wait for names if it needs to. False without memory. */
bool pmc_naming_begin(struct pmc_namings *waiting, const struct pmc_pod_names *names,
                      struct pmc_listing *listing, const struct pmc_cgroup_identity *identity);
/* Before the listing is freed. */
void pmc_naming_end(struct pmc_listing *listing);
/* Names those that can be by now. Returns when to call again, or INT64_MAX. */
int64_t pmc_namings_review(struct pmc_namings *waiting, const struct pmc_pod_names *names);

/* The names that a listing was saved with take the place of any that it has found. */
void pmc_naming_save(const struct pmc_pod_names *names, const struct pmc_listing *listing,
                     json_t *saved);
void pmc_naming_restore(const struct pmc_pod_names *names, struct pmc_listing *listing,
                        json_t *saved);

/* The value of one of a listing's labels, or NULL. */
const char *pmc_listing_label(const struct pmc_listing *listing, const char *name);
