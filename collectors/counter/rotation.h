/*
 * Turns on the PMU between our own counters. The kernel rotates the sets of CPUs and cgroups among
 * themselves, and gives a process only what they leave. Where that is too little, we disable those
 * sets half the time. Nothing here runs while everything fits.
 */
#pragma once

#include <stdatomic.h>

#include "pmc/counter.h"

/* Starts zeroed but for the host. */
struct pmc_rotation {
    const struct pmc_host *host;
    LIST_HEAD(, pmc_counter) of_cpus, of_processes; /* that want time on a core PMU */
    LIST_HEAD(, pmc_pinner) pinners;
    struct pmc_timer timer;
    bool changed;        /* since it was worked out who must take turns */
    atomic_bool crowded; /* someone must; samplers look at it too */
    bool is_processes_turn;
    int64_t switching; /* how long the last change of turn took */
};

void pmc_rotation_join(struct pmc_rotation *rotation, struct pmc_counter *counter);
void pmc_rotation_leave(struct pmc_rotation *rotation, struct pmc_counter *counter);
/* A counter has opened on another CPU. */
void pmc_rotation_changed(struct pmc_rotation *rotation);

int64_t pmc_rotation_round(const struct pmc_rotation *rotation, const struct pmc_counter *counter);
void pmc_rotation_blame(const struct pmc_rotation *rotation, const struct pmc_counter *counter,
                        struct pmc_error *error);
