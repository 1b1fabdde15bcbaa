#include "frame.h"

#include <stdlib.h>
#include <string.h>

#include "exporter/pmcctl/output/cgroup_table.h"
#include "exporter/pmcctl/output/terminal.h"

enum { MAX_COLUMNS = 64, KEY_SIZE = 24 };
enum { MAX_IDLE = 2 };
enum { CPUS, CGROUPS, TOTALS, NICS, SECTIONS };

struct section {
    const struct pmc_column *columns; /* NULL for the cgroups, whose table makes its own */
    json_t *rows;
    size_t heading_lines, columns_left_out, idle;
    const char *idle_note;
    size_t share; /* how many of its rows fit */
};

/* A column for each event that is counted per CPU, as many as fit. */
struct cpu_table {
    struct pmc_column columns[1 + MAX_COLUMNS + 1];
    char keys[MAX_COLUMNS][KEY_SIZE];
    size_t count, room, left_out;
    json_t *rows;     /* by CPU */
    json_t *headings; /* holds the texts that the columns point to */
    const json_t *metrics;
    const char *sort;     /* the event that the user chose, or NULL */
    const char *sort_key; /* its column, or without one the first that is a rate */
};

// clang-format off
#define RATE(heading, key, upper) {heading, key, PMC_CELL_RATE, .above = (upper)}

static const struct pmc_column total_columns[] = {
    {.heading = "GROUP", .key = "name"}, {.heading = "EVENT", .key = "event"},
    {"VALUE", "metric", .format = PMC_CELL_NUMBER}, RATE("PER SECOND", "rate", NULL), {0},
};

static const struct pmc_column nic_columns[] = {
    {.heading = "NIC", .key = "name"},
    RATE("bytes", "receive_bytes", "in"), RATE("packets", "receive_packets", "in"),
    RATE("errors", "receive_errors", "in"), RATE("drops", "receive_drops", "in"),
    RATE("bytes", "transmit_bytes", "out"), RATE("packets", "transmit_packets", "out"),
    RATE("errors", "transmit_errors", "out"), RATE("drops", "transmit_drops", "out"), {0},
};
// clang-format on

static void add_column(struct cpu_table *table, const char *name, json_t *object, const char *event)
{
    struct pmc_column column = pmc_values_column(event, table->metrics, PMC_CELL_RATE);
    bool is_metric = json_object_get(table->metrics, event);
    const char *cpu;
    json_t *events;
    char *key;

    column.above = name;
    if (table->count == MAX_COLUMNS || pmc_values_column_width(&column) > table->room) {
        table->left_out++;
        return;
    }
    table->room -= pmc_values_column_width(&column);
    column.key = key = table->keys[table->count];
    snprintf(key, KEY_SIZE, "%zu", table->count);
    table->columns[++table->count] = column;
    if (!table->sort_key && (table->sort ? pmc_values_column_is(event, table->sort) : !is_metric))
        table->sort_key = key;
    json_object_foreach(object, cpu, events) {
        if (!json_object_get(table->rows, cpu))
            json_object_set_new(table->rows, cpu,
                                json_pack("{ss sf}", "name", cpu, "order",
                                          strcmp(cpu, "all") ? -strtod(cpu, NULL) : 1));
        json_object_set(json_object_get(table->rows, cpu), key, json_object_get(events, event));
    }
}

/* Either the metrics, which come first so that they always fit, or the counts. */
static void add_columns(struct cpu_table *table, const json_t *objects, bool of_metrics)
{
    json_t *object, *values;
    const char *name;
    size_t index;

    json_array_foreach(objects, index, object) {
        json_t *cpus = json_object_get(object, "values"), *columns;

        if (json_object_size(cpus) < 2)
            continue;
        columns = json_object();
        json_object_foreach(cpus, name, values)
            json_object_update_missing(columns, values);
        json_object_foreach(columns, name, values) {
            bool is_metric = json_object_get(table->metrics, name);

            if (is_metric == of_metrics)
                add_column(table, pmc_member_text(object, "name"), cpus, name);
        }
        json_array_append_new(table->headings, columns);
    }
}

/* A new list of {"name", "values"}, from the members of an object. */
static json_t *named_rows(json_t *object)
{
    json_t *rows = json_array(), *values;
    const char *name;

    json_object_foreach(object, name, values)
        json_array_append_new(rows, json_pack("{ss sO}", "name", name, "values", values));
    return rows;
}

static double highest_value(json_t *values)
{
    double highest = 0;
    const char *name;
    json_t *value;

    json_object_foreach(values, name, value)
        highest = PMC_MAX(highest, json_number_value(value));
    return highest;
}

/* Groups or slices by the rate of the chosen event, or else by their "highest" rate. */
static json_t *busiest_objects(json_t *objects, const char *sort)
{
    json_t *rows = named_rows(objects), *row;
    size_t index;

    json_array_foreach(rows, index, row) {
        json_t *events = json_object_get(json_object_get(row, "values"), "all");
        const char *chosen = sort ? pmc_cgroup_column_find(events, sort) : NULL;

        json_object_set_new(row, "highest", json_real(highest_value(events)));
        json_object_set(row, "chosen", json_object_get(events, chosen));
    }
    pmc_table_sort(rows, NULL, "name");
    pmc_table_sort(rows, NULL, sort ? "chosen" : "highest");
    return rows;
}

/* A metric is no rate, so its row has it as text, in its own unit. */
static json_t *metric_text(const char *name, const json_t *metrics, double value)
{
    const char *symbol = pmc_unit_symbol(pmc_member_text(metrics, name));

    return symbol ? pmc_quantity(value, symbol) : json_sprintf("%.2f", value);
}

/* Adds a row for each of a group's metrics, or for each of its events. */
static void add_totals(json_t *rows, const json_t *group, const json_t *metrics, bool of_metrics)
{
    json_t *value;
    const char *name;

    json_object_foreach(json_object_get(json_object_get(group, "values"), "all"), name, value) {
        bool is_metric = json_object_get(metrics, name);
        json_t *row;

        if (is_metric != of_metrics)
            continue;
        row = json_pack("{sO ss}", "name", json_object_get(group, "name"), "event", name);
        if (is_metric)
            json_object_set_new(row, "metric",
                                metric_text(name, metrics, json_number_value(value)));
        else
            json_object_set(row, "rate", value);
        json_array_append_new(rows, row);
    }
}

/* The groups that are not split by CPU. More than a few that counted nothing are left out. */
static struct section total_section(const json_t *groups, const json_t *metrics)
{
    struct section section = {total_columns, json_array(), .heading_lines = 1,
                              .idle_note = "idle groups left out"};
    json_t *idle = json_array(), *group;
    size_t index;

    json_array_foreach(groups, index, group) {
        json_t *rows = section.rows;

        if (json_object_size(json_object_get(group, "values")) > 1)
            continue;
        if (pmc_member_number(group, "highest") <= 0) {
            section.idle++;
            rows = idle;
        }
        add_totals(rows, group, metrics, true);
        add_totals(rows, group, metrics, false);
    }
    if (section.idle <= MAX_IDLE) {
        json_array_extend(section.rows, idle);
        section.idle = 0;
    }
    json_decref(idle);
    return section;
}

/*
 * The rows of all groups together. They name their group if there are several. A sandbox only
 * sleeps and a container that has gone counts no more, so a pod's idle cgroups are left out.
 */
static struct section cgroup_section(const json_t *frame)
{
    struct section section = {NULL, json_array(), .heading_lines = 1,
                              .idle_note = "idle or gone containers left out"};
    json_t *groups = json_object_get(frame, "cgroups"), *cgroups, *values;
    const char *group, *path;

    json_object_foreach(groups, group, cgroups)
        json_object_foreach(cgroups, path, values) {
            const json_t *pod = json_object_get(json_object_get(frame, "pods"), path);

            if (pod && highest_value(values) <= 0)
                section.idle++;
            else
                json_array_append_new(
                    section.rows,
                    json_pack("{ss sO ss*}", "name", pmc_member_text(pod, "name") ?: path, "values",
                              values, "group", json_object_size(groups) > 1 ? group : NULL));
        }
    return section;
}

static json_t *nic_rows(json_t *nics)
{
    json_t *rows = json_array(), *nic;
    const char *name;

    json_object_foreach(nics, name, nic) {
        json_t *row = json_pack("{ss sf}", "name", name, "bytes",
                                pmc_member_number(nic, "receive_bytes") +
                                    pmc_member_number(nic, "transmit_bytes"));

        json_object_update(row, nic);
        json_array_append_new(rows, row);
    }
    pmc_table_sort(rows, NULL, "name");
    pmc_table_sort(rows, NULL, "bytes");
    return rows;
}

static json_t *cpu_rows(struct cpu_table *table, const json_t *groups, const json_t *slices)
{
    json_t *rows = json_array(), *row;
    const char *cpu;

    add_columns(table, groups, true);
    add_columns(table, slices, true);
    add_columns(table, groups, false);
    add_columns(table, slices, false);
    json_object_foreach(table->rows, cpu, row)
        json_array_append(rows, row);
    return rows;
}

static size_t lines_for(const struct section *section, size_t share)
{
    bool has_note = share < json_array_size(section->rows) || section->columns_left_out ||
                    section->idle || !section->columns;

    return share ? 1 + section->heading_lines + share + has_note : 0;
}

/* Deals out the lines in turn, so that a long section cannot crowd out a short one. */
static void share_lines(struct section sections[SECTIONS], size_t height)
{
    for (bool dealt = true; dealt;) {
        dealt = false;
        for (struct section *section = sections; section < sections + SECTIONS; section++) {
            size_t more =
                lines_for(section, section->share + 1) - lines_for(section, section->share);

            if (section->share < json_array_size(section->rows) && more <= height) {
                section->share++;
                height -= more;
                dealt = true;
            }
        }
    }
}

static void print_note(FILE *out, const char **separator, const char *what, size_t count)
{
    if (!count)
        return;
    fprintf(out, "%s%s: %zu", *separator, what, count);
    *separator = "; ";
}

/* Only the cgroups' section needs `cgroups` and `width`. */
static void print_section(FILE *out, struct section *section,
                          const struct pmc_cgroup_table *cgroups, size_t width)
{
    size_t left_out = json_array_size(section->rows) - section->share;
    const char *separator = "(";

    while (json_array_size(section->rows) > section->share)
        json_array_remove(section->rows, json_array_size(section->rows) - 1);
    fputc('\n', out);
    if (section->columns) {
        pmc_table_print(out, section->columns, section->rows);
    } else if (section->share) {
        section->columns_left_out = pmc_cgroup_table_print(out, cgroups, width);
        fputs("(sorted by ", out);
        pmc_print_text(out, cgroups->sorted ?: "name");
        separator = "; ";
    }
    print_note(out, &separator, "rows left out", left_out);
    print_note(out, &separator, section->idle_note, section->idle);
    print_note(out, &separator, "columns left out", section->columns_left_out);
    if (section->columns_left_out || (section->idle && section->columns))
        fputs("; see --only", out);
    if (*separator != '(')
        fputs(")\n", out);
}

static void print_unavailable(FILE *out, json_t *unavailable)
{
    const char *reason, *name;
    json_t *names, *nothing;

    json_object_foreach(unavailable, reason, names) {
        const char *separator = "): ";

        fputs("not measured (", out);
        pmc_print_text(out, reason);
        json_object_foreach(names, name, nothing) {
            fputs(separator, out);
            pmc_print_text(out, name);
            separator = ", ";
        }
        fputs("; see pmcctl doctor\n", out);
    }
}

/* CPUs are easier to find by number, as long as all of them are there. */
static void sort_cpus(const struct section *section, const struct cpu_table *table)
{
    pmc_table_sort(section->rows, NULL, "order");
    if (table->sort || section->share < json_array_size(section->rows))
        pmc_table_sort(section->rows, NULL, table->sort_key);
}

/* A new object whose keys are the columns of the cgroups, idle ones included. */
static json_t *cgroup_columns(const json_t *frame)
{
    json_t *columns = json_object(), *cgroups, *values;
    const char *group, *path;

    json_object_foreach(json_object_get(frame, "cgroups"), group, cgroups)
        json_object_foreach(cgroups, path, values)
            json_object_update_missing(columns, values);
    return columns;
}

void pmc_frame_print(FILE *out, json_t *frame, const char *sort, size_t height, size_t width)
{
    json_t *groups = busiest_objects(json_object_get(frame, "groups"), sort);
    json_t *slices = busiest_objects(json_object_get(frame, "slices"), sort);
    json_t *metrics = json_object_get(frame, "metrics"), *columns = cgroup_columns(frame);
    json_t *unavailable = json_object_get(frame, "unavailable");
    struct cpu_table cpus = {.columns = {{.heading = "CPU", .key = "name"}},
                             .room = width - PMC_MIN(width, strlen("8191")),
                             .rows = json_object(),
                             .headings = json_array(),
                             .metrics = metrics,
                             .sort = sort};
    struct section sections[SECTIONS] = {
        [CPUS] = {cpus.columns, cpu_rows(&cpus, groups, slices), .heading_lines = 2},
        [CGROUPS] = cgroup_section(frame),
        [TOTALS] = total_section(groups, metrics),
        [NICS] = {nic_columns, nic_rows(json_object_get(frame, "nics")), .heading_lines = 2},
    };
    struct pmc_cgroup_table cgroups = {sections[CGROUPS].rows, columns, metrics,
                                       pmc_cgroup_column_find(columns, sort), PMC_CELL_RATE};
    bool sort_is_known = !frame || !sort || !strcasecmp(sort, "cgroup") || cgroups.sorted ||
                         cpus.sort_key || json_object_get(json_array_get(groups, 0), "chosen");
    size_t notes = json_object_size(unavailable) + (sort_is_known ? 0 : 1);

    for (size_t i = 0; i < SECTIONS; i++)
        if (sections[i].idle) /* its note is printed even if none of its rows is */
            notes += 2;
    sections[CPUS].columns_left_out = cpus.left_out;
    share_lines(sections, height - PMC_MIN(height, notes));
    sort_cpus(&sections[CPUS], &cpus);
    pmc_cgroup_table_sort(&cgroups);

    if (!sort_is_known)
        fputs("--sort: no event or metric has that name\n", out);
    print_unavailable(out, unavailable);
    for (size_t i = 0; i < SECTIONS; i++) {
        if (sections[i].share || sections[i].idle)
            print_section(out, &sections[i], &cgroups, width);
        json_decref(sections[i].rows);
    }
    json_decref(columns);
    json_decref(cpus.headings);
    json_decref(cpus.rows);
    json_decref(slices);
    json_decref(groups);
}

char *pmc_frame_next_column(json_t *frame, const char *sort, bool backwards)
{
    json_t *columns = cgroup_columns(frame), *names = json_array(), *value;
    const char *current = pmc_cgroup_column_find(columns, sort), *name;
    size_t count = json_object_size(columns), place = 0;
    char *copy = NULL;

    json_object_foreach(columns, name, value) {
        if (name == current)
            place = json_array_size(names);
        json_array_append_new(names, json_string(name));
    }
    if (count) {
        place = (backwards ? place + count - 1 : place + 1) % count;
        copy = strdup(json_string_value(json_array_get(names, place)) ?: "");
    }
    json_decref(names);
    json_decref(columns);
    return copy;
}
