/* Cgroups as rows and their events as columns, with the busiest first. */
#pragma once

#include "table.h"

/*
 * A row is {"name": path, "values": {COLUMN: number}}, and may have a "node", a "group" and "gone".
 * A metric that is a ratio is given in percent, with a % after its name.
 */

/* Adds to a row's values: one event can have rows or series on several PMUs and sockets. */
void pmc_values_add(json_t *values, const char *column, double amount);
/* Sets a metric, of which `labels` has "metric", and may have "unit" and "pmu". */
void pmc_values_set_metric(json_t *values, const json_t *labels, double value);
/* Adds "IPC" if there are instructions and cycles. */
void pmc_values_add_ipc(json_t *values);

/* A new object whose keys are the columns of all the rows, in the order in which they come. */
json_t *pmc_cgroup_columns(const json_t *rows);
/* The column that the user means, in any letter case; the first for NULL; NULL if there is none. */
const char *pmc_cgroup_column_find(json_t *columns, const char *wanted);

/*
 * Prints the rows as they stand, with their counts in `format`. To fit the width it leaves out any
 * column but `sorted`, and the start of long paths. Returns how many columns it left out.
 */
size_t pmc_cgroup_table_print(FILE *out, json_t *rows, json_t *columns, const char *sorted,
                              enum pmc_cell_format format, size_t width);
