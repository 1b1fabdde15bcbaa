/*
 * Keeps what was armed and granted across a restart or a crash, without making the loop wait.
 *
 * A change that may fail is proposed first, and applied once it is on disk. One that stands
 * whatever happens is applied first and noted through the registry; saving it is tried until it
 * works. A thread writes all that has gathered in one go, and exists only meanwhile.
 */
#pragma once

#include "snapshot.h"

enum pmc_write_result {
    PMC_WRITE_SAVED,
    PMC_WRITE_FAILED,
    PMC_WRITE_STALE, /* something else has changed under its key since it was proposed */
};

/* Embedded in its owner, who fills the first three members. */
struct pmc_store_write {
    struct pmc_key key;
    json_t *record; /* the store takes it; NULL only waits for what has already changed */
    /* Called once, in a later turn of the loop. Returns whether the record has been applied. */
    bool (*done)(struct pmc_store_write *write, enum pmc_write_result result,
                 const struct pmc_error *failure);

    TAILQ_ENTRY(pmc_store_write) link;
    bool stale;
};

struct pmc_store;

/* Locks and reads the file, whose path is borrowed. See pmc_state_file_open. */
struct pmc_store *pmc_store_open(const char *path, struct pmc_access *access,
                                 struct pmc_error *error);
/* Arms and grants again what was read. Call it once the configuration has been applied. */
void pmc_store_restore(struct pmc_store *store);
/* Finishes every write, saves the totals and unlocks. Nothing may be scraped afterwards. */
void pmc_store_close(struct pmc_store *store);

/* Whether a write under this key is on its way. No other may be proposed until it is done. */
bool pmc_store_is_busy(const struct pmc_store *store, const struct pmc_key *key);
void pmc_store_submit(struct pmc_store *store, struct pmc_store_write *write);
