/* The daemons that a command is for: one, or all those of --hosts. */
#pragma once

#include "http_call.h"

struct pmc_fleet {
    struct pmc_credentials credentials;
    struct pmc_call_options options;
    bool is_many; /* --hosts was given, even if it names only one */
    const char *metrics_path;
    size_t count;
    struct pmc_endpoint *servers;
    struct pmc_http_call *calls; /* the latest to each */
};

/* Fills in a zeroed fleet. Free it whether or not this succeeds. */
bool pmc_fleet_init(struct pmc_fleet *fleet, const struct pmc_invocation *invocation,
                    struct pmc_error *error);
void pmc_fleet_free(struct pmc_fleet *fleet);

/* Refuses any but the daemon of this host, for a command that has it count our own processes. */
bool pmc_fleet_is_here(const struct pmc_fleet *fleet, const char *command, struct pmc_error *error);

/* Makes one call on every daemon. True if all succeeded. `body` may be NULL. */
bool pmc_fleet_call(struct pmc_fleet *fleet, const char *method, const char *path,
                    const json_t *body);
/* Prints why each call failed, and returns the exit status. */
int pmc_fleet_print_failures(const struct pmc_fleet *fleet);
