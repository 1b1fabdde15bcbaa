#include "tree.h"

#include <stdlib.h>

#include "document.h"

struct metric_tree {
    const json_t *metrics;
    json_t *ordered;
    bool *placed; /* by index, so that parents in a circle end too */
};

/* A hybrid CPU has a tree for each kind of core. */
static bool is_child(const json_t *metric, const json_t *parent)
{
    const char *pmu = pmc_member_text(parent, "pmu");

    return pmc_member_is(metric, "parent", pmc_member_text(parent, "metric")) &&
           (!pmu || pmc_member_is(metric, "pmu", pmu));
}

static bool has_parent(const json_t *metrics, const json_t *metric)
{
    json_t *other;
    size_t index;

    json_array_foreach(metrics, index, other)
        if (is_child(metric, other))
            return true;
    return false;
}

static void place(struct metric_tree *tree, size_t index, int depth)
{
    json_t *metric = json_array_get(tree->metrics, index), *copy, *other;
    size_t other_index;

    if (tree->placed[index])
        return;
    tree->placed[index] = true;
    copy = json_copy(metric);
    json_object_set_new(copy, "depth", json_integer(depth));
    json_array_append_new(tree->ordered, copy);
    json_array_foreach(tree->metrics, other_index, other)
        if (is_child(other, metric))
            place(tree, other_index, depth + 1);
}

json_t *pmc_metric_tree(const json_t *metrics)
{
    size_t count = json_array_size(metrics);
    struct metric_tree tree = {metrics, json_array(), calloc(count + 1, sizeof *tree.placed)};

    if (!tree.placed)
        return tree.ordered;
    for (size_t i = 0; i < count; i++)
        if (!has_parent(metrics, json_array_get(metrics, i)))
            place(&tree, i, 0);
    for (size_t i = 0; i < count; i++)
        place(&tree, i, 0);
    free(tree.placed);
    return tree.ordered;
}
