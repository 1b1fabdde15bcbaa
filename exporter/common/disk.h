/* Writes that outlast a power failure. Every call may wait for the disk, and sets errno. */
#pragma once

#include "pmc/util.h"

/*
 * Writes at `offset`, which is the end of the file, or else 0 for a new one that only we may read.
 * A failure leaves nothing of the text. Unless `sync`, it outlasts only a crash of the daemon.
 */
bool pmc_disk_write(const char *path, size_t offset, const char *text, size_t length, bool sync);
/* Syncs the folder that holds `path`. */
bool pmc_disk_sync_folder(const char *path);
/* The whole file, terminated, for the caller to free; or NULL. */
char *pmc_disk_read(const char *path, size_t *length);
