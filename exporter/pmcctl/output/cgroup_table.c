#include "cgroup_table.h"

#include <stdlib.h>

#include "terminal.h"

enum { COLUMN_SIZE = 256, MIN_PATH_WIDTH = 32, GAP = 2 };

void pmc_values_put_metric(json_t *values, json_t *metrics, const json_t *entry)
{
    bool is_ratio = pmc_member_is(entry, "unit", "ratio");
    const char *pmu = pmc_member_text(entry, "pmu");
    double value = pmc_member_number(entry, "value");
    char column[COLUMN_SIZE];

    if (!json_object_get(entry, "value"))
        return;
    snprintf(column, sizeof column, "%s%s%s%s", pmu ?: "", pmu ? "/" : "",
             pmc_member_text(entry, "metric") ?: "", is_ratio ? "%" : "");
    json_object_set_new(values, column, json_real(is_ratio ? 100 * value : value));
    json_object_set_new(metrics, column, json_string(pmc_member_text(entry, "unit") ?: ""));
}

struct pmc_column pmc_values_column(const char *name, const json_t *metrics,
                                    enum pmc_cell_format format)
{
    const char *symbol = pmc_unit_symbol(pmc_member_text(metrics, name));

    if (symbol)
        format = PMC_CELL_RATE;
    else if (!strcmp(name, "IPC") || pmc_member_is(metrics, name, "ratio"))
        format = PMC_CELL_RATIO;
    return (struct pmc_column){name, name, format, .unit = symbol};
}

json_t *pmc_cgroup_name(const json_t *labels)
{
    const char *namespace = pmc_member_text(labels, "namespace");
    const char *pod = pmc_member_text(labels, "pod");
    const char *container = pmc_member_text(labels, "container");

    if (!namespace || !pod)
        return json_string(pmc_member_text(labels, "cgroup") ?: "");
    if (container)
        return json_sprintf("%s/%s/%s", namespace, pod, container);
    return json_sprintf("%s/%s%s", namespace, pod,
                        pmc_cgroup_is_sandbox(labels) ? " (sandbox)" : "");
}

/* A series has no "sandbox", but a sandbox is the one container of a pod that has no name. */
bool pmc_cgroup_is_sandbox(const json_t *labels)
{
    return pmc_member_is_true(labels, "sandbox") ||
           (json_object_get(labels, "pod") && json_object_get(labels, "container_id") &&
            !json_object_get(labels, "container"));
}

json_t *pmc_cgroup_columns(const json_t *rows)
{
    json_t *columns = json_object(), *row;
    size_t index;

    json_array_foreach(rows, index, row)
        json_object_update_missing(columns, json_object_get(row, "values"));
    return columns;
}

bool pmc_values_column_is(const char *column, const char *wanted)
{
    size_t length = strlen(wanted);

    return !strncasecmp(column, wanted, length) &&
           (!column[length] || !strcmp(column + length, "%"));
}

const char *pmc_cgroup_column_find(json_t *columns, const char *wanted)
{
    const char *column;
    json_t *value;

    json_object_foreach(columns, column, value)
        if (!wanted || pmc_values_column_is(column, wanted))
            return column;
    return NULL;
}

void pmc_cgroup_table_sort(const struct pmc_cgroup_table *table)
{
    pmc_table_sort(table->rows, NULL, "name");
    pmc_table_sort(table->rows, "values", table->sorted);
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

size_t pmc_values_column_width(const struct pmc_column *column)
{
    size_t heading = pmc_print_text(NULL, column->heading);
    size_t above = pmc_print_text(NULL, column->above ?: "");
    size_t value = strlen("1.23M") + (column->unit ? strlen(" ") + strlen(column->unit) : 0);

    heading = PMC_MAX(heading, above);
    return GAP + PMC_MAX(heading, value);
}

/* The columns that have been chosen so far. */
struct column_layout {
    struct pmc_column *next;
    size_t width, used, left_out;
};

/* Adds either the metrics or the counts. The room for the sorted column is set aside already. */
static void add_columns(struct column_layout *layout, const struct pmc_cgroup_table *table,
                        bool of_metrics)
{
    const char *name;
    json_t *value;

    json_object_foreach(table->columns, name, value) {
        struct pmc_column column = pmc_values_column(name, table->metrics, table->format);
        size_t needed = name == table->sorted ? 0 : pmc_values_column_width(&column);
        bool is_metric = json_object_get(table->metrics, name);

        if (is_metric != of_metrics)
            continue;
        if (needed && layout->used + needed + MIN_PATH_WIDTH > layout->width) {
            layout->left_out++;
            continue;
        }
        layout->used += needed;
        column.within = "values";
        *layout->next++ = column;
    }
}

/* What the groups' names and the sorted column take, which are never left out. */
static size_t fixed_width(const struct pmc_cgroup_table *table)
{
    size_t width = 0, index;
    json_t *row;

    json_array_foreach(table->rows, index, row) {
        struct pmc_column group = {.heading = pmc_member_text(row, "group")};
        size_t needed = group.heading ? pmc_values_column_width(&group) : 0;

        width = PMC_MAX(width, needed);
    }
    if (table->sorted) {
        struct pmc_column sorted = pmc_values_column(table->sorted, table->metrics, table->format);

        width += pmc_values_column_width(&sorted);
    }
    return width;
}

size_t pmc_cgroup_table_print(FILE *out, const struct pmc_cgroup_table *table, size_t width)
{
    /* With NODE, GROUP, GONE, CGROUP and the end. */
    struct pmc_column *columns = calloc(json_object_size(table->columns) + 5, sizeof *columns);
    struct column_layout layout = {columns, width, .used = fixed_width(table)};
    size_t index;
    json_t *row;

    if (!columns)
        return 0;
    *layout.next++ = (struct pmc_column){.heading = "NODE", .key = "node"};
    *layout.next++ = (struct pmc_column){.heading = "GROUP", .key = "group"};
    add_columns(&layout, table, true);
    add_columns(&layout, table, false);
    *layout.next++ = (struct pmc_column){.heading = "GONE", .key = "gone"};
    *layout.next = (struct pmc_column){.heading = "CGROUP", .key = "name"};
    json_array_foreach(table->rows, index, row)
        shorten_path(row, PMC_MAX(width, layout.used + MIN_PATH_WIDTH) - layout.used);
    pmc_table_print(out, columns, table->rows);
    free(columns);
    return layout.left_out;
}
