#include "cpu_times.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "collectors/group/cgroup/hierarchy.h"
#include "pmc/file.h"
#include "pmc/process.h"

uint64_t pmc_ticks_to_nanoseconds(uint64_t ticks)
{
    return ticks * (PMC_SECOND / sysconf(_SC_CLK_TCK));
}

bool pmc_read_cpu_stat(const char *mount, const char *cgroup, uint64_t used[2])
{
    char text[128];
    uint64_t user, system;

    if (!pmc_read_text(text, sizeof text, "%s%s/cpu.stat", mount, cgroup) ||
        sscanf(text, "usage_usec %*u user_usec %" SCNu64 " system_usec %" SCNu64, &user, &system) !=
            2)
        return false;
    used[0] = user * PMC_MICROSECOND;
    used[1] = system * PMC_MICROSECOND;
    return true;
}

bool pmc_cgroup_cpu_times(const struct pmc_group *group, const struct pmc_target *target PMC_UNUSED,
                          uint64_t used[2])
{
    char mount[PATH_MAX];
    struct pmc_error ignored;

    return pmc_hierarchy_find(group->module->host, mount, &ignored) &&
           pmc_read_cpu_stat(mount, group->spec->cgroup, used);
}

bool pmc_process_cpu_times(const struct pmc_group *group,
                           const struct pmc_target *target PMC_UNUSED, uint64_t used[2])
{
    const struct pmc_needs *needs = &group->object->needs;
    struct pmc_process process;

    if (!pmc_process_read(group->module->host, needs->pid, &process) ||
        process.started != needs->pid_started)
        return false;
    used[0] = pmc_ticks_to_nanoseconds(process.user_ticks);
    used[1] = pmc_ticks_to_nanoseconds(process.system_ticks);
    return true;
}
