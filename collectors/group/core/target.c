#include "target.h"

#include <errno.h>
#include <stdlib.h>

#include "neighbours.h"
#include "pmc/file.h"
#include "pmc/text.h"

static size_t aligned(size_t size)
{
    return (size + sizeof(max_align_t) - 1) / sizeof(max_align_t) * sizeof(max_align_t);
}

/* The feeds' states follow the target, so that a scrape finds them all in one place. */
static struct pmc_target *allocate(const struct pmc_group *group)
{
    size_t head = aligned(sizeof(struct pmc_target) +
                          group->plan.feed_count * sizeof(struct pmc_target_feed));
    size_t size = head;

    pmc_feeds_foreach(feed, group)
        size += aligned(feed->type->target_state_size);
    struct pmc_target *target = calloc(1, size);
    if (!target)
        return NULL;

    char *state = (char *)target + head;
    pmc_feeds_foreach(feed, group) {
        target->feeds[feed->index].state = state;
        state += aligned(feed->type->target_state_size);
    }
    return target;
}

struct pmc_target *pmc_target_new(struct pmc_group *group, const char *cgroup,
                                  struct pmc_error *error)
{
    struct pmc_target *target = allocate(group);
    bool whole = true;

    if (!target) {
        pmc_fail_memory(error);
        return NULL;
    }
    target->group = group;
    target->cgroup = cgroup;
    target->created = pmc_wall_clock();
    TAILQ_INSERT_TAIL(&group->targets, target, link);
    pmc_feeds_foreach(feed, group)
        whole &= feed->type->add(feed, target);
    if (whole)
        return target;
    pmc_target_free(target);
    pmc_fail_memory(error);
    return NULL;
}

void pmc_target_free(struct pmc_target *target)
{
    struct pmc_group *group = target->group;

    pmc_feeds_foreach(feed, group) {
        if (feed->type->remove)
            feed->type->remove(feed, target);
        pmc_table_clear(pmc_table_of(feed, target));
    }
    TAILQ_REMOVE(&group->targets, target, link);
    while (target->windows) {
        struct pmc_window *window = target->windows;

        target->windows = window->next;
        pmc_labels_free(window->labels);
        free(window);
    }
    pmc_neighbours_free(target->neighbours);
    pmc_labels_free(target->labels);
    free(target);
}

static bool row_shows_work(const struct pmc_feed *feed, const struct pmc_totals *row)
{
    if (feed->pmu)
        return row->enabled.now > 0;
    for (size_t i = 0; i < row->count; i++)
        if (row->events[i].raw.now && pmc_event_at(feed, i)->tool != PMC_TOOL_DURATION)
            return true;
    return false;
}

bool pmc_target_has_run(const struct pmc_target *target)
{
    pmc_feeds_foreach(feed, target->group)
        pmc_rows_foreach(row, pmc_table_of(feed, target))
            if (row_shows_work(feed, row))
                return true;
    return false;
}

void pmc_target_take(struct pmc_target *target, const struct pmc_cgroup_counts *counts)
{
    pmc_feeds_foreach(feed, target->group)
        if (feed->type->take && feed->state)
            feed->type->take(feed, target, counts);
}

struct pmc_labels *pmc_target_labels(const struct pmc_target *target, const char *set,
                                     const char *pmu, const uint64_t *scope)
{
    static const char *const scope_names[] = {
        [PMC_BY_CPU] = "cpu", [PMC_BY_SOCKET] = "socket", [PMC_BY_HOST] = NULL};
    enum { OWN = 4, OF_LISTING = 8, MOST = OWN + OF_LISTING + 1 };
    const struct pmc_group *group = target->group;
    const char *pairs[2 * MOST + 1] = {
        "group", group->object->name, "job_id", group->object->job, "set", set, "pmu", pmu};
    const char *scope_name = scope_names[group->spec->aggregate];
    char id[PMC_DECIMAL_SIZE];
    size_t count = 2 * (size_t)OWN;

    for (size_t i = 0; target->listing && target->listing->labels->pairs[i]; i += 2) {
        const char **pair = &target->listing->labels->pairs[i];

        pairs[count++] = pair[0];
        pairs[count++] = pmc_unless_labelled(group, pair[0], pair[1]);
    }
    if (scope && scope_name) {
        pairs[count++] = scope_name;
        pairs[count] = pmc_decimal(id, *scope);
    }
    return pmc_labels_from(pairs);
}

struct pmc_labels *pmc_target_own_labels(struct pmc_target *target)
{
    if (!target->labels)
        target->labels = pmc_target_labels(target, NULL, NULL, NULL);
    return target->labels;
}

const char *pmc_unless_labelled(const struct pmc_group *group, const char *name, const char *value)
{
    return json_object_get(group->spec->common.labels, name) ? NULL : value;
}

void pmc_feed_cpus(const struct pmc_feed *feed, struct pmc_cpus *cpus)
{
    const struct pmc_group *group = feed->group;

    pmc_pmu_cpus_for(group->module->catalogue, feed->pmu, &group->spec->cpus, cpus);
}

uint64_t pmc_group_scope(const struct pmc_group *group, int cpu)
{
    uint64_t socket;

    if (group->spec->aggregate != PMC_BY_SOCKET)
        return group->spec->aggregate == PMC_BY_CPU ? cpu : 0;
    bool known = pmc_read_u64(&socket, "%s/devices/system/cpu/cpu%d/topology/physical_package_id",
                              group->module->host->sysfs, cpu);
    return known ? socket : 0;
}

bool pmc_feed_refusal(const struct pmc_feed *feed, const char *cgroup, size_t culprit,
                      struct pmc_error *error)
{
    const struct pmc_set *set = &feed->set;
    const char *what = pmc_event_at(feed, culprit < set->count ? culprit : 0)->name;
    int number = errno;

    if (number == ENOBUFS && set->boundaries)
        return pmc_fail(error, PMC_LIMIT,
                        "give the daemon CAP_IPC_LOCK, raise its limit on locked memory "
                        "(LimitMEMLOCK=, or ulimit -l), or name fewer cpus",
                        "a filter on interrupts or idle time locks %d MiB for each CPU, and the "
                        "limit is reached",
                        PMC_RING_SIZE >> 20);
    if (number == ENOENT && cgroup)
        return pmc_fail(error, PMC_UNSUPPORTED,
                        "write any controller, such as +pids, to the root's "
                        "cgroup.subtree_control; or mount perf_event's version 1 hierarchy",
                        "the perf_event controller does not know the cgroup %s", cgroup);
    if (culprit >= set->count && set->boundaries)
        what = "the tracepoints that the filter needs";
    return pmc_host_refusal(feed->group->module->host, what, number, error);
}
