/* Showing the answers of a fleet's latest calls. */
#pragma once

#include "exporter/pmcctl/output/views.h"
#include "fleet.h"

/*
 * Prints a table for each view that has rows, or JSON if the user asked for it, and tells of
 * failures. Returns the exit status. `views` may be NULL.
 */
int pmc_report(FILE *out, const struct pmc_invocation *invocation, const struct pmc_fleet *fleet,
               const struct pmc_table_view *const *views);
