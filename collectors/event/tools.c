#include "tools.h"

#include <limits.h>
#include <stdio.h>
#include <strings.h>
#include <sys/capability.h>
#include <unistd.h>

static const struct {
    const char *name, *description;
} tools[PMC_TOOLS] = {
    [PMC_TOOL_DURATION] = {"duration_time", "Nanoseconds for which the group counted"},
    [PMC_TOOL_USER] = {"user_time", "Nanoseconds for which the target ran in user space"},
    [PMC_TOOL_SYSTEM] = {"system_time", "Nanoseconds for which the target ran in the kernel"},
    [PMC_TOOL_RUNQUEUE_WAIT] = {"runqueue-wait",
                                "Nanoseconds for which a cgroup's tasks waited for a CPU"},
    [PMC_TOOL_RUNQUEUE_WAIT_OTHERS] = {"runqueue-wait-others",
                                       "The part of runqueue-wait in which a task outside the "
                                       "cgroup had the CPU"},
    [PMC_TOOL_RUNQUEUE_WAIT_CAUSED] = {"runqueue-wait-caused",
                                       "Nanoseconds for which tasks outside a cgroup waited while "
                                       "it had the CPU"},
    [PMC_TOOL_THROTTLED] = {"throttled-time",
                            "Nanoseconds for which a cgroup's CPU quota held it back"},
};

enum pmc_tool pmc_event_tool(const char *name)
{
    for (enum pmc_tool tool = PMC_TOOL_DURATION; tool < PMC_TOOLS; tool++)
        if (strcasecmp(name, tools[tool].name) == 0)
            return tool;
    return PMC_TOOL_NONE;
}

void pmc_tools_walk(struct pmc_walk *walk)
{
    for (enum pmc_tool tool = PMC_TOOL_DURATION; tool < PMC_TOOLS; tool++)
        walk->visit(walk, &(struct pmc_event_entry){tools[tool].name, PMC_TOOL_PMU,
                                                    tools[tool].description, NULL});
}

static bool has_capability(cap_value_t capability)
{
    cap_t own = cap_get_proc();
    cap_flag_value_t value = CAP_CLEAR;

    cap_get_flag(own, capability, CAP_EFFECTIVE, &value);
    cap_free(own);
    return value == CAP_SET;
}

bool pmc_tool_probe(const struct pmc_catalogue *catalogue, enum pmc_tool tool,
                    struct pmc_error *error)
{
    char path[PATH_MAX];

    if (tool < PMC_TOOL_RUNQUEUE_WAIT)
        return true;
    snprintf(path, sizeof path, "%s/kernel/btf/vmlinux", catalogue->host->sysfs);
    if (access(path, F_OK) != 0)
        return pmc_fail(error, PMC_UNSUPPORTED, "use a kernel with CONFIG_DEBUG_INFO_BTF",
                        "%s needs BPF, and the kernel has no BTF", tools[tool].name);
    if (!has_capability(CAP_SYS_ADMIN) && !(has_capability(CAP_BPF) && has_capability(CAP_PERFMON)))
        return pmc_fail(error, PMC_PERMISSION, "give the daemon CAP_BPF and CAP_PERFMON",
                        "%s needs BPF, which the daemon may not use", tools[tool].name);
    return true;
}
