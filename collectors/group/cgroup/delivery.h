/* The way of one of BPF's rows up the tree, to each subscription at or above its cgroup. */
#pragma once

#include "tree.h"

void pmc_cgroup_deliver(const struct pmc_cgroup_tree *tree, const struct pmc_attributed_row *row);
