/*
 * The gaps that say that some of a group's cgroups have missed counts. Each is for one owner and
 * one cause, and lasts as long as the series that it marks do, or would have.
 */
#pragma once

#include "collectors/group/core/group.h"

/* How long a cgroup that has gone keeps its series: enough for several scrapes to see them. */
#define PMC_LINGER (5 * PMC_MINUTE)

/* Its owner fills the first member and zeroes the rest. */
struct pmc_losses {
    struct pmc_group *group;
    LIST_HEAD(, pmc_loss) all;
    size_t count;
};

/* Opens the gap, for PMC_LINGER at least. `path` may be NULL. Returns NULL without memory. */
struct pmc_loss *pmc_loss_note(struct pmc_losses *losses, uint64_t tenant,
                               enum pmc_loss_cause cause, const char *path);
/* Keeps it open while a cgroup has series that it marks. Each is safe on NULL. */
void pmc_loss_hold(struct pmc_loss *loss);
void pmc_loss_release(struct pmc_loss *loss);

/* Closes those whose time is up. Returns when the next one's is, or INT64_MAX. */
int64_t pmc_losses_expire(struct pmc_losses *losses);
void pmc_losses_clear(struct pmc_losses *losses);

/* The registry saves the gaps themselves. These keep what is needed to close them. */
json_t *pmc_loss_save(const struct pmc_loss *loss);
json_t *pmc_losses_save(const struct pmc_losses *losses);
/* NULL if it is malformed. */
struct pmc_loss *pmc_loss_restore(struct pmc_losses *losses, json_t *saved);
