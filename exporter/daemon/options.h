/* The command line. */
#pragma once

#include <limits.h>

#include "exporter/http/server.h"

enum { PMC_COLLECTOR_LIMIT = 32 };

/* Strings point into argv, or into the struct itself. */
struct pmc_options {
    const char *config_file;
    bool config_check;
    const char *listen_addresses[PMC_LISTENER_LIMIT + 1]; /* NULL ends them */
    const char *telemetry_path;
    const char *web_config_file;
    bool disable_exporter_metrics;
    const char *control_socket;
    const char *token_file;
    const char *state_file; /* empty for none */
    const char *sysfs, *procfs;
    const char *event_tables;   /* or NULL for the installed ones */
    const char *container_logs; /* or NULL */
    const char *log_level;
    bool disable_defaults;
    bool version, help;

    const char *collectors[PMC_COLLECTOR_LIMIT + 1]; /* each kind's, then each NIC source's */
    uint32_t enabled;                                /* a bit for each of them */
    char default_socket[PATH_MAX], default_state[PATH_MAX];
};

/* Also sets the log level. */
bool pmc_options_parse(struct pmc_options *options, int argc, char **argv, struct pmc_error *error);
void pmc_options_help(const struct pmc_options *options);
