/* Top-down metrics in the order of their tree. */
#pragma once

#include <jansson.h>

/*
 * A new list of copies of a reading's `metrics`, in which each is followed by its children. Each
 * has a "depth": how many of its ancestors are in the list.
 */
json_t *pmc_metric_tree(const json_t *metrics);
