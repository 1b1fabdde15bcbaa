/* A group that has a `period`: its counters are also read on the sampler's thread. */
#pragma once

#include "group.h"

/* Each does nothing for a group without a period. */

/* Once the rest of the needs are known. */
bool pmc_group_sampling_plan(struct pmc_group *group, struct pmc_error *error);
/* Before the first target is made. */
bool pmc_group_sampling_open(struct pmc_group *group, struct pmc_error *error);
/* Before the feeds stop: no sample is taken until the switch, which takes the last. */
void pmc_group_sampling_pause(struct pmc_group *group);
/* Starts or stops the samples, once the counters have followed the group's `running`. */
void pmc_group_sampling_switch(struct pmc_group *group);
/* Brings the gap for samples that were left out up to date. */
void pmc_group_sampling_review(const struct pmc_group *group);
/* Before the feeds are closed. */
void pmc_group_sampling_free(struct pmc_group *group);
