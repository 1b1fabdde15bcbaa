/*
 * The reports' files, one for each job, named JOB.jsonl. Calls only queue their work, which is done
 * in order and off the loop. What cannot be written stays in memory, and is read from there.
 */
#pragma once

#include <limits.h>

#include "pmc/background.h"

struct pmc_archive {
    struct pmc_background *disk;
    char folder[PATH_MAX]; /* empty for none */
    /* Told, in a later turn of the loop, that a job's lines have stayed in memory. */
    void (*not_written)(void *data, const char *job);
    void *data;
};

struct pmc_archive_file;

/* What a file that was there at start-up says of itself. */
struct pmc_archive_found {
    struct pmc_archive_file *file;
    const char *job;
    int64_t uid;          /* or -1 */
    int64_t last_written; /* on the wall clock */
    size_t size;
};

/* Waits for the disk, so it is for start-up. `take` comes to own each file. */
void pmc_archive_scan(struct pmc_archive *archive,
                      void (*take)(void *data, const struct pmc_archive_found *found));

/* An empty one, or NULL. Its first lines take the place of any file that the job has. */
struct pmc_archive_file *pmc_archive_file_new(struct pmc_archive *archive, const char *job);
/* Takes the lines. Unless `sync`, they outlast a crash but not a power failure. */
void pmc_archive_append(struct pmc_archive_file *file, char *lines, bool sync);
/* Removes the file, and frees it. */
void pmc_archive_remove(struct pmc_archive_file *file);
/* For the exit, when nothing is queued: tries once more to write it, and frees it. */
void pmc_archive_close(struct pmc_archive_file *file);

/* Embedded in its owner, who fills the first four members. */
struct pmc_archive_read {
    char *more_lines; /* to follow the file's, or NULL; the archive frees them */
    int64_t last_written;
    void (*done)(void *data);
    void *data;

    char *report; /* as JSON, for the owner to free; NULL with `error` */
    struct pmc_error error;
    int64_t cpu_time;

    struct pmc_archive_file *file;
    struct pmc_work work;
};

/* False if no thread could be started. Then `done` is not called. */
bool pmc_archive_read(struct pmc_archive_file *file, struct pmc_archive_read *read);
