/* The table of register sources. */
#pragma once

#include "collectors/nic/device/source.h"

/* Those that discover come first. NULL follows the last. */
extern const struct pmc_source *const pmc_sources[];

/* The source of a name, in any letter case, among the configured ones or among all. */
const struct pmc_source *pmc_source_find(const char *name, bool configured,
                                         struct pmc_error *error);
