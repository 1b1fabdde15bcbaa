/* Brings the tree into line with the directories of the hierarchy, a little at a time. */
#pragma once

#include <sys/stat.h>

#include "tree.h"

/* Has a node's children looked at, and theirs in turn. */
void pmc_cgroup_scan_queue(struct pmc_cgroup_tree *tree, struct pmc_cgroup_node *node);
/* Looks at the next node's. False if none was queued. */
bool pmc_cgroup_scan_next(struct pmc_cgroup_tree *tree);

/* Who has made a cgroup, as far as its directory and its parent's tell. */
uid_t pmc_cgroup_maker(const struct stat *parent, const struct stat *child);
