/*
 * Whose each container's id is. A user chooses the name of a rootless container's cgroup, and could
 * copy another's. The id is root's if root has used it, and otherwise the oldest cgroup's.
 */
#pragma once

#include <sys/queue.h>

#include "pmc/util.h"

struct pmc_container_ids {
    struct pmc_container_id *by_id;
    TAILQ_HEAD(, pmc_container_id) retired;
    size_t retired_count;
};

void pmc_container_ids_init(struct pmc_container_ids *ids);
void pmc_container_ids_clear(struct pmc_container_ids *ids);

void pmc_container_id_add(struct pmc_container_ids *ids, const char *id, uint64_t tenant,
                          uint64_t cgroup);
/* One of root's stays taken for as long as its series could. */
void pmc_container_id_remove(struct pmc_container_ids *ids, const char *id, uint64_t cgroup);
bool pmc_container_id_is_anothers(const struct pmc_container_ids *ids, const char *id,
                                  uint64_t tenant);
