/* Where a daemon or a Pushgateway is, and what we show it to be let in. */
#pragma once

#include "exporter/pmcctl/cli/command.h"

struct pmc_credentials {
    char *token, *password;
    const char *user, *ca_file, *cert_file, *key_file;
};

struct pmc_endpoint {
    char *name; /* as the user wrote it, or the socket's path */
    char *url;  /* without a last slash */
    bool is_socket;
    bool is_local; /* the socket, or loopback */
    bool is_gateway;
    const struct pmc_credentials *credentials;
};

/* The daemon's or the gateway's: neither is ever shown the other's. Free them in any case. */
bool pmc_credentials_load(struct pmc_credentials *credentials,
                          const struct pmc_invocation *invocation, bool of_gateway,
                          struct pmc_error *error);
void pmc_credentials_free(struct pmc_credentials *credentials);

/* These fill in a server that has its credentials. Free it in any case. */
bool pmc_endpoint_at_socket(struct pmc_endpoint *server, const char *path_or_null,
                            struct pmc_error *error);
/* Refuses an address that would carry a secret across the network in the clear. */
bool pmc_endpoint_at_address(struct pmc_endpoint *server, const char *address,
                             struct pmc_error *error);
void pmc_endpoint_free(struct pmc_endpoint *server);
