#include "container_ids.h"

#include <stdio.h>
#include <stdlib.h>
#include <uthash.h>

#include "layout.h"
#include "pmc/duration.h"

#define RETIREMENT (6 * PMC_MINUTE)

enum { MOST_RETIRED = 8192 };

struct pmc_container_id {
    char id[PMC_CONTAINER_ID_LENGTH + 1];
    uint64_t tenant, cgroup;
    int64_t retired; /* or 0 */
    TAILQ_ENTRY(pmc_container_id) link;
    UT_hash_handle hh;
};

static struct pmc_container_id *find(const struct pmc_container_ids *ids, const char *id)
{
    struct pmc_container_id *holder;

    HASH_FIND_STR(ids->by_id, id, holder);
    return holder;
}

static void drop(struct pmc_container_ids *ids, struct pmc_container_id *holder)
{
    if (holder->retired) {
        TAILQ_REMOVE(&ids->retired, holder, link);
        ids->retired_count--;
    }
    HASH_DEL(ids->by_id, holder); // NOLINT(clang-analyzer-core.NullDereference)
    free(holder);
}

void pmc_container_ids_init(struct pmc_container_ids *ids)
{
    *ids = (struct pmc_container_ids){0};
    TAILQ_INIT(&ids->retired);
}

void pmc_container_ids_clear(struct pmc_container_ids *ids)
{
    while (ids->by_id)
        drop(ids, ids->by_id); // NOLINT(clang-analyzer-unix.Malloc)
}

void pmc_container_id_add(struct pmc_container_ids *ids, const char *id, uint64_t tenant,
                          uint64_t cgroup)
{
    struct pmc_container_id *holder = find(ids, id);

    if (holder && tenant && (!holder->tenant || holder->cgroup < cgroup))
        return;
    if (holder)
        drop(ids, holder);
    if (!(holder = malloc(sizeof *holder)))
        return;
    *holder = (struct pmc_container_id){.tenant = tenant, .cgroup = cgroup};
    snprintf(holder->id, sizeof holder->id, "%s", id);
    HASH_ADD_STR(ids->by_id, id, holder);
    if (!holder->hh.tbl)
        free(holder);
}

void pmc_container_id_remove(struct pmc_container_ids *ids, const char *id, uint64_t cgroup)
{
    struct pmc_container_id *holder = find(ids, id), *oldest;
    int64_t now = pmc_now();

    if (!holder || holder->cgroup != cgroup)
        return;
    if (holder->tenant) {
        drop(ids, holder);
        return;
    }
    holder->retired = now;
    TAILQ_INSERT_TAIL(&ids->retired, holder, link);
    ids->retired_count++;
    while ((oldest = TAILQ_FIRST(&ids->retired)) && // NOLINT(clang-analyzer-unix.Malloc)
           (oldest->retired + RETIREMENT < now || ids->retired_count > MOST_RETIRED))
        drop(ids, oldest);
}

bool pmc_container_id_is_anothers(const struct pmc_container_ids *ids, const char *id,
                                  uint64_t tenant)
{
    const struct pmc_container_id *holder = find(ids, id);

    return holder && holder->tenant != tenant;
}
