/*
 * Turns on the PMU between our own counters. The kernel rotates the sets of CPUs and cgroups among
 * themselves, and gives a process only what they leave. Where that is too little, we disable those
 * sets half the time. Nothing here runs while everything fits.
 */
#pragma once

#include <stdatomic.h>

#include "handle.h"

struct pmc_rotation {
    const struct pmc_host *host;
    LIST_HEAD(, pmc_handle) handles;    /* of CPUs and cgroups, that want time on a core PMU */
    LIST_HEAD(, pmc_counter) processes; /* likewise */
    LIST_HEAD(, pmc_pinner) pinners;
    struct pmc_timer timer;
    bool changed;        /* since it was worked out who must take turns */
    atomic_bool crowded; /* someone must; samplers look at it too */
    bool is_processes_turn;
    int64_t switching; /* how long the last change of turn took */
};

struct pmc_rotation *pmc_rotation_new(const struct pmc_host *host);
void pmc_rotation_free(struct pmc_rotation *rotation);

/* Each does nothing for a set that is on no core PMU. */
void pmc_rotation_add_handle(struct pmc_rotation *rotation, struct pmc_handle *handle);
void pmc_rotation_remove_handle(struct pmc_rotation *rotation, struct pmc_handle *handle);
void pmc_rotation_add_process(struct pmc_rotation *rotation, struct pmc_counter *process);
void pmc_rotation_remove_process(struct pmc_rotation *rotation, struct pmc_counter *process);

/* Whether the handle is on the PMU whenever the counter's target runs on its CPU. */
bool pmc_handle_competes(const struct pmc_handle *handle, const struct pmc_counter *counter);
