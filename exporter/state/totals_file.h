/*
 * The totals of a clean exit, which the next daemon may use once. They lie beside the snapshot, in
 * FILE.totals, and name the snapshot that they belong to.
 *
 * A daemon that cannot write there uses a `spare` path in its runtime folder. What lies there takes
 * precedence, so that no later daemon goes back to totals that were already counted on from.
 */
#pragma once

#include "file.h"

/* Takes the totals. */
bool pmc_totals_file_put(const struct pmc_state_file *file, const char *spare, json_t *totals,
                         struct pmc_error *error);
/* NULL if there are none, or if another daemon may have used them. */
json_t *pmc_totals_file_take(const struct pmc_state_file *file, const char *spare);
