/* A target's own times, which no counter holds: perf's tool events, and a metric's duration. */
#pragma once

#include "group.h"

/* The place of each in the row `times` of a target. */
static inline size_t pmc_time_index(enum pmc_tool tool)
{
    return tool - PMC_TOOL_DURATION;
}

enum { PMC_TIMES = 3 };

/* Adds what has passed since the last call, and notes whether time is to pass from now. */
void pmc_target_tick(const struct pmc_group *group, struct pmc_target *target);

/* Why a tool event has no value. Only the CPU times can fail. */
static inline enum pmc_error_kind pmc_time_fault(const struct pmc_target *target,
                                                 enum pmc_tool tool)
{
    return tool == PMC_TOOL_DURATION ? PMC_NO_ERROR : target->times->fault;
}
