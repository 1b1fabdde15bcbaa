#include "cpu_times.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "collectors/group/cgroup/hierarchy.h"
#include "pmc/file.h"

static uint64_t from_ticks(uint64_t ticks)
{
    return ticks * (PMC_SECOND / sysconf(_SC_CLK_TCK));
}

bool pmc_host_cpu_times(const struct pmc_group *group, const struct pmc_target *target PMC_UNUSED,
                        uint64_t used[2])
{
    const struct pmc_cpus *cpus = &group->spec->cpus;
    bool all = !pmc_cpus_count(cpus);
    uint64_t user, nice, system;
    char line[PATH_MAX];
    unsigned cpu;

    snprintf(line, sizeof line, "%s/stat", group->module->host->procfs);
    FILE *file = fopen(line, "re");
    if (!file)
        return false;
    used[0] = used[1] = 0;
    while (fgets(line, sizeof line, file) && strncmp(line, "cpu", 3) == 0) {
        if (sscanf(line, "%*s %" SCNu64 " %" SCNu64 " %" SCNu64, &user, &nice, &system) != 3 ||
            (line[3] == ' ' ? !all
                            : sscanf(line, "cpu%u", &cpu) != 1 || cpu >= PMC_MAX_CPUS ||
                                  !pmc_cpus_has(cpus, (int)cpu)))
            continue;
        used[0] += from_ticks(user + nice);
        used[1] += from_ticks(system);
    }
    fclose(file);
    return true;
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

/* With those of the children that it has waited for. */
bool pmc_process_cpu_times(const struct pmc_group *group,
                           const struct pmc_target *target PMC_UNUSED, uint64_t used[2])
{
    const struct pmc_needs *needs = &group->object->needs;
    uint64_t ticks[4], started;
    const char *fields;
    char text[1024];

    if (!pmc_read_text(text, sizeof text, "%s/%d/stat", group->module->host->procfs, needs->pid) ||
        !(fields = strrchr(text, ')')) ||
        sscanf(fields,
               ") %*c %*d %*d %*d %*d %*d %*u %*u %*u %*u %*u %" SCNu64 " %" SCNu64 " %" SCNu64
               " %" SCNu64 " %*d %*d %*d %*d %" SCNu64,
               &ticks[0], &ticks[1], &ticks[2], &ticks[3], &started) != 5 ||
        started != needs->pid_started)
        return false;
    used[0] = from_ticks(ticks[0] + ticks[2]);
    used[1] = from_ticks(ticks[1] + ticks[3]);
    return true;
}
