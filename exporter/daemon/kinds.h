/* The kinds of object, in the order of the registry's lists. */
#pragma once

#include "exporter/registry/registry.h"

struct pmc_kind_row {
    const struct pmc_kind *kind;
    struct pmc_family state_family;
};

extern const struct pmc_kind_row pmc_kinds[PMC_KINDS];
