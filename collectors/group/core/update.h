/* From the kernel's counters to a group's totals and gaps. */
#pragma once

#include "group.h"

/* Brings the totals and the gaps up to date. False if a read failed. */
bool pmc_group_update(struct pmc_group *group);
/* Reads every counter and drops what it has counted. False if a read failed. */
bool pmc_group_discard(struct pmc_group *group);
/* Has every counter run or stand still, as the group does. */
void pmc_group_switch(struct pmc_group *group);
/* Takes a target's last counts and closes its handles. */
void pmc_group_close(struct pmc_group *group, struct pmc_target *target);
/* The same for good, since the group's one target has ended. */
void pmc_group_finish(struct pmc_group *group);
