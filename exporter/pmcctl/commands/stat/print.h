/* What `stat` prints: tables, its reading, or perf's fields. */
#pragma once

#include "exporter/pmcctl/client/fleet.h"
#include "fields.h"

/*
 * Takes a reading with "elapsed_seconds". That of an interval also has "time_seconds", and that of
 * a whole command "user_seconds" and "system_seconds".
 */
void pmc_stat_print(struct pmc_stat_format *format, const struct pmc_invocation *invocation,
                    json_t *reading);
