/* A program that we run for the user, and clean up after however it ends. */
#pragma once

#include <signal.h>
#include <sys/resource.h>

#include "pmc/error.h"

struct pmc_child {
    char **program;
    sigset_t mask;       /* as we found it */
    pid_t pid;           /* 0 while there is none */
    int gate;            /* closing it unreleased ends the child */
    int status;          /* as a shell gives it, once it has ended */
    struct rusage usage; /* once it has been reaped */
    bool interrupted;    /* a signal came that would have ended us */
};

/*
 * From here on the signals that would end us are held, and passed on to a child that we wait for.
 */
void pmc_child_init(struct pmc_child *child, char **program);
/* Forks a child that waits just before its exec. When that is reaped, it may be called again. */
bool pmc_child_hold(struct pmc_child *child, struct pmc_error *error);
/* Lets it exec. False, with its status, if it could not or if we were told to end meanwhile. */
bool pmc_child_release(struct pmc_child *child);
/* Ends a child that was never released. */
void pmc_child_cancel(struct pmc_child *child);
/* True once it has ended; false if it still runs after `timeout`. */
bool pmc_child_wait(struct pmc_child *child, int64_t timeout);
/* Call it after the end. Until then the daemon can still read the child's CPU times from /proc. */
void pmc_child_reap(struct pmc_child *child);

/* With no child to wait for: true if one of those signals comes within `timeout`. */
bool pmc_signal_wait(int64_t timeout);
