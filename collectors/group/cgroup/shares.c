#include "shares.h"

#include <stdlib.h>
#include <uthash.h>

#include "pmc/bpf_layout.h"

static const struct pmc_tenant_usage of_one = {.bytes = 8 << 20, .rows = PMC_BPF_CGROUPS / 16};
static const struct pmc_tenant_usage of_all = {.bytes = 24 << 20, .rows = PMC_BPF_CGROUPS / 4};

struct pmc_tenant_share {
    uint64_t tenant;
    struct pmc_tenant_usage used;
    UT_hash_handle hh;
};

static struct pmc_tenant_share *find(const struct pmc_tenant_shares *shares, uint64_t tenant)
{
    struct pmc_tenant_share *share;

    HASH_FIND(hh, shares->by_tenant, &tenant, sizeof tenant, share);
    return share;
}

static struct pmc_tenant_share *add(struct pmc_tenant_shares *shares, uint64_t tenant)
{
    struct pmc_tenant_share *share = calloc(1, sizeof *share);

    if (!share)
        return NULL;
    share->tenant = tenant;
    HASH_ADD(hh, shares->by_tenant, tenant, sizeof tenant, share);
    if (share->hh.tbl)
        return share;
    free(share);
    return NULL;
}

static bool fits(struct pmc_tenant_usage used, struct pmc_tenant_usage amount,
                 struct pmc_tenant_usage most)
{
    return used.bytes + amount.bytes <= most.bytes && used.rows + amount.rows <= most.rows;
}

bool pmc_shares_take(struct pmc_tenant_shares *shares, uint64_t tenant,
                     struct pmc_tenant_usage amount)
{
    if (!tenant)
        return true;

    struct pmc_tenant_share *share = find(shares, tenant);
    if (!fits(shares->all, amount, of_all) || (share && !fits(share->used, amount, of_one)))
        return false;
    if (!share && !(share = add(shares, tenant)))
        return false;
    share->used.bytes += amount.bytes;
    share->used.rows += amount.rows;
    shares->all.bytes += amount.bytes;
    shares->all.rows += amount.rows;
    return true;
}

void pmc_shares_return(struct pmc_tenant_shares *shares, uint64_t tenant,
                       struct pmc_tenant_usage amount)
{
    struct pmc_tenant_share *share = find(shares, tenant);

    if (!share)
        return;
    share->used.bytes -= amount.bytes;
    share->used.rows -= amount.rows;
    shares->all.bytes -= amount.bytes;
    shares->all.rows -= amount.rows;
    if (!share->used.bytes && !share->used.rows) {
        HASH_DEL(shares->by_tenant, share);
        free(share);
    }
}

void pmc_shares_clear(struct pmc_tenant_shares *shares)
{
    while (shares->by_tenant) // NOLINTNEXTLINE(clang-analyzer-unix.Malloc)
        pmc_shares_return(shares, shares->by_tenant->tenant, shares->by_tenant->used);
}
