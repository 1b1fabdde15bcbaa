/* The feed of the times for which a cgroup's tasks wait for a CPU, and of whom they wait for. */
#include "collectors/group/core/listener.h"
#include "collectors/group/core/neighbours.h"
#include "types.h"

static bool open_feed(struct pmc_feed *feed, struct pmc_error *error)
{
    struct pmc_group *group = feed->group;

    feed->state = pmc_attribution_of_waits(pmc_group_attribution(group), &group->spec->cpus, error);
    if (feed->state)
        pmc_cgroup_tree_name_neighbours(group->module->follower.tree, true);
    return feed->state != NULL;
}

static void close_feed(struct pmc_feed *feed)
{
    struct pmc_attribution_user *user = feed->state;

    if (!user)
        return;
    feed->state = NULL;
    pmc_attribution_user_free(user);
    pmc_cgroup_tree_name_neighbours(feed->group->module->follower.tree, false);
}

static bool add(struct pmc_feed *feed, struct pmc_target *target)
{
    return pmc_set_row(&feed->set, pmc_table_of(feed, target), -1, 0) != NULL;
}

static void run(struct pmc_feed *feed, bool running)
{
    pmc_attribution_run(feed->state, running);
}

static void repair(struct pmc_feed *feed, struct pmc_uncounted *uncounted PMC_UNUSED)
{
    pmc_attribution_update(feed->state);
}

static void queue(struct pmc_feed *feed)
{
    if (feed->group->run.running)
        pmc_attribution_queue(pmc_group_attribution(feed->group));
}

static uint64_t time_for(enum pmc_tool tool, const struct pmc_cgroup_counts *counts)
{
    const __u64 *cells = counts->row->cells;

    switch (tool) {
    case PMC_TOOL_RUNQUEUE_WAIT:
        return counts->kind == PMC_COUNTS_OWN ? cells[PMC_BPF_WAIT] : 0;
    case PMC_TOOL_THROTTLED:
        return counts->kind == PMC_COUNTS_OWN ? cells[PMC_BPF_THROTTLED] : 0;
    case PMC_TOOL_RUNQUEUE_WAIT_OTHERS:
        return counts->kind == PMC_COUNTS_WAITED ? cells[0] : 0;
    default:
        return counts->kind == PMC_COUNTS_CAUSED ? cells[0] : 0;
    }
}

/* The group's own match that holds the neighbour, or else its service, or else just its cgroup. */
static const struct pmc_cgroup_node *node_to_name(const struct pmc_group *group,
                                                  const struct pmc_cgroup_counts *counts)
{
    const struct pmc_cgroup_node *named = counts->neighbour;

    for (const struct pmc_cgroup_node *node = named; node != counts->common; node = node->parent) {
        const struct pmc_cgroup_subscription *match =
            pmc_cgroup_subscription_of(node, &group->listener->tree);

        if (match && match->counts)
            return node;
        if (node->roles & 1U << PMC_SERVICE)
            named = node;
    }
    return *named->path ? named : named->parent;
}

static void name_pod(const struct pmc_groups *module, const struct pmc_cgroup_node *node,
                     struct pmc_neighbour *neighbour)
{
    struct pmc_cgroup_layout layout;
    struct pmc_pod_name name;

    if (neighbour->pod || !module->pod_names.started)
        return;
    pmc_cgroup_tree_identify(module->follower.tree, node, &layout);
    if (pmc_pod_names_find(&module->pod_names, &layout, &name))
        pmc_neighbour_name(neighbour, name.namespace, name.pod);
}

static void add_neighbour(struct pmc_target *target, const struct pmc_cgroup_counts *counts)
{
    const struct pmc_group *group = target->group;
    bool is_kernel = counts->row->neighbour == PMC_BPF_KERNEL_THREADS;

    /* A job learns how long it waited, and not for whom. */
    if (group->object->job || !counts->neighbour)
        return;
    const struct pmc_cgroup_node *node = node_to_name(group, counts);
    struct pmc_neighbour *neighbour = pmc_neighbour_for(
        &target->neighbours, is_kernel ? "kernel threads" : node->path, group->marks.count);
    if (!neighbour)
        return;
    neighbour->time += counts->row->cells[0];
    name_pod(group->module, node, neighbour);
}

static void take(struct pmc_feed *feed, struct pmc_target *target,
                 const struct pmc_cgroup_counts *counts)
{
    struct pmc_delta delta;
    uint64_t scope;

    if (!pmc_attribution_covers(feed->state, counts->row, &scope))
        return;
    pmc_delta_clear(&delta, 0);
    if (counts->kind == PMC_COUNTS_OWN) {
        delta.enabled = counts->row->cells[PMC_BPF_TIME];
        delta.running = delta.enabled;
    }
    for (size_t i = 0; i < feed->set.count; i++)
        delta.values[i] = time_for(pmc_event_at(feed, i)->tool, counts);
    pmc_totals_add(pmc_table_of(feed, target)->rows, &delta, 0);
    if (counts->kind == PMC_COUNTS_WAITED)
        add_neighbour(target, counts);
}

const struct pmc_feed_type pmc_waits_feed = {
    .name = "waits",
    .open = open_feed,
    .close = close_feed,
    .add = add,
    .run = run,
    .repair = repair,
    .queue = queue,
    .take = take,
};
