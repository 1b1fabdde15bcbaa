/* The state file's contents, to and from the live objects and grants. */
#pragma once

#include "exporter/access/access.h"

enum { PMC_STATE_VERSION = 1 };

/* `boot` identifies this boot of the machine. NULL if memory ran out. */
json_t *pmc_snapshot_take(struct pmc_access *access, const char *boot);
/* Whether a snapshot of our version has the right shape throughout. */
bool pmc_snapshot_check(json_t *snapshot, struct pmc_error *error);
/* Brings a checked snapshot back. False if a part was dropped that had not simply ended. */
bool pmc_snapshot_restore(json_t *snapshot, struct pmc_access *access, const char *boot);
