#include "version.h"

/* Both come from the Makefile. */
const char pmc_version[] = PMC_VERSION;
const char pmc_revision[] = PMC_REVISION;
