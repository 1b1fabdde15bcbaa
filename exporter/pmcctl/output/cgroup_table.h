/* Cgroups as rows and their events as columns, with the busiest first. */
#pragma once

#include "table.h"

/*
 * A row is {"name", "values": {COLUMN: number}}, and may have a "node", a "group" and "gone".
 * `metrics` is an object that the rows share: {COLUMN: unit} for each column that is no raw count.
 */
struct pmc_cgroup_table {
    json_t *rows, *columns, *metrics;
    const char *sorted;          /* a key of `columns`, or NULL for the name */
    enum pmc_cell_format format; /* of the counts */
};

/*
 * Puts a metric among the values, from an entry like those of a reading. A ratio is given in
 * percent, with a % after its name.
 */
void pmc_values_put_metric(json_t *values, json_t *metrics, const json_t *entry);
/* The column for values under that name, whether of a count or a metric. */
struct pmc_column pmc_values_column(const char *name, const json_t *metrics,
                                    enum pmc_cell_format format);
/* How much of a line it takes, with the gap before it. */
size_t pmc_values_column_width(const struct pmc_column *column);

/* A new string: NAMESPACE/POD/CONTAINER where the cgroup's labels tell them, or else its path. */
json_t *pmc_cgroup_name(const json_t *labels);
bool pmc_cgroup_is_sandbox(const json_t *labels);

/* A new object whose keys are the columns of all the rows, in the order in which they come. */
json_t *pmc_cgroup_columns(const json_t *rows);
/* Whether the user means that column: in any letter case, and with or without its %. */
bool pmc_values_column_is(const char *column, const char *wanted);
/* The column that the user means; the first for NULL; NULL if there is none. */
const char *pmc_cgroup_column_find(json_t *columns, const char *wanted);

void pmc_cgroup_table_sort(const struct pmc_cgroup_table *table);
/*
 * Prints the rows as they stand, with metrics before counts. To fit the width it leaves out any
 * column but `sorted`, and the start of long paths. Returns how many columns it left out.
 */
size_t pmc_cgroup_table_print(FILE *out, const struct pmc_cgroup_table *table, size_t width);
