/* Showing the answers of a fleet's latest calls. */
#pragma once

#include "exporter/pmcctl/output/views.h"
#include "fleet.h"

/*
 * Prints a table for each view that has rows, or JSON if the user asked for it, and tells of
 * failures. Returns the exit status. `views` may be NULL.
 */
int pmc_show(FILE *out, const struct pmc_invocation *invocation, const struct pmc_fleet *fleet,
             const struct pmc_table_view *const *views);
/* The same for a document of our own, which it takes, in place of the one daemon's answer. */
int pmc_show_document(FILE *out, const struct pmc_invocation *invocation, struct pmc_fleet *fleet,
                      json_t *document, const struct pmc_table_view *const *views);

/* A new list of the rows that the answers have for a view. */
json_t *pmc_fleet_rows(const struct pmc_fleet *fleet, const struct pmc_table_view *view);
