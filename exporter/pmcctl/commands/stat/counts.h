/* Arithmetic on the readings of `stat`: sums, differences and means. */
#pragma once

#include "exporter/pmcctl/reading/document.h"

/* A new reading of what was counted since `earlier`, which may be NULL. */
json_t *pmc_stat_difference(const json_t *reading, const json_t *earlier);
/*
 * A new reading of the means of one or more. With several, it has "runs", and each value has a
 * "deviation": the standard error of its mean, as a share of that mean. It has the gaps of all.
 */
json_t *pmc_stat_mean(const json_t *readings);
/* Leaves its events and metrics as not counted. */
void pmc_stat_drop_values(json_t *reading);
/* Turns its "uncounted_seconds" into a gap. If nothing ran for the rest, it keeps no values. */
void pmc_stat_mark_uncounted(json_t *reading);

/* Of an event's entry: its value, its raw count and its times. A sum lacks what any part lacks. */
void pmc_stat_clear_amounts(json_t *entry);
void pmc_stat_add_amounts(json_t *entry, const json_t *other);

/*
 * A new object with a value for each cgroup and place: its "cgroup", "place" and "cpu_count", and
 * its own "events" and "metrics". The entries are the reading's own. Repeated ones are in
 * "repeats".
 */
json_t *pmc_stat_scopes(const json_t *reading);
