/* pmcctl read: an object's counts, and those of each of a group's cgroups. */
#include "commands.h"
#include "exporter/pmcctl/output/cgroup_table.h"
#include "exporter/pmcctl/reading/answers.h"

/* A node has a sandbox for each pod, and any number of containers that have gone. */
enum { MAX_SANDBOXES_AND_GONE = 5 };

static json_t *cgroup_values(const json_t *cgroup, json_t *metrics)
{
    json_t *values = pmc_fold(json_object_get(cgroup, "events"), NULL);
    json_t *entries = pmc_answers(values), *entry;
    size_t index;

    json_array_extend(entries, json_object_get(cgroup, "metrics"));
    json_array_foreach(entries, index, entry)
        pmc_values_put_metric(values, metrics, entry);
    json_decref(entries);
    return values;
}

/* One list for the whole fleet. */
static json_t *cgroup_rows(const struct pmc_fleet *fleet, json_t *metrics)
{
    json_t *rows = json_array(), *cgroup;
    size_t index;

    for (size_t i = 0; i < fleet->count; i++)
        json_array_foreach(json_object_get(fleet->calls[i].document, "cgroups"), index, cgroup)
            json_array_append_new(
                rows, json_pack("{sO* sO* so so ss*}", "gone", json_object_get(cgroup, "gone"),
                                "sandbox", json_object_get(cgroup, "sandbox"), "name",
                                pmc_cgroup_name(cgroup), "values", cgroup_values(cgroup, metrics),
                                "node", fleet->is_many ? fleet->servers[i].name : NULL));
    return rows;
}

/* Keeps the first few of them, which are the busiest. Returns how many it took out. */
static size_t leave_out_sandboxes_and_gone(json_t *rows)
{
    json_t *kept = json_array(), *row;
    size_t index, marked = 0, before = json_array_size(rows);

    json_array_foreach(rows, index, row) {
        bool is_marked = pmc_member_is_true(row, "sandbox") || pmc_member_is_true(row, "gone");

        if (!is_marked || ++marked <= MAX_SANDBOXES_AND_GONE)
            json_array_append(kept, row);
    }
    json_array_clear(rows);
    json_array_extend(rows, kept);
    json_decref(kept);
    return before - json_array_size(rows);
}

static void print_cgroups(const struct pmc_invocation *invocation,
                          const struct pmc_cgroup_table *table)
{
    size_t left_out = 0;

    pmc_cgroup_table_sort(table);
    if (!pmc_setting(invocation, "all"))
        left_out = leave_out_sandboxes_and_gone(table->rows);
    putchar('\n');
    pmc_cgroup_table_print(stdout, table, SIZE_MAX);
    if (left_out)
        printf("(sandboxes and gone cgroups left out: %zu; see --all)\n", left_out);
}

static void offer(struct pmc_error *error, const char *column)
{
    size_t used = strlen(error->hint);

    snprintf(error->hint + used, sizeof error->hint - used, ", %s", column);
}

static bool check_cgroup_sort(const struct pmc_cgroup_table *table, const char *wanted,
                              struct pmc_error *error)
{
    const char *column;
    json_t *value;

    if (table->sorted || !strcasecmp(wanted, "cgroup"))
        return true;
    pmc_error_set(error, PMC_INVALID, "use one of: cgroup", "--sort: no column is called \"%s\"",
                  wanted);
    json_object_foreach(table->columns, column, value)
        offer(error, column);
    return false;
}

/* Where there are no rows there is nothing to sort, and whatever was asked for will do. */
static bool check_sort(const struct pmc_fleet *fleet, const struct pmc_table_view *const *views,
                       const char *wanted, struct pmc_error *error)
{
    bool has_rows = false, is_known = false;

    pmc_error_set(error, PMC_INVALID, "use an event's or a metric's name, or a heading",
                  "--sort: no column is called \"%s\"", wanted);
    for (; *views; views++) {
        json_t *rows = pmc_fleet_rows(fleet, *views);

        has_rows |= json_array_size(rows) > 0;
        is_known |= pmc_view_sort(rows, *views, wanted);
        for (size_t i = 0; json_array_size(rows) && (*views)->columns[i].heading; i++)
            offer(error, (*views)->columns[i].heading);
        json_decref(rows);
    }
    return is_known || !has_rows;
}

static bool check_usage(const struct pmc_invocation *invocation, const struct pmc_fleet *fleet,
                        const struct pmc_cgroup_table *table,
                        const struct pmc_table_view *const *views, struct pmc_error *error)
{
    const char *wanted = pmc_setting_text(invocation, "sort");

    if (!json_array_size(table->rows))
        return !wanted || check_sort(fleet, views, wanted, error);
    if (pmc_setting(invocation, "per-cpu"))
        return pmc_fail(error, PMC_INVALID, "arm a group with --cgroup for the one that you want",
                        "--per-cpu: a group with cgroups has no count for each CPU");
    return !wanted || check_cgroup_sort(table, wanted, error);
}

/* A reading has the lists of its own kind only, and the other views stay empty. */
static int show(const struct pmc_invocation *invocation, const struct pmc_fleet *fleet,
                const struct pmc_cgroup_table *table)
{
    const struct pmc_table_view *group =
        pmc_setting(invocation, "per-cpu") ? &pmc_view_group_cpus : &pmc_view_group_values;
    const struct pmc_table_view *slice =
        pmc_setting(invocation, "recent") ? &pmc_view_slice_runs : &pmc_view_slice_values;
    const struct pmc_table_view *metrics = &pmc_view_group_metrics;
    const struct pmc_table_view *context = &pmc_view_context_values;
    struct pmc_error error;
    int status;

    if (!check_usage(invocation, fleet, table, PMC_VIEWS(metrics, group, slice, context), &error))
        return pmc_print_error(&error);
    if (fleet->is_many) /* the outliers are among the values, and come first */
        status = pmc_show(stdout, invocation, fleet,
                          PMC_VIEWS(metrics, group, slice, context, &pmc_view_object,
                                    &pmc_view_fallback, &pmc_view_unavailable));
    else
        status = pmc_show(stdout, invocation, fleet,
                          PMC_VIEWS(&pmc_view_object, metrics, group, slice, context,
                                    &pmc_view_fallback, &pmc_view_unavailable));
    if (json_array_size(table->rows))
        print_cgroups(invocation, table);
    return status;
}

static int run_read(const struct pmc_invocation *invocation, struct pmc_fleet *fleet)
{
    struct pmc_cgroup_table table = {.format = PMC_CELL_NUMBER};
    int status;

    pmc_send_request(invocation, fleet);
    if (pmc_setting(invocation, "json"))
        return pmc_show(stdout, invocation, fleet, NULL);
    table.metrics = json_object();
    table.rows = cgroup_rows(fleet, table.metrics);
    table.columns = pmc_cgroup_columns(table.rows);
    table.sorted = pmc_cgroup_column_find(table.columns, pmc_setting_text(invocation, "sort"));
    status = show(invocation, fleet, &table);
    json_decref(table.columns);
    json_decref(table.rows);
    json_decref(table.metrics);
    return status;
}

// clang-format off
static const struct pmc_option read_options[] = {
    {SETTING("per-cpu"), NULL, "Show a group's counts on each CPU", LOCAL, AS(TRUE),
     .kind = "groups"},
    {SETTING("all"), NULL, "Show every sandbox and gone cgroup, not only the busiest", LOCAL,
     AS(TRUE), .kind = "groups"},
    {SETTING("recent"), NULL, "Show a slice's most recent runs", LOCAL, AS(TRUE), .kind = "slices"},
    {SETTING("sort"), "COLUMN", "Order the rows by this event, metric or heading", LETTER('s'),
     LOCAL, .excludes = "json"},
    {0},
};

const struct pmc_command pmc_command_read = {
    "read", "Show the counts since the last reset",
    "read faults --per-cpu\n"
    "read boxes --sort cycles\n"
    "slice read health --sort mean\n"
    "context read traffic",
    OPERANDS(OPERAND("NAME", NAME)), OF_ANY_KIND, .options = {read_options},
    .route = "{KIND}/{NAME}", .run = run_read};
// clang-format on
