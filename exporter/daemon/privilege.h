/* What the process may do: more descriptors, and fewer capabilities. */
#pragma once

#include "pmc/host.h"

/* Raises the soft descriptor limit to the hard one, and returns it. */
size_t pmc_raise_descriptor_limit(void);

/* Keeps only the capabilities that are of use. Call it before any thread starts. */
void pmc_drop_capabilities(const struct pmc_host *host, bool counts, bool has_devices);
