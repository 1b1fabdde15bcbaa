/*
 * Whose each container's id is. A user chooses the name of a rootless container's cgroup, and could
 * copy another's. The id is root's if root has used it, and otherwise the oldest cgroup's.
 */
#pragma once

#include <sys/queue.h>

#include "pmc/util.h"

/* The ids of containers that have gone, oldest first. */
struct pmc_retired_ids {
    TAILQ_HEAD(, pmc_container_id) queue;
    size_t count;
};

struct pmc_container_ids {
    struct pmc_container_id *by_id;
    struct pmc_retired_ids of_root, of_tenants; /* apart, so that no flood pushes root's out */
};

void pmc_container_ids_init(struct pmc_container_ids *ids);
void pmc_container_ids_clear(struct pmc_container_ids *ids);

void pmc_container_id_add(struct pmc_container_ids *ids, const char *id, uint64_t tenant,
                          uint64_t cgroup);
/* It stays taken for as long as its series could. */
void pmc_container_id_remove(struct pmc_container_ids *ids, const char *id, uint64_t cgroup);
/* For a container that has series from before the daemon started, and has gone. */
void pmc_container_id_restore(struct pmc_container_ids *ids, const char *id, uint64_t tenant);
bool pmc_container_id_is_anothers(const struct pmc_container_ids *ids, const char *id,
                                  uint64_t tenant);
