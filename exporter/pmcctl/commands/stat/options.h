/* The options of `stat`, which are perf's as far as we have them. */
#pragma once

#include "exporter/pmcctl/cli/options.h"

extern const struct pmc_option pmc_stat_options[];
extern const struct pmc_lacked_option pmc_stat_lacked_options[];

/* When to count and when to print, in nanoseconds. What was not asked for is 0. */
struct pmc_stat_schedule {
    int64_t interval, delay, limit;
    json_int_t intervals, repeats;
};

bool pmc_stat_schedule_read(struct pmc_stat_schedule *schedule,
                            const struct pmc_invocation *invocation, struct pmc_error *error);
/* Whether a script is to read the counts, in one of perf's formats. */
bool pmc_stat_prints_fields(const struct pmc_invocation *invocation);
