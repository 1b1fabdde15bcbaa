/*
 * How long a process, its threads and its descendants have run and waited, from looks at
 * /proc/PID/schedstat. The daemon counts waiting only for whole cgroups.
 */
#pragma once

#include <jansson.h>
#include <sys/types.h>

#include "pmc/util.h"

struct pmc_task_times {
    pid_t root;
    double ran, waited; /* in seconds, since the first look */
    pid_t busiest;      /* of the processes that were there at the last look */
    size_t threads;     /* at the last look */

    json_t *by_thread;  /* {TID: [ran, waited]}, as last seen */
    json_t *by_process; /* {PID: seconds run} */
};

/* Takes the first look. */
void pmc_task_times_begin(struct pmc_task_times *times, pid_t root);
/* A thread's times go with it, so what it did after the last look is missed. */
void pmc_task_times_update(struct pmc_task_times *times);
/* Safe on one that is zeroed. */
void pmc_task_times_free(struct pmc_task_times *times);
