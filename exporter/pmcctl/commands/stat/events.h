/* What perf makes of an event's entry: its name, its unit and its rate. */
#pragma once

#include "exporter/pmcctl/reading/document.h"

/*
 * Gives events a "rate" and a "rate_unit", as perf shows them. Needs "elapsed_seconds". In perf's
 * fields, a cgroup has rates per second only if a clock was counted for it.
 */
void pmc_stat_add_rates(json_t *reading, bool for_fields);
/* What --metric-only calls the event's rate, or NULL if that is no ratio. */
const char *pmc_stat_ratio_heading(const json_t *event);

/* Whether the row is of task-clock or cpu-clock, which count nanoseconds. */
bool pmc_stat_is_clock(const json_t *event);
/* Or of duration_time, user_time, system_time or a time spent waiting, which do too. */
bool pmc_stat_is_time(const json_t *event);
/* "<not supported>" or "<not counted>". */
const char *pmc_stat_why_absent(const json_t *event);
/* A new string: the name that perf prints. With a reading, it tells an event's PMUs apart. */
json_t *pmc_stat_event_name(const json_t *reading, const json_t *event);
