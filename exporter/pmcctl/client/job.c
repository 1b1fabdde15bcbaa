#include "job.h"

#include <limits.h>
#include <stdlib.h>

#include "pmc/cgroup.h"

static bool holds_us(const json_t *grant)
{
    const char *cgroup = pmc_member_text(grant, "cgroup");
    FILE *own = cgroup ? fopen("/proc/self/cgroup", "re") : NULL;
    char line[PATH_MAX];
    bool holds = false;

    while (own && !holds && fgets(line, sizeof line, own)) {
        line[strcspn(line, "\n")] = '\0';
        holds = pmc_cgroup_within(strchr(line, '/') ?: "", cgroup);
    }
    if (own)
        fclose(own);
    return holds;
}

/* The tasks of a heterogeneous job all have its leader's SLURM_JOB_ID, so the cgroup goes first. */
static const json_t *find_own_grant(const json_t *grants)
{
    json_t *grant, *holding = NULL;
    size_t index, count = 0;

    json_array_foreach(grants, index, grant)
        if (holds_us(grant)) {
            holding = grant;
            count++;
        }
    return count == 1 ? holding : pmc_list_find(grants, "job", getenv("SLURM_JOB_ID"));
}

bool pmc_job_choose(json_t *document, const json_t *host, struct pmc_error *error)
{
    const json_t *grants = json_object_get(json_object_get(host, "caller"), "grants");
    const json_t *grant = find_own_grant(grants);

    if (json_object_get(document, "job"))
        return true;
    if (!grant && json_array_size(grants) > 1)
        return pmc_fail(error, PMC_CONFLICT, "choose one with --job", "you hold %zu grants",
                        json_array_size(grants));
    json_object_set(document, "job", json_object_get(grant ?: json_array_get(grants, 0), "job"));
    return true;
}
