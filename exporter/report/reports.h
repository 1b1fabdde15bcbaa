/*
 * Each job's report: its times, its CPUs and the totals of what was armed for it. A report begins
 * with a grant, takes in each object that ends by itself, and is completed when the grant ends.
 */
#pragma once

#include "archive.h"
#include "exporter/access/access.h"

struct pmc_reports;

/*
 * Finds the reports beside the state file, which may be "" for none, and follows the grants from
 * now on. Call it before they are restored. It borrows the other two.
 */
struct pmc_reports *pmc_reports_new(const char *state_file, struct pmc_access *access,
                                    struct pmc_background *disk, struct pmc_error *error);
void pmc_reports_free(struct pmc_reports *reports);

/* For one of a job's objects that did not outlast a restart. */
void pmc_reports_note_lost(struct pmc_reports *reports, const char *job, const char *name,
                           const struct pmc_error *why);

/* Whether the job has a report, and this caller may read it. */
bool pmc_reports_show(const struct pmc_reports *reports, const char *job,
                      const struct pmc_caller *caller);
/* A new array of {"job", "uid", "end_time_seconds"} for the jobs that have ended. */
json_t *pmc_reports_list(const struct pmc_reports *reports);

/* One is read at a time, so that saving the state never waits for more. NULL, or what to wait for.
 */
struct pmc_waiters *pmc_reports_busy(struct pmc_reports *reports);
/*
 * Reads a report that is shown. Unless this fails, `done` is called in a later turn of the loop,
 * and takes `read->report`.
 */
bool pmc_reports_read(struct pmc_reports *reports, const char *job,
                      void (*done)(void *data, const struct pmc_archive_read *read), void *data,
                      struct pmc_error *error);
