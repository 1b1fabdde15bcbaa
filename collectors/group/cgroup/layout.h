/* What a cgroup's path tells of it, under systemd, the container runtimes, Kubernetes and Slurm. */
#pragma once

#include <limits.h>

#include "pmc/util.h"

enum pmc_cgroup_role { PMC_SERVICE, PMC_CONTAINER, PMC_POD, PMC_SLURM_JOB };

/* By role, then NULL: the words that `cgroups` takes in place of a pattern. */
extern const char *const pmc_cgroup_words[];

/* Each text is empty if the path does not tell it. Where it tells several, the innermost counts. */
struct pmc_cgroup_layout {
    unsigned roles; /* of the cgroup itself, as bits */
    char systemd_unit[NAME_MAX + 1];
    char container_id[65];
    char pod_uid[37];
    char slurm_job_id[21];
};

void pmc_cgroup_layout_read(const char *path, struct pmc_cgroup_layout *layout);
