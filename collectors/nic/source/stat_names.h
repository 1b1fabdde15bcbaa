/* What can be told from the name that a driver gives a statistic. */
#pragma once

#include "collectors/nic/device/registers.h"

enum { PMC_STAT_NAME_LENGTH = 32 }; /* ETH_GSTRING_LEN */

/* Drivers do not say, so a statistic counts unless its name is known for a level. */
enum pmc_mmr_kind pmc_stat_kind(const char *name);

/* Adds the statistics of a listing of ethtool's names, each with its position as its address. */
int pmc_stat_names_describe(struct pmc_registers *catalogue);
