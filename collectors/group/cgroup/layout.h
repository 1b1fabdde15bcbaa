/* What a cgroup's path tells of it, under systemd, the container runtimes, Kubernetes and Slurm. */
#pragma once

#include <limits.h>

#include "pmc/util.h"

enum pmc_cgroup_role { PMC_SERVICE, PMC_CONTAINER, PMC_POD, PMC_SLURM_JOB };

/* By role, then NULL: the words that `cgroups` takes in place of a pattern. */
extern const char *const pmc_cgroup_words[];

enum { PMC_CONTAINER_ID_LENGTH = 64, PMC_POD_UID_LENGTH = 36 };

/* Each text is empty if the path does not tell it. */
struct pmc_cgroup_layout {
    unsigned roles;  /* of the cgroup itself, as bits; none that a cgroup above it has */
    unsigned within; /* those, and the roles of all above it */
    char systemd_unit[NAME_MAX + 1]; /* the innermost */
    char container_id[PMC_CONTAINER_ID_LENGTH + 1];
    char pod_uid[PMC_POD_UID_LENGTH + 1];
    char slurm_job_id[21];
    bool rootless;  /* a user chose that container's id */
    bool displaced; /* it is a pod's container, and lies outside the pod's own cgroup */
};

/*
 * Root has made the first `trusted` bytes of the path. Whoever makes a cgroup chooses its name, so
 * only those can be a Kubernetes pod or a job, and nothing inside a container is anything but part
 * of it, or a service.
 */
void pmc_cgroup_layout_read(const char *path, size_t trusted, struct pmc_cgroup_layout *layout);
