#include "sources.h"

extern const struct pmc_source pmc_netdev, pmc_ethtool, pmc_infiniband, pmc_cxi, pmc_gpcd, pmc_mmio;

const struct pmc_source *const pmc_sources[] = {
    &pmc_netdev, &pmc_ethtool, &pmc_infiniband, &pmc_cxi, &pmc_gpcd, &pmc_mmio, NULL,
};

const struct pmc_source *pmc_source_find(const char *name, bool configured, struct pmc_error *error)
{
    const struct pmc_source *const *first = pmc_sources;
    while (configured && (*first)->discover)
        first++;
    const char *names[PMC_COUNT(pmc_sources)] = {0};
    for (size_t i = 0; first[i]; i++)
        names[i] = first[i]->name;
    int index = pmc_choice_find(names, name, error);
    return index < 0 ? NULL : first[index];
}
