/* pmcctl read: an object's counts, and those of each of a group's cgroups. */
#include "commands.h"
#include "exporter/pmcctl/output/cgroup_table.h"

/* Sets that repeat an event each estimate the whole of it, so the first stands for all. */
static json_t *cgroup_values(const json_t *cgroup)
{
    json_t *values = json_object(), *sets = json_object(), *row;
    size_t index;

    json_array_foreach(json_object_get(cgroup, "events"), index, row) {
        const char *event = pmc_member_text(row, "event");

        if (!json_object_get(row, "value"))
            continue;
        if (!json_object_get(sets, event))
            json_object_set(sets, event, json_object_get(row, "set"));
        if (pmc_member_number(sets, event) == pmc_member_number(row, "set"))
            pmc_values_add(values, event, pmc_member_number(row, "value"));
    }
    pmc_values_add_ipc(values);
    json_array_foreach(json_object_get(cgroup, "metrics"), index, row)
        if (json_object_get(row, "value"))
            pmc_values_set_metric(values, row, pmc_member_number(row, "value"));
    json_decref(sets);
    return values;
}

/* One list for the whole fleet. */
static json_t *cgroup_rows(const struct pmc_fleet *fleet)
{
    json_t *rows = json_array(), *cgroup;
    size_t index;

    for (size_t i = 0; i < fleet->count; i++)
        json_array_foreach(json_object_get(fleet->calls[i].document, "cgroups"), index, cgroup)
            json_array_append_new(
                rows, json_pack("{sO* sO so ss*}", "gone", json_object_get(cgroup, "gone"), "name",
                                json_object_get(cgroup, "cgroup"), "values", cgroup_values(cgroup),
                                "node", fleet->is_many ? fleet->servers[i].name : NULL));
    return rows;
}

static int refuse_sort(const char *wanted, json_t *columns)
{
    struct pmc_error error;
    const char *column;
    json_t *value;

    pmc_error_set(&error, PMC_INVALID, "use one of: cgroup", "--sort: no column is called \"%s\"",
                  wanted);
    json_object_foreach(columns, column, value) {
        size_t used = strlen(error.hint);

        snprintf(error.hint + used, sizeof error.hint - used, ", %s", column);
    }
    return pmc_print_error(&error);
}

static int show(const struct pmc_invocation *invocation, const struct pmc_fleet *fleet,
                json_t *rows, json_t *columns)
{
    bool per_cpu = pmc_setting(invocation, "per-cpu"), recent = pmc_setting(invocation, "recent");
    const char *wanted = pmc_setting_text(invocation, "sort");
    const char *sorted = pmc_cgroup_column_find(columns, wanted);
    int status;

    if (wanted && !sorted && strcasecmp(wanted, "cgroup") != 0 && json_array_size(rows))
        return refuse_sort(wanted, columns);
    /* A reading has the lists of its own kind only, and the other views stay empty. */
    status = pmc_report(
        stdout, invocation, fleet,
        PMC_VIEWS(&pmc_view_object, per_cpu ? &pmc_view_group_cpus : &pmc_view_group_values,
                  &pmc_view_group_metrics, recent ? &pmc_view_slice_runs : &pmc_view_slice_values,
                  &pmc_view_context_values, &pmc_view_fallback, &pmc_view_unavailable));
    if (json_array_size(rows)) {
        putchar('\n');
        pmc_table_sort(rows, "values", sorted);
        pmc_cgroup_table_print(stdout, rows, columns, sorted, PMC_CELL_NUMBER, SIZE_MAX);
    }
    return status;
}

int pmc_run_read(const struct pmc_invocation *invocation, struct pmc_fleet *fleet)
{
    json_t *rows, *columns;
    int status;

    pmc_send_request(invocation, fleet);
    rows = pmc_setting(invocation, "json") ? NULL : cgroup_rows(fleet);
    columns = pmc_cgroup_columns(rows);
    status = show(invocation, fleet, rows, columns);
    json_decref(columns);
    json_decref(rows);
    return status;
}
