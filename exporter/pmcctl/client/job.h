/* The job in whose name a caller acts. */
#pragma once

#include "fleet.h"

/*
 * Gives `document` a "job" unless it has one: the job that we run in, or else the caller's only
 * one. `host` is the answer to GET host. An admin holds no grant, and gets no job.
 */
bool pmc_job_choose(json_t *document, const json_t *host, struct pmc_error *error);
