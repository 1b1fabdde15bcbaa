/* The configuration: read and checked whole, and only then applied. */
#pragma once

#include "document.h"
#include "exporter/registry/registry.h"
#include "pmc/nic.h"

struct pmc_config {
    struct pmc_document document; /* with no path for the built-in defaults */
    struct pmc_limits limits;
    json_t *sections[PMC_KINDS]; /* names to specs, with the defaults where the file has none */
    json_t *devices, *nics;      /* or NULL */
    struct pmc_nic_config *nic_config;
};

/* Reads the file at `path`, or takes the defaults for NULL. Errors name file, line and field. */
struct pmc_config *pmc_config_load(const char *path, const struct pmc_host *host,
                                   struct pmc_error *error);
void pmc_config_free(struct pmc_config *config);

/*
 * Fails for an entry that is invalid on any host, and changes nothing. If `warn` is set, those
 * that this host cannot count are logged.
 */
bool pmc_config_check(const struct pmc_config *config, struct pmc_registry *registry, bool warn,
                      struct pmc_error *error);
/* For a checked configuration: NULL if applying it would be quick, or else what to wait for. */
struct pmc_waiters *pmc_config_prepare(const struct pmc_config *config,
                                       struct pmc_registry *registry);
/* Brings the limits, the devices and the registry into line with a checked configuration. */
void pmc_config_apply(struct pmc_config *config, struct pmc_registry *registry);
