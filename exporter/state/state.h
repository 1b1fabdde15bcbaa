/* The state file: what was armed and granted over the API, kept across a restart or a crash. */
#pragma once

#include "exporter/access/access.h"

struct pmc_store;

/*
 * Locks and reads the file, whose path is borrowed; an empty path keeps nothing. A damaged file is
 * set aside. It fails for one that is newer, unreadable, or in use by another daemon.
 */
struct pmc_store *pmc_store_open(const char *path, struct pmc_access *access,
                                 struct pmc_error *error);
void pmc_store_close(struct pmc_store *store);

/* Arms and grants again what was read. Call it once the configuration has been applied. */
void pmc_store_restore(struct pmc_store *store);

/* Replaces the file, durably. On failure it is as it was, and the caller undoes its change. */
bool pmc_store_save(struct pmc_store *store, struct pmc_error *error);
/* For a change that stands whatever happens: after a failure, it keeps trying. */
bool pmc_store_save_or_retry(struct pmc_store *store, struct pmc_error *error);
