#include "delivery.h"

/* From a node up to, and not including, `end`. */
static void deliver_upwards(const struct pmc_cgroup_node *node, const struct pmc_cgroup_node *end,
                            const struct pmc_cgroup_counts *counts)
{
    struct pmc_cgroup_subscription *subscription;

    for (; node != end; node = node->parent)
        LIST_FOREACH(subscription, &node->subscriptions, link)
            if (subscription->counts)
                subscription->take(subscription, counts);
}

/* NULL if either is. */
static const struct pmc_cgroup_node *common_ancestor(const struct pmc_cgroup_node *first,
                                                     const struct pmc_cgroup_node *second)
{
    while (first && second && first != second) {
        if (first->depth > second->depth)
            first = first->parent;
        else
            second = second->parent;
    }
    return first == second ? first : NULL;
}

/* To a cgroup that holds both, it is a wait among its own tasks. */
static void deliver_wait(const struct pmc_cgroup_tree *tree, const struct pmc_attributed_row *row)
{
    const struct pmc_cgroup_node *waiter = pmc_cgroup_tree_find(tree, row->cgroup);
    const struct pmc_cgroup_node *neighbour = row->neighbour == PMC_BPF_KERNEL_THREADS
                                                  ? tree->root
                                                  : pmc_cgroup_tree_find(tree, row->neighbour);
    struct pmc_cgroup_counts counts = {PMC_COUNTS_WAITED, row, neighbour,
                                       common_ancestor(waiter, neighbour)};

    deliver_upwards(waiter, counts.common, &counts);
    counts.kind = PMC_COUNTS_CAUSED;
    deliver_upwards(neighbour, counts.common, &counts);
}

void pmc_cgroup_deliver(const struct pmc_cgroup_tree *tree, const struct pmc_attributed_row *row)
{
    struct pmc_cgroup_counts counts = {PMC_COUNTS_OWN, .row = row};
    const struct pmc_cgroup_listener *listener;

    if (row->neighbour) {
        deliver_wait(tree, row);
    } else if (row->cgroup != PMC_BPF_NO_ONE) {
        deliver_upwards(pmc_cgroup_tree_find(tree, row->cgroup), NULL, &counts);
    } else {
        LIST_FOREACH(listener, &tree->listeners, link)
            if (listener->unattributed)
                listener->unattributed(listener->data, row);
    }
}
