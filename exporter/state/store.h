/*
 * Keeps what was armed and granted across a restart or a crash, without making the loop wait.
 *
 * A change that may fail is proposed first, and applied once it is on disk. One that stands
 * whatever happens is applied first and noted through the registry; saving it is tried until it
 * works. All that has gathered is written in one go, off the loop.
 */
#pragma once

#include "exporter/report/reports.h"
#include "pmc/background.h"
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

/*
 * Locks and reads the file; see pmc_state_file_open. It borrows `path` and `disk`. Totals that
 * cannot be saved beside the file go beside the control socket.
 */
struct pmc_store *pmc_store_open(const char *path, const char *socket, struct pmc_access *access,
                                 struct pmc_background *disk, struct pmc_error *error);
/* Arms and grants again what was read. Call it once the configuration has been applied. */
void pmc_store_restore(struct pmc_store *store, struct pmc_reports *reports);
/* Finishes every write, saves the totals and unlocks. Nothing may be scraped afterwards. */
void pmc_store_close(struct pmc_store *store);

/* Appends whether anything can be saved, as pmc/check.h has it. The store may be NULL. */
void pmc_store_check(const struct pmc_store *store, json_t *checks);

/* Whether a write under this key is on its way. No other may be proposed until it is done. */
bool pmc_store_is_busy(const struct pmc_store *store, const struct pmc_key *key);
void pmc_store_submit(struct pmc_store *store, struct pmc_store_write *write);
