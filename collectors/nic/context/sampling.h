/* The reads that a context with a `period` makes between scrapes, and its history of them. */
#pragma once

#include "context.h"

/* Each of these does nothing for a context without a period, other than check its fields. */
bool pmc_sampling_plan(struct pmc_context *context, struct pmc_error *error);
bool pmc_sampling_open(struct pmc_context *context, struct pmc_error *error);
/* After each read of a running context: samples the device as that read found it. */
void pmc_sampling_follow(struct pmc_context *context, struct pmc_device *device);
/* Takes no further sample, and does not wait for one that is stuck. */
void pmc_sampling_end(struct pmc_context *context);
/* After the end and a last read: gives the history what is left. */
void pmc_sampling_stop(struct pmc_context *context);
