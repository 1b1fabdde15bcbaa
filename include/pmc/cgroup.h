/* Cgroup paths, as text. Those that have passed the validator are canonical: "/", "/a/b". */
#pragma once

#include "pmc/error.h"

/* A new canonical path. Refuses "..", and drops a leading /sys/fs/cgroup, as people paste it. */
char *pmc_cgroup_canonical(const char *path, struct pmc_error *error);
/* Whether one canonical path is `root` or lies below it. */
bool pmc_cgroup_within(const char *path, const char *root);
