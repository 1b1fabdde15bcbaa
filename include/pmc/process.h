/* What procfs says of a process. A pid and its start time name one process for a whole boot. */
#pragma once

#include <sys/types.h>

#include "pmc/host.h"

struct pmc_process {
    pid_t parent;
    uid_t uid;        /* effective */
    uint64_t started; /* clock ticks since boot */
};

/* False if there is no such process. */
bool pmc_process_read(const struct pmc_host *host, pid_t pid, struct pmc_process *process);
