/* The table of commands, and what those with code of their own build on. */
#pragma once

#include "exporter/pmcctl/cli/options.h"
#include "exporter/pmcctl/client/show.h"

/* NULL ends it. */
extern const struct pmc_command *const pmc_commands[];

/* Sends what the command's row describes, and leaves the answers in the fleet. */
void pmc_send_request(const struct pmc_invocation *invocation, struct pmc_fleet *fleet);
/* The same, and shows the answers in the row's views. Returns the exit status. */
int pmc_run_request(const struct pmc_invocation *invocation, struct pmc_fleet *fleet);
