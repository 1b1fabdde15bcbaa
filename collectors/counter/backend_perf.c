/* The plain back end: each handle is one perf_event group. */
#include "module.h"
#include "perf_group.h"

static size_t descriptors(const struct pmc_set *set, struct pmc_perf_target target)
{
    return pmc_perf_group_descriptors(set, target, 0);
}

static struct pmc_handle *open_handle(const struct pmc_set *set, struct pmc_perf_target target,
                                      size_t *culprit)
{
    return (struct pmc_handle *)pmc_perf_group_open(set, target, NULL, 0, culprit);
}

static void run(struct pmc_handle *handle, enum pmc_set_state state)
{
    pmc_perf_group_run((struct pmc_perf_group *)handle, state);
}

static unsigned read_handle(struct pmc_handle *handle, struct pmc_delta *delta)
{
    struct pmc_perf_group *group = (struct pmc_perf_group *)handle;
    struct pmc_sample sample;
    unsigned news = pmc_perf_group_read(group, &sample);

    if (news != PMC_READ_FAILED)
        pmc_perf_group_advance(group, &sample, delta);
    return news;
}

static void close_handle(struct pmc_handle *handle)
{
    struct pmc_perf_group *group = (struct pmc_perf_group *)handle;
    const struct pmc_set *set = group->set;

    if (!set->slow_to_close || !pmc_closer_take(&set->counters->closer, group))
        pmc_perf_group_close(group);
}

const struct pmc_backend pmc_perf_backend = {
    .descriptors = descriptors,
    .open = open_handle,
    .run = run,
    .read = read_handle,
    .close = close_handle,
};
