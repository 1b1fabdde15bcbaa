/* The events that no PMU counts: perf's tool events, and the scheduler's waits. */
#pragma once

#include "internal.h"

/* The catalogue's name for them, as if they had a PMU. */
#define PMC_TOOL_PMU "tool"

void pmc_tools_walk(struct pmc_walk *walk);
/* Whether this host has what it needs. Anyone may ask, so this loads no BPF program to see. */
bool pmc_tool_probe(const struct pmc_catalogue *catalogue, enum pmc_tool tool,
                    struct pmc_error *error);
