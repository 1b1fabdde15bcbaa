/* Arithmetic on the readings of `stat`: differences, means and rates. */
#pragma once

#include "exporter/pmcctl/output/document.h"

/* A new reading of what was counted since `earlier`, which may be NULL. */
json_t *pmc_stat_difference(const json_t *reading, const json_t *earlier);
/*
 * A new reading of the means of one or more. With several, it has "runs", and each value has a
 * "deviation": the standard error of its mean, as a share of that mean.
 */
json_t *pmc_stat_mean(const json_t *readings);
/* Gives events a "rate" and a "rate_unit", as perf shows them. Needs "elapsed_seconds". */
void pmc_stat_add_rates(json_t *reading);

/* Instructions per cycle, or 0 if either was not counted. */
double pmc_stat_ipc(const json_t *reading);
/* Whether the row is of task-clock or cpu-clock, which count nanoseconds. */
bool pmc_stat_is_clock(const json_t *event);
