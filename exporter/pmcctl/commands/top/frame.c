#include "frame.h"

#include <stdlib.h>
#include <string.h>

#include "exporter/pmcctl/output/table.h"
#include "exporter/pmcctl/output/terminal.h"

enum { MAX_COLUMNS = 64, KEY_SIZE = 24, RATE_WIDTH = 5, GAP = 2 };
enum { SECTIONS = 3 };

struct section {
    const struct pmc_column *columns;
    json_t *rows;
    size_t heading_lines, columns_left_out;
    size_t share; /* how many of its rows fit */
};

/* A column for each event that is counted per CPU, as many as fit. */
struct cpu_table {
    struct pmc_column columns[1 + MAX_COLUMNS + 1];
    char keys[MAX_COLUMNS][KEY_SIZE];
    size_t count, room, left_out;
    json_t *rows; /* by CPU */
};

// clang-format off
#define RATE(heading, key, upper) {heading, key, PMC_FORMAT_RATE, upper}

static const struct pmc_column total_columns[] = {
    {.heading = "GROUP", .key = "name"}, {.heading = "EVENT", .key = "event"},
    RATE("PER SECOND", "rate", NULL), {"IPC", "ipc", .format = PMC_FORMAT_RATIO}, {0},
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
        event, key, strcmp(event, "IPC") ? PMC_FORMAT_RATE : PMC_FORMAT_RATIO, name};
    json_object_foreach(object, cpu, events) {
        if (!json_object_get(table->rows, cpu))
            json_object_set_new(table->rows, cpu, json_pack("{ss}", "name", cpu));
        json_object_set(json_object_get(table->rows, cpu), key, json_object_get(events, event));
    }
}

/* Either the IPC columns, which come first so that they always fit, or the others. */
static void add_columns(struct cpu_table *table, json_t *objects, bool of_ipc)
{
    const char *name, *event;
    json_t *object, *rate;

    json_object_foreach(objects, name, object)
        json_object_foreach(json_object_get(object, "all"), event, rate)
            if (json_object_size(object) > 1 && of_ipc == !strcmp(event, "IPC"))
                add_column(table, name, object, event);
}

static json_t *total_rows(json_t *groups)
{
    json_t *rows = json_array(), *group, *rate;
    const char *name, *event;

    json_object_foreach(groups, name, group) {
        json_t *events = json_object_size(group) == 1 ? json_object_get(group, "all") : NULL;

        json_object_foreach(events, event, rate) {
            json_t *ipc = strcmp(event, "instructions") ? NULL : json_object_get(events, "IPC");

            if (strcmp(event, "IPC") != 0)
                json_array_append_new(rows, json_pack("{ss ss sO sO*}", "name", name, "event",
                                                      event, "rate", rate, "ipc", ipc));
        }
    }
    return rows;
}

static double cpu_rank(const json_t *row)
{
    const char *name = pmc_member_text(row, "name");

    return strcmp(name, "all") ? strtod(name, NULL) : -1;
}

static double traffic(const json_t *row)
{
    return pmc_member_number(row, "receive_bytes") + pmc_member_number(row, "transmit_bytes");
}

static int by_cpu(const void *a, const void *b)
{
    return (int)(cpu_rank(*(json_t *const *)a) - cpu_rank(*(json_t *const *)b));
}

static int busiest_first(const void *a, const void *b)
{
    const json_t *left = *(json_t *const *)a, *right = *(json_t *const *)b;

    if (traffic(left) != traffic(right))
        return traffic(left) > traffic(right) ? -1 : 1;
    return strverscmp(pmc_member_text(left, "name"), pmc_member_text(right, "name"));
}

/* A new array of an object's members, each with its key as its "name". */
static json_t *sorted_rows(json_t *object, int (*compare)(const void *, const void *))
{
    json_t **items = calloc(json_object_size(object) + 1, sizeof *items), *rows, *item;
    const char *name;
    size_t count = 0;

    if (!items)
        return NULL;
    json_object_foreach(object, name, item)
        if (!json_object_set_new(item, "name", json_string(name)))
            items[count++] = item;
    qsort(items, count, sizeof *items, compare);
    rows = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append(rows, items[i]);
    free(items);
    return rows;
}

static size_t lines_for(const struct section *section, size_t share)
{
    bool has_note = share < json_array_size(section->rows) || section->columns_left_out;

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

static void print_section(FILE *out, const struct section *section)
{
    size_t left_out = json_array_size(section->rows) - section->share;

    if (!section->share)
        return;
    while (json_array_size(section->rows) > section->share)
        json_array_remove(section->rows, json_array_size(section->rows) - 1);
    fputc('\n', out);
    pmc_table_print(out, section->columns, section->rows);
    if (left_out)
        fprintf(out, "(rows left out: %zu)%s", left_out, section->columns_left_out ? " " : "\n");
    if (section->columns_left_out)
        fprintf(out, "(columns left out: %zu; see --only)\n", section->columns_left_out);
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

void pmc_frame_print(FILE *out, json_t *frame, size_t height, size_t width)
{
    json_t *groups = json_object_get(frame, "groups"), *slices = json_object_get(frame, "slices");
    json_t *unavailable = json_object_get(frame, "unavailable");
    struct cpu_table table = {.columns = {{.heading = "CPU", .key = "name"}},
                              .room = width - PMC_MIN(width, strlen("8191")),
                              .rows = json_object()};

    add_columns(&table, groups, true);
    add_columns(&table, slices, true);
    add_columns(&table, groups, false);
    add_columns(&table, slices, false);

    struct section sections[SECTIONS] = {
        {table.columns, sorted_rows(table.rows, by_cpu), .heading_lines = 2,
         .columns_left_out = table.left_out},
        {total_columns, total_rows(groups), .heading_lines = 1},
        {nic_columns, sorted_rows(json_object_get(frame, "nics"), busiest_first),
         .heading_lines = 2},
    };

    share_lines(sections, height - PMC_MIN(height, json_object_size(unavailable)));
    print_unavailable(out, unavailable);
    for (size_t i = 0; i < SECTIONS; i++) {
        print_section(out, &sections[i]);
        json_decref(sections[i].rows);
    }
    json_decref(table.rows);
}
