/* The kernel's word of each cgroup that is made or removed, from BPF or else from inotify. */
#pragma once

#include "tree.h"

/* Starts zeroed but for the tree. */
struct pmc_cgroup_notifications {
    struct pmc_cgroup_tree *tree;
    bool wants_drain; /* BPF's table is filling up */
    uint64_t missed_of_root, missed_of_tenants, missed[PMC_BPF_TENANTS];
};

int pmc_cgroup_notifications_descriptor(const struct pmc_cgroup_notifications *notifications);
/* Applies them to the tree. If some were missed, the tree then wants a scan. */
void pmc_cgroup_notifications_read(struct pmc_cgroup_notifications *notifications);
