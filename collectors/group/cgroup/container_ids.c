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

static struct pmc_retired_ids *retired_of(struct pmc_container_ids *ids, uint64_t tenant)
{
    return tenant ? &ids->of_tenants : &ids->of_root;
}

static void drop(struct pmc_container_ids *ids, struct pmc_container_id *holder)
{
    struct pmc_retired_ids *retired = retired_of(ids, holder->tenant);

    if (holder->retired) {
        TAILQ_REMOVE(&retired->queue, holder, link);
        retired->count--;
    }
    HASH_DEL(ids->by_id, holder); // NOLINT(clang-analyzer-core.NullDereference)
    free(holder);
}

void pmc_container_ids_init(struct pmc_container_ids *ids)
{
    *ids = (struct pmc_container_ids){0};
    TAILQ_INIT(&ids->of_root.queue);
    TAILQ_INIT(&ids->of_tenants.queue);
}

void pmc_container_ids_clear(struct pmc_container_ids *ids)
{
    while (ids->by_id)
        drop(ids, ids->by_id); // NOLINT(clang-analyzer-unix.Malloc)
}

static bool gives_way(const struct pmc_container_id *holder, uint64_t tenant, uint64_t cgroup)
{
    if (!tenant)
        return true;
    if (holder->retired)
        return holder->tenant == tenant;
    return holder->tenant && cgroup < holder->cgroup;
}

void pmc_container_id_add(struct pmc_container_ids *ids, const char *id, uint64_t tenant,
                          uint64_t cgroup)
{
    struct pmc_container_id *holder = find(ids, id);

    if (holder && !gives_way(holder, tenant, cgroup))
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

    if (!holder || holder->cgroup != cgroup || holder->retired)
        return;
    struct pmc_retired_ids *retired = retired_of(ids, holder->tenant);
    holder->retired = now;
    TAILQ_INSERT_TAIL(&retired->queue, holder, link);
    retired->count++;
    while ((oldest = TAILQ_FIRST(&retired->queue)) && // NOLINTNEXTLINE(clang-analyzer-unix.Malloc)
           (oldest->retired + RETIREMENT < now || retired->count > MOST_RETIRED))
        drop(ids, oldest);
}

void pmc_container_id_restore(struct pmc_container_ids *ids, const char *id, uint64_t tenant)
{
    const uint64_t older_than_any = 0;

    pmc_container_id_add(ids, id, tenant, older_than_any);
    pmc_container_id_remove(ids, id, older_than_any);
}

bool pmc_container_id_is_anothers(const struct pmc_container_ids *ids, const char *id,
                                  uint64_t tenant)
{
    const struct pmc_container_id *holder = find(ids, id);

    return holder && holder->tenant != tenant;
}
