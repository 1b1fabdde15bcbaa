/* What all groups share, and the calls that go to them all. */
#include <stdlib.h>

#include "core/run.h"
#include "pmc/group.h"
#include "pmc/sampler.h"

static void host_changed(void *data)
{
    const struct pmc_groups *groups = data;
    struct pmc_group *group;

    LIST_FOREACH(group, &groups->open, link)
        if (group->run.open) /* one that has finished meanwhile still leads to the next */
            pmc_group_repair(group);
}

static void names_changed(void *data)
{
    const struct pmc_groups *groups = data;
    struct pmc_group *group;

    LIST_FOREACH(group, &groups->open, link)
        if (group->type->rename)
            group->type->rename(group);
}

struct pmc_groups *pmc_groups_new(struct pmc_host *host, struct pmc_catalogue *catalogue,
                                  struct pmc_counters *counters, struct pmc_error *error)
{
    struct pmc_groups *groups = malloc(sizeof *groups);

    if (!groups) {
        pmc_fail_memory(error);
        return NULL;
    }
    *groups = (struct pmc_groups){
        .host = host,
        .catalogue = catalogue,
        .counters = counters,
        .sampler = pmc_sampler_new(host, "sample/groups"),
        .listener = {host_changed, .data = groups},
        .pod_names = {host, names_changed, .data = groups},
    };
    pmc_host_listen(host, &groups->listener);
    pmc_cgroup_watcher_start(&groups->watcher, host);
    if (!groups->sampler)
        pmc_fail_memory(error);
    else if (pmc_cgroup_follower_init(&groups->follower, host, counters, error))
        return groups;
    pmc_groups_free(groups);
    return NULL;
}

void pmc_groups_free(struct pmc_groups *groups)
{
    if (!groups)
        return;
    LIST_REMOVE(&groups->listener, link);
    pmc_cgroup_follower_end(&groups->follower);
    pmc_sampler_free(groups->sampler);
    pmc_cgroup_watcher_end(&groups->watcher);
    json_decref(groups->bpf_check);
    free(groups);
}

void pmc_groups_fetch(struct pmc_groups *groups)
{
    struct pmc_group *group;

    LIST_FOREACH(group, &groups->open, link)
        pmc_group_queue(group);
    pmc_counters_fetch(groups->counters);
}
