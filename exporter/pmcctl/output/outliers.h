/* One table's rows from many nodes: equal ones are folded, and those that stand out come first. */
#pragma once

#include "views.h"

/*
 * Takes rows that each have a "node", and returns a new list. In that, "node" is a range of nodes,
 * and a row that stands out says how under "odd".
 */
json_t *pmc_rows_compare(json_t *rows, const struct pmc_table_view *view);

/* The median of a member, over the rows that have it; 0 if none does. */
double pmc_rows_median(const json_t *rows, const char *key);
