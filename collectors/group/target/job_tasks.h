/*
 * The tasks that carry the counters of a job's process: its threads and all their offspring. The
 * kernel copies counters to them without asking, so their number and their cgroups are followed
 * here, and held against the job's quota and its grant.
 */
#pragma once

#include "collectors/group/core/group.h"
#include "task.h"

struct pmc_job_tasks;

/* Ends the group. `keep` is false if its counts since the last read are not the job's to see. */
typedef void pmc_job_tasks_refused(struct pmc_group *group, const struct pmc_error *cause,
                                   bool keep);

/* Begins to listen, before the counters are attached. NULL if memory ran out. */
struct pmc_job_tasks *pmc_job_tasks_new(struct pmc_group *group, pmc_job_tasks_refused *refused);
void pmc_job_tasks_free(struct pmc_job_tasks *tasks);

/* The threads that got handles. */
void pmc_job_tasks_attached(struct pmc_job_tasks *tasks, const struct pmc_threads *threads);
/* Call it before each read. It may end this group, or another job's. */
void pmc_job_tasks_check(struct pmc_job_tasks *tasks);
