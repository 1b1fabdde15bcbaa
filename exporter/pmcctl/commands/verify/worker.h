/* A child process that does work of a known size on request, and nothing in between. */
#pragma once

#include <sys/types.h>

#include "pmc/error.h"

/* Does `amount` units of work. False, with errno, if it could not. */
typedef bool pmc_known_work(uint64_t amount);

/* A unit is a user instruction, a page fault, a call of getppid, or a datagram over loopback. */
pmc_known_work pmc_work_instructions, pmc_work_page_faults, pmc_work_system_calls,
    pmc_work_datagrams;

enum { PMC_DATAGRAM_BYTES = 1000 }; /* with its IP and UDP headers */

struct pmc_known_worker {
    pid_t pid;
    int socket;
};

/* Returns once it has done a little work, so that the faults of a first run are behind it. */
bool pmc_known_worker_start(struct pmc_known_worker *worker, pmc_known_work *work,
                            struct pmc_error *error);
/*
 * Half is done on the first of our CPUs and half on the last, which on a hybrid CPU are of
 * different kinds. `amount` is a multiple of 4.
 */
bool pmc_known_worker_run(const struct pmc_known_worker *worker, uint64_t amount,
                          struct pmc_error *error);
/* The CPU time that it has used. */
int64_t pmc_known_worker_time(const struct pmc_known_worker *worker);
/* Takes a zeroed one too. */
void pmc_known_worker_stop(struct pmc_known_worker *worker);

/* The first and the last CPU that we may run on. */
void pmc_outer_cpus(int cpus[2]);
