#include "cgroup_table.h"

#include <stdlib.h>

#include "terminal.h"

enum { COLUMN_SIZE = 256, MIN_PATH_WIDTH = 32, RATE_WIDTH = 5, GAP = 2 };

void pmc_values_add(json_t *values, const char *column, double amount)
{
    json_object_set_new(values, column, json_real(pmc_member_number(values, column) + amount));
}

void pmc_values_set_metric(json_t *values, const json_t *labels, double value)
{
    bool is_ratio = pmc_member_is(labels, "unit", "ratio");
    const char *pmu = pmc_member_text(labels, "pmu");
    char column[COLUMN_SIZE];

    snprintf(column, sizeof column, "%s%s%s%s", pmu ?: "", pmu ? "/" : "",
             pmc_member_text(labels, "metric") ?: "", is_ratio ? "%" : "");
    json_object_set_new(values, column, json_real(is_ratio ? 100 * value : value));
}

void pmc_values_add_ipc(json_t *values)
{
    double cycles = pmc_member_number(values, "cycles");

    if (json_object_get(values, "instructions") && cycles > 0)
        json_object_set_new(values, "IPC",
                            json_real(pmc_member_number(values, "instructions") / cycles));
}

json_t *pmc_cgroup_columns(const json_t *rows)
{
    json_t *columns = json_object(), *row;
    size_t index;

    json_array_foreach(rows, index, row)
        json_object_update_missing(columns, json_object_get(row, "values"));
    return columns;
}

const char *pmc_cgroup_column_find(json_t *columns, const char *wanted)
{
    size_t length = wanted ? strlen(wanted) : 0;
    const char *column;
    json_t *value;

    json_object_foreach(columns, column, value)
        if (!wanted || (!strncasecmp(column, wanted, length) &&
                        (!column[length] || !strcmp(column + length, "%"))))
            return column;
    return NULL;
}

/* The end of a path is what tells containers apart. */
static void shorten_path(json_t *row, size_t width)
{
    const char *path = pmc_member_text(row, "name") ?: "";
    size_t length = strlen(path);

    if (length <= width)
        return;
    path += length - width + strlen("...");
    while ((*path & 0xc0) == 0x80) /* not in the middle of a character */
        path++;
    json_object_set_new(row, "name", json_sprintf("...%s", path));
}

static size_t column_width(const char *heading)
{
    size_t width = pmc_print_text(NULL, heading);

    return GAP + PMC_MAX(width, RATE_WIDTH);
}

size_t pmc_cgroup_table_print(FILE *out, json_t *rows, json_t *columns, const char *sorted,
                              enum pmc_cell_format format, size_t width)
{
    /* With NODE, GROUP, GONE, CGROUP and the end. */
    struct pmc_column *table = calloc(json_object_size(columns) + 5, sizeof *table), *next = table;
    size_t index, used = 0, left_out = 0;
    const char *column;
    json_t *value, *row;

    if (!table)
        return 0;
    json_array_foreach(rows, index, row)
        if (pmc_member_text(row, "group"))
            used = PMC_MAX(used, column_width(pmc_member_text(row, "group")));
    used += sorted ? column_width(sorted) : 0;

    *next++ = (struct pmc_column){.heading = "NODE", .key = "node"};
    *next++ = (struct pmc_column){.heading = "GROUP", .key = "group"};
    json_object_foreach(columns, column, value) {
        size_t needed = column == sorted ? 0 : column_width(column);
        bool is_ratio = !strcmp(column, "IPC") || strchr(column, '%');

        if (needed && used + needed + MIN_PATH_WIDTH > width) {
            left_out++;
            continue;
        }
        used += needed;
        *next++ = (struct pmc_column){column, column, is_ratio ? PMC_CELL_RATIO : format,
                                      .within = "values"};
    }
    *next++ = (struct pmc_column){.heading = "GONE", .key = "gone"};
    *next = (struct pmc_column){.heading = "CGROUP", .key = "name"};
    json_array_foreach(rows, index, row)
        shorten_path(row, PMC_MAX(width, used + MIN_PATH_WIDTH) - used);
    pmc_table_print(out, table, rows);
    free(table);
    return left_out;
}
