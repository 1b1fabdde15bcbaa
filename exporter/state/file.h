/*
 * The state on disk: a snapshot, a journal of the changes since, the totals of a clean exit, and
 * the lock on them all. Every call may wait for the disk, and one thread may call at a time.
 */
#pragma once

#include "image.h"
#include "pmc/error.h"

struct pmc_state_file {
    const char *path;
    int lock;            /* -1 until it could be taken */
    int64_t modified;    /* the snapshot's time when we last read or wrote it; 0 for never */
    uint32_t checksum;   /* the snapshot's, by which a journal says which one it continues */
    size_t size;         /* the snapshot's; 0 has the next write make a new one */
    size_t journal_size; /* 0 for no journal */
};

/*
 * Locks and reads. `snapshot` is checked and has its journal applied, or is NULL for none; a
 * damaged one is set aside. It fails for a file that is newer, unreadable, or another daemon's.
 */
bool pmc_state_file_open(struct pmc_state_file *file, json_t **snapshot, struct pmc_error *error);
void pmc_state_file_close(struct pmc_state_file *file);

/* Makes the image durable. After a failure the disk may hold either, until the next success. */
bool pmc_state_file_write(struct pmc_state_file *file, const struct pmc_image *image,
                          struct pmc_error *error);
/* Moves snapshot and journal out of the way, and logs the cause that `error` holds. */
bool pmc_state_file_set_aside(struct pmc_state_file *file, struct pmc_error *error);

/* Takes the totals, and keeps them beside the snapshot as it is now. */
bool pmc_state_file_put_totals(struct pmc_state_file *file, json_t *totals,
                               struct pmc_error *error);
/* Gives them once: NULL if there are none, or if another daemon may have counted on from them. */
json_t *pmc_state_file_take_totals(struct pmc_state_file *file);
