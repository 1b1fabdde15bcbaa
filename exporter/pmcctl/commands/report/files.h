/* The reports that the epilog leaves in a shared folder: FOLDER/job_JOB/NODE.json. */
#pragma once

#include "pmc/error.h"

/*
 * Writes one node's report, which only the job's user and root can read. `nodes` is the job's list
 * of nodes in Slurm's notation, or NULL.
 */
bool pmc_report_file_save(const char *folder, const char *job, const char *node, const char *nodes,
                          const json_t *report, struct pmc_error *error);

/*
 * A new list with {"node", "report"} for each node of the job's latest run, or {"node", "problem"}
 * where there is none to read.
 */
json_t *pmc_report_files_load(const char *folder, const char *job, struct pmc_error *error);
