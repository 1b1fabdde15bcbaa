/* What procfs says of a process. A pid and its start time name one process for a whole boot. */
#pragma once

#include <sys/types.h>

#include "pmc/host.h"

struct pmc_process {
    pid_t parent;
    uid_t uid;                         /* effective */
    uint64_t started;                  /* clock ticks since boot */
    uint64_t user_ticks, system_ticks; /* with those of the children that it has waited for */
    bool exiting;
};

/* Fills all but `uid` from the text of /proc/PID/stat. */
void pmc_process_parse_stat(const char *text, struct pmc_process *process);
/* False if there is no such process. */
bool pmc_process_read(const struct pmc_host *host, pid_t pid, struct pmc_process *process);

enum pmc_namespace { PMC_PID_NAMESPACE, PMC_CGROUP_NAMESPACE };

/* Whether this process is in the one that the host booted with. */
bool pmc_in_first_namespace(const struct pmc_host *host, enum pmc_namespace which);
