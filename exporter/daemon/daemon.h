/* The daemon: everything it owns, and the order in which that starts, reloads and ends. */
#pragma once

#include "exporter/access/access.h"
#include "exporter/expose/exposition.h"
#include "exporter/state/store.h"
#include "options.h"
#include "pmc/group.h"
#include "pmc/slice.h"

struct pmc_daemon {
    const struct pmc_options *options;
    int64_t started; /* on the wall clock */

    struct pmc_host *host;
    struct pmc_catalogue *catalogue;
    struct pmc_counters *counters;
    struct pmc_groups *groups;
    struct pmc_slices *slices;
    struct pmc_nics *nics;
    struct pmc_host_listener host_listener;
    bool guests_own_pmu; /* as it was when the objects were planned */

    struct pmc_registry registry;
    struct pmc_access access;
    struct pmc_background *disk;
    struct pmc_store *store; /* NULL with no state file */
    struct pmc_reports *reports;
    struct pmc_server *server;

    struct pmc_exposition *exposition;
    struct pmc_labels *build_labels, *collector_labels[PMC_COLLECTOR_LIMIT];
    bool reload_failed;
};

/* Builds the collectors, and arms and serves nothing. Borrows the options. */
struct pmc_daemon *pmc_daemon_new(const struct pmc_options *options, struct pmc_error *error);
void pmc_daemon_free(struct pmc_daemon *daemon);

/* For --config.check. */
bool pmc_daemon_check(struct pmc_daemon *daemon, struct pmc_error *error);
/* Listens, and arms what the configuration and the state file hold. `handler` gets the daemon. */
bool pmc_daemon_start(struct pmc_daemon *daemon, pmc_handler *handler, struct pmc_error *error);
/*
 * Reads the configuration, the web config and the token again. If any is bad, nothing changes. It
 * also fails, with no error, if it sets `busy`: call it again once those have been woken.
 */
bool pmc_daemon_reload(struct pmc_daemon *daemon, struct pmc_waiters **busy,
                       struct pmc_error *error);
