/* A program that we run for the user, and clean up after however it ends. */
#pragma once

#include <sys/types.h>

#include "pmc/error.h"

struct pmc_child {
    char **program;
    pid_t pid;
    int gate;   /* closing it unreleased ends the child */
    int status; /* as a shell gives it, once it has ended */
};

/*
 * Forks a child that waits just before its exec. From here on the signals that would end us are
 * held, and passed on to the child while we wait for it.
 */
bool pmc_child_hold(struct pmc_child *child, char **program, struct pmc_error *error);
/* Lets it exec. False, with its status, if it could not or if we were told to end meanwhile. */
bool pmc_child_release(struct pmc_child *child);
/* Ends a child that was never released. */
void pmc_child_cancel(struct pmc_child *child);
/* True once it has ended; false if it still runs after `timeout`. */
bool pmc_child_wait(struct pmc_child *child, int64_t timeout);
