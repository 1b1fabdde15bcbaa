/*
 * The state on disk. Every call may wait for the disk, and one thread may call at a time.
 *
 * FILE          A snapshot, in JSON. It is replaced atomically.
 * FILE.journal  Once the snapshot has 16 KiB: its CRC-32, then a line of JSON for each write since.
 *               It is folded into a new snapshot when it has grown as large, at each start and at
 *               a clean exit.
 * FILE.stamp    What holds for the snapshot only within one boot, and so is never synced.
 * FILE.lock     Keeps a second daemon out.
 */
#pragma once

#include <limits.h>

#include "image.h"
#include "pmc/error.h"

struct pmc_state_file {
    const char *path;
    int lock;            /* -1 until it could be taken */
    int64_t modified;    /* the snapshot's time when we last read or wrote it; 0 for never */
    uint32_t checksum;   /* the snapshot's, by which a journal says which one it continues */
    size_t size;         /* the snapshot's; 0 has the next write make a new one */
    size_t journal_size; /* 0 for no journal */

    /* From FILE.stamp, or 0. */
    int64_t stamp;       /* when the snapshot was written, on pmc_now's clock */
    int64_t wall_offset; /* that of its deadlines, which so outlast a step of the wall clock */
};

/* A path beside the snapshot's, valid to the end of the enclosing block. */
#define PMC_SIBLING(file, suffix) pmc_state_file_sibling((char[PATH_MAX]){0}, file, suffix)

char *pmc_state_file_sibling(char out[PATH_MAX], const struct pmc_state_file *file,
                             const char *suffix);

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
