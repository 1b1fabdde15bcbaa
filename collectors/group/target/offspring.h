/*
 * The children that a process's counters miss: those that it had before it was counted, and those
 * that outlive it. Either is a gap.
 */
#pragma once

#include "collectors/group/core/group.h"
#include "task.h"

/* An event on each thread that counts nothing, and that offspring inherit. Starts zeroed. */
struct pmc_offspring {
    struct pmc_encoding encoding;
    struct pmc_set_event event;
    struct pmc_set set;
    struct pmc_table table;
    struct pmc_counter counter;
};

bool pmc_offspring_open(struct pmc_offspring *offspring, const struct pmc_group *group);
/* Safe on one that is not open. */
void pmc_offspring_close(struct pmc_offspring *offspring);

/* Once the counters are on those threads. */
void pmc_offspring_check_start(const struct pmc_group *group, const struct pmc_threads *threads);
/* Once the process has ended. */
void pmc_offspring_check_end(const struct pmc_offspring *offspring, const struct pmc_group *group);
