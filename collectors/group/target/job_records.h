/*
 * The kernel's records of each fork, exit and move between cgroups on this host, in their order.
 * They are taken only while someone listens, in a ring on each CPU that needs no descriptor.
 */
#pragma once

#include "collectors/group/core/group.h"

struct pmc_task_record {
    enum { PMC_TASK_FORKED, PMC_TASK_EXITED, PMC_TASK_MOVED, PMC_TASK_RECORDS_LOST } what;
    pid_t thread;
    pid_t process;      /* the thread's, unless it moved */
    pid_t parent;       /* the process that made it */
    const char *cgroup; /* where it moved */
};

struct pmc_task_listener {
    void (*hear)(struct pmc_task_listener *listener, const struct pmc_task_record *record);
    /* After some records. It may leave, but make no other listener leave. */
    void (*caught_up)(struct pmc_task_listener *listener);
    LIST_ENTRY(pmc_task_listener) link;
};

/* False only if memory ran out. Without the privilege to have them, no records come. */
bool pmc_task_records_join(struct pmc_groups *groups, struct pmc_task_listener *listener);
void pmc_task_records_leave(struct pmc_groups *groups, struct pmc_task_listener *listener);

/* Gives every listener all that has happened up to now. */
void pmc_task_records_read(struct pmc_groups *groups);
/* Moves need a tracepoint, which names tasks and cgroups as the host's first namespaces do. */
bool pmc_task_records_show_moves(const struct pmc_groups *groups);
