/* The table of commands, and those that have code of their own. Each returns the exit status. */
#pragma once

#include "exporter/pmcctl/client/report.h"

extern const struct pmc_command pmc_commands[];

/* Sends what the command's row describes, and leaves the answers in the fleet. */
void pmc_send_request(const struct pmc_invocation *invocation, struct pmc_fleet *fleet);

int pmc_run_request(const struct pmc_invocation *invocation, struct pmc_fleet *fleet);
int pmc_run_list(const struct pmc_invocation *invocation, struct pmc_fleet *fleet);
int pmc_run_read(const struct pmc_invocation *invocation, struct pmc_fleet *fleet);
int pmc_run_metrics(const struct pmc_invocation *invocation, struct pmc_fleet *fleet);
int pmc_run_pmus(const struct pmc_invocation *invocation, struct pmc_fleet *fleet);
int pmc_run_stat(const struct pmc_invocation *invocation, struct pmc_fleet *fleet);
int pmc_run_pause(const struct pmc_invocation *invocation, struct pmc_fleet *fleet);
int pmc_run_push(const struct pmc_invocation *invocation, struct pmc_fleet *fleet);
int pmc_run_verify(const struct pmc_invocation *invocation, struct pmc_fleet *fleet);
int pmc_run_history(const struct pmc_invocation *invocation, struct pmc_fleet *fleet);
int pmc_run_top(const struct pmc_invocation *invocation, struct pmc_fleet *fleet);
