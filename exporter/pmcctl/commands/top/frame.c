#include "frame.h"

#include <stdlib.h>
#include <string.h>

#include "exporter/pmcctl/output/cgroup_table.h"
#include "exporter/pmcctl/output/terminal.h"

enum { MAX_COLUMNS = 64, KEY_SIZE = 24, RATE_WIDTH = 5, GAP = 2 };
enum { MAX_IDLE = 2 };
enum { CPUS, CGROUPS, TOTALS, NICS, SECTIONS };

struct section {
    const struct pmc_column *columns; /* NULL for the cgroups, whose table makes its own */
    json_t *rows;
    size_t heading_lines, columns_left_out, idle;
    size_t share; /* how many of its rows fit */
};

/* A column for each event that is counted per CPU, as many as fit. */
struct cpu_table {
    struct pmc_column columns[1 + MAX_COLUMNS + 1];
    char keys[MAX_COLUMNS][KEY_SIZE];
    size_t count, room, left_out;
    json_t *rows;         /* by CPU */
    const char *sort;     /* the event that the user chose, or NULL */
    const char *sort_key; /* its column, or without one the first that is a rate */
};

// clang-format off
#define RATE(heading, key, upper) {heading, key, PMC_CELL_RATE, .above = (upper)}

static const struct pmc_column total_columns[] = {
    {.heading = "GROUP", .key = "name"}, {.heading = "EVENT", .key = "event"},
    RATE("PER SECOND", "rate", NULL), {"IPC", "ipc", .format = PMC_CELL_RATIO}, {0},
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
    size_t longest = PMC_MAX(pmc_print_text(NULL, name), pmc_print_text(NULL, event));
    size_t width = GAP + PMC_MAX(longest, RATE_WIDTH);
    char *key = table->keys[table->count];
    const char *cpu;
    json_t *events;

    if (table->count == MAX_COLUMNS || width > table->room) {
        table->left_out++;
        return;
    }
    table->room -= width;
    snprintf(key, KEY_SIZE, "%zu", table->count);
    table->columns[++table->count] = (struct pmc_column){
        event, key, strcmp(event, "IPC") ? PMC_CELL_RATE : PMC_CELL_RATIO, .above = name};
    if (!table->sort_key &&
        (table->sort ? !strcasecmp(event, table->sort) : strcmp(event, "IPC") != 0))
        table->sort_key = key;
    json_object_foreach(object, cpu, events) {
        if (!json_object_get(table->rows, cpu))
            json_object_set_new(table->rows, cpu,
                                json_pack("{ss sf}", "name", cpu, "order",
                                          strcmp(cpu, "all") ? -strtod(cpu, NULL) : 1));
        json_object_set(json_object_get(table->rows, cpu), key, json_object_get(events, event));
    }
}

/* Either the IPC columns, which come first so that they always fit, or the others. */
static void add_columns(struct cpu_table *table, const json_t *objects, bool of_ipc)
{
    json_t *object, *rate;
    const char *event;
    size_t index;

    json_array_foreach(objects, index, object) {
        json_t *cpus = json_object_get(object, "values");

        json_object_foreach(json_object_get(cpus, "all"), event, rate)
            if (json_object_size(cpus) > 1 && of_ipc == !strcmp(event, "IPC"))
                add_column(table, pmc_member_text(object, "name"), cpus, event);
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

/* Groups or slices by the rate of the chosen event, or else by their "highest" rate. */
static json_t *busiest_objects(json_t *objects, const char *sort)
{
    json_t *rows = named_rows(objects), *row, *rate;
    const char *event;
    size_t index;

    json_array_foreach(rows, index, row) {
        json_t *events = json_object_get(json_object_get(row, "values"), "all");
        const char *chosen = sort ? pmc_cgroup_column_find(events, sort) : NULL;
        double highest = 0;

        json_object_foreach(events, event, rate)
            highest = PMC_MAX(highest, json_number_value(rate));
        json_object_set_new(row, "highest", json_real(highest));
        json_object_set(row, "chosen", json_object_get(events, chosen));
    }
    pmc_table_sort(rows, NULL, sort ? "chosen" : "highest");
    return rows;
}

/* The groups that are not split by CPU. More than a few that counted nothing are left out. */
static struct section total_section(const json_t *groups)
{
    struct section section = {total_columns, json_array(), .heading_lines = 1};
    json_t *idle = json_array(), *group, *rate;
    const char *event;
    size_t index;

    json_array_foreach(groups, index, group) {
        json_t *cpus = json_object_get(group, "values"), *events = json_object_get(cpus, "all");
        bool is_idle = pmc_member_number(group, "highest") <= 0;

        if (json_object_size(cpus) > 1)
            continue;
        section.idle += is_idle;
        json_object_foreach(events, event, rate) {
            json_t *ipc = strcmp(event, "instructions") ? NULL : json_object_get(events, "IPC");

            if (strcmp(event, "IPC") != 0)
                json_array_append_new(is_idle ? idle : section.rows,
                                      json_pack("{sO ss sO sO*}", "name",
                                                json_object_get(group, "name"), "event", event,
                                                "rate", rate, "ipc", ipc));
        }
    }
    if (section.idle <= MAX_IDLE) {
        json_array_extend(section.rows, idle);
        section.idle = 0;
    }
    json_decref(idle);
    return section;
}

/* The rows of all groups together. They name their group if there are several. */
static json_t *cgroup_rows(json_t *groups)
{
    json_t *rows = json_array(), *cgroups, *values;
    const char *group, *path;

    json_object_foreach(groups, group, cgroups)
        json_object_foreach(cgroups, path, values)
            json_array_append_new(rows,
                                  json_pack("{ss sO ss*}", "name", path, "values", values, "group",
                                            json_object_size(groups) > 1 ? group : NULL));
    return rows;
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

/* Only the cgroups' section needs `columns`, `sorted` and `width`. */
static void print_section(FILE *out, struct section *section, json_t *columns, const char *sorted,
                          size_t width)
{
    size_t left_out = json_array_size(section->rows) - section->share;
    const char *separator = "(";

    while (json_array_size(section->rows) > section->share)
        json_array_remove(section->rows, json_array_size(section->rows) - 1);
    fputc('\n', out);
    if (section->columns) {
        pmc_table_print(out, section->columns, section->rows);
    } else {
        section->columns_left_out =
            pmc_cgroup_table_print(out, section->rows, columns, sorted, PMC_CELL_RATE, width);
        fputs("(sorted by ", out);
        pmc_print_text(out, sorted ?: "path");
        separator = "; ";
    }
    print_note(out, &separator, "rows left out", left_out);
    print_note(out, &separator, "idle groups left out", section->idle);
    print_note(out, &separator, "columns left out", section->columns_left_out);
    if (*separator != '(')
        fputs(section->idle || section->columns_left_out ? "; see --only)\n" : ")\n", out);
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

void pmc_frame_print(FILE *out, json_t *frame, const char *sort, size_t height, size_t width)
{
    json_t *groups = busiest_objects(json_object_get(frame, "groups"), sort);
    json_t *slices = busiest_objects(json_object_get(frame, "slices"), sort);
    json_t *unavailable = json_object_get(frame, "unavailable");
    struct cpu_table table = {.columns = {{.heading = "CPU", .key = "name"}},
                              .room = width - PMC_MIN(width, strlen("8191")),
                              .rows = json_object(),
                              .sort = sort};
    struct section sections[SECTIONS] = {
        [CPUS] = {table.columns, cpu_rows(&table, groups, slices), .heading_lines = 2},
        [CGROUPS] = {NULL, cgroup_rows(json_object_get(frame, "cgroups")), .heading_lines = 1},
        [TOTALS] = total_section(groups),
        [NICS] = {nic_columns, nic_rows(json_object_get(frame, "nics")), .heading_lines = 2},
    };
    json_t *columns = pmc_cgroup_columns(sections[CGROUPS].rows);
    const char *sorted = pmc_cgroup_column_find(columns, sort);
    bool sort_is_unknown = frame && sort && strcasecmp(sort, "cgroup") != 0 && !sorted &&
                           !table.sort_key && !json_object_get(json_array_get(groups, 0), "chosen");
    size_t notes =
        json_object_size(unavailable) + sort_is_unknown + (sections[TOTALS].idle ? 2 : 0);
    bool ranks_cpus;

    sections[CPUS].columns_left_out = table.left_out;
    share_lines(sections, height - PMC_MIN(height, notes));
    /* CPUs are easier to find by number, as long as all of them are there. */
    ranks_cpus = table.sort_key && (sort || sections[CPUS].share < json_object_size(table.rows));
    pmc_table_sort(sections[CPUS].rows, NULL, ranks_cpus ? table.sort_key : "order");
    pmc_table_sort(sections[CGROUPS].rows, "values", sorted);

    if (sort_is_unknown)
        fputs("--sort: no event or metric has that name\n", out);
    print_unavailable(out, unavailable);
    for (size_t i = 0; i < SECTIONS; i++) {
        if (sections[i].share || sections[i].idle)
            print_section(out, &sections[i], columns, sorted, width);
        json_decref(sections[i].rows);
    }
    json_decref(columns);
    json_decref(table.rows);
    json_decref(slices);
    json_decref(groups);
}

char *pmc_frame_next_column(json_t *frame, const char *sort, bool backwards)
{
    json_t *rows = cgroup_rows(json_object_get(frame, "cgroups"));
    json_t *columns = pmc_cgroup_columns(rows), *value;
    const char *current = pmc_cgroup_column_find(columns, sort), *chosen = NULL, *previous = NULL,
               *column;
    char *copy;

    json_object_foreach(columns, column, value) {
        if (!chosen && (backwards ? column : previous) == current)
            chosen = backwards ? previous : column;
        previous = column;
    }
    chosen = chosen ?: current ?: previous;
    copy = chosen ? strdup(chosen) : NULL;
    json_decref(columns);
    json_decref(rows);
    return copy;
}
