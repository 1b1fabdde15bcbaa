/* What each tenant's cgroups take of the tree. Root has no share, and no limit but the total. */
#pragma once

#include "pmc/util.h"

struct pmc_tenant_usage {
    size_t bytes, rows;
};

/* Starts zeroed. */
struct pmc_tenant_shares {
    struct pmc_tenant_share *by_tenant;
    struct pmc_tenant_usage all;
};

/* False if that would pass the tenant's share, or that of all tenants together. */
bool pmc_shares_take(struct pmc_tenant_shares *shares, uint64_t tenant,
                     struct pmc_tenant_usage amount);
void pmc_shares_return(struct pmc_tenant_shares *shares, uint64_t tenant,
                       struct pmc_tenant_usage amount);
void pmc_shares_clear(struct pmc_tenant_shares *shares);
