/* From the state file back to live grants and objects, each checked like a request. */
#pragma once

#include "exporter/access/access.h"

/*
 * Brings a checked snapshot back, with `totals` if there are any; `boot` identifies this boot of
 * the machine. False if a part was dropped that had not simply ended.
 */
bool pmc_restore(json_t *snapshot, json_t *totals, struct pmc_access *access, const char *boot);
