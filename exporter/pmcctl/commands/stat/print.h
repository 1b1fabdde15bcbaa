/* What `stat` prints: tables, JSON, or the fields of `perf stat -x`. */
#pragma once

#include "exporter/pmcctl/client/fleet.h"

/*
 * Takes a reading with "elapsed_seconds". That of an interval also has "time_seconds", and that of
 * a whole command "user_seconds" and "system_seconds".
 */
void pmc_stat_print(FILE *out, const struct pmc_invocation *invocation, struct pmc_fleet *fleet,
                    json_t *reading);
