/* A group's place among those who listen to the cgroup tree, and what concerns any such group. */
#pragma once

#include "group.h"

struct pmc_group_listener {
    struct pmc_cgroup_listener tree; /* its `data` is the group */
    uint64_t unattributed;           /* nanoseconds of CPU time that went to no cgroup */
};

/* The type may then give the listener more functions of its own. */
bool pmc_group_listen(struct pmc_group *group, struct pmc_error *error);
/* After the feeds are closed. Safe if it does not listen. */
void pmc_group_stop_listening(struct pmc_group *group);

static inline struct pmc_attribution *pmc_group_attribution(const struct pmc_group *group)
{
    return group->listener ? group->module->follower.attribution : NULL;
}
