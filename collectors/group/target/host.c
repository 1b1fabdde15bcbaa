/* The whole host as a group's target. */
#include <strings.h>

#include "collectors/group/core/hotplug.h"
#include "collectors/group/core/target.h"
#include "cpu_times.h"
#include "types.h"

/* The preset as the defaults have it. Events that are named one by one get the PMU's counters. */
static bool is_plain_ipc(const struct pmc_group *group, const struct pmc_set *set)
{
    const struct pmc_group_spec *spec = group->spec;

    return spec->preset && strcasecmp(spec->preset, "ipc") == 0 && !group->metrics &&
           set->count == 2 && pmc_group_spec_levels(spec) == PMC_LEVEL_ALL &&
           !pmc_group_spec_filters(spec);
}

static bool open_host(struct pmc_group *group, struct pmc_error *error)
{
    struct pmc_target *target = pmc_target_new(group, NULL, error);

    if (!target)
        return false;
    pmc_sets_foreach(set, group)
        if (is_plain_ipc(group, &set->set))
            set->set.backend = &pmc_ipc_backend;
    target->attached = true;
    return pmc_group_follow_cpus(group, error);
}

static void describe(const struct pmc_group *group, json_t *document)
{
    if (group->set_count && group->sets[0].set.backend == &pmc_ipc_backend)
        json_object_set_new(document, "source", pmc_ipc_source(group->module->counters));
}

const struct pmc_target_type pmc_host_target = {
    .open = open_host, .cpu_times = pmc_host_cpu_times, .describe = describe};
