/* The gaps that say what a group with `cgroups` is not counting now. losses.h has the past. */
#pragma once

#include "matches.h"

void pmc_matches_set_gaps(struct pmc_matches *matches);
