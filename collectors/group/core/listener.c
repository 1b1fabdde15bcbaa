#include "listener.h"

#include <stdlib.h>

static void rows_lost(void *data)
{
    const struct pmc_group *group = data;
    struct pmc_error cause;

    pmc_error_set(&cause, PMC_LIMIT, "give the daemon more CPU time; a reset clears this",
                  "BPF's table filled up before it was read, so some counts are too low");
    if (group->run.running)
        pmc_gaps_set_lasting(&group->object->gaps, "records", &cause);
}

static void unattributed(void *data, const struct pmc_attributed_row *row)
{
    const struct pmc_group *group = data;
    const struct pmc_cpus *cpus = &group->spec->cpus;

    if (group->run.running && (pmc_cpus_has(cpus, row->cpu) || !pmc_cpus_count(cpus)))
        group->listener->unattributed += row->cells[PMC_BPF_TIME];
}

bool pmc_group_listen(struct pmc_group *group, struct pmc_error *error)
{
    struct pmc_group_listener *listener = malloc(sizeof *listener);

    if (!listener)
        return pmc_fail_memory(error);
    *listener = (struct pmc_group_listener){
        .tree = {.rows_lost = rows_lost, .unattributed = unattributed, .data = group}};
    if (!pmc_cgroup_follower_listen(&group->module->follower, &listener->tree, error)) {
        free(listener);
        return false;
    }
    group->listener = listener;
    pmc_pod_names_start(&group->module->pod_names);
    return true;
}

void pmc_group_stop_listening(struct pmc_group *group)
{
    struct pmc_groups *module = group->module;

    if (!group->listener)
        return;
    pmc_cgroup_follower_leave(&module->follower, &group->listener->tree);
    free(group->listener);
    group->listener = NULL;
    if (!module->follower.tree)
        pmc_pod_names_end(&module->pod_names);
}
