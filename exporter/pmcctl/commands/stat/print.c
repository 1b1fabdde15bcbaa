#include "print.h"

#include "counts.h"
#include "events.h"
#include "exporter/pmcctl/output/views.h"
#include "exporter/pmcctl/reading/answers.h"

static void derive_count(json_t *row)
{
    pmc_view_group_values.derive(row);
    json_object_set_new(row, "event", pmc_stat_event_name(NULL, row));
    if (!json_object_get(row, "value"))
        json_object_set_new(row, "value", json_string(pmc_stat_why_absent(row)));
}

// clang-format off
static const struct pmc_table_view counts_view = {"events", .derive = derive_count, .columns = {
    TEXT("EVENT", "event"), TEXT("SET", "set"), TEXT("PMU", "pmu"), NUMBER("VALUE", "value"),
    TEXT("UNIT", "unit"), COLUMN("+-", "deviation", PERCENT),
    COLUMN("MEASURED", "measured", PERCENT), COLUMN("RATE", "rate", RATE), TEXT("", "rate_unit")}};
// clang-format on

/* The tables of one reading so far. */
struct stat_tables {
    const struct pmc_stat_format *format;
    const struct pmc_invocation *invocation;
    const json_t *reading;
    bool any_shown;
};

/* Takes the rows, and puts their scope before the view's columns. */
static void print_rows(struct stat_tables *tables, const struct pmc_table_view *view, json_t *rows)
{
    static const char *const places[] = {
        [PMC_STAT_WHOLE] = "",
        [PMC_STAT_BY_CPU] = "CPU",
        [PMC_STAT_BY_CORE] = "CORE",
        [PMC_STAT_BY_SOCKET] = "SOCKET",
    };
    struct pmc_column columns[3 + PMC_VIEW_COLUMNS] = {NUMBER("TIME", "time"),
                                                       TEXT(places[tables->format->split], "place"),
                                                       TEXT("CGROUP", "cgroup")};
    size_t index;
    json_t *row;

    memcpy(columns + 3, view->columns, sizeof view->columns);
    for (struct pmc_column *column = columns; column->heading; column++)
        if (column->format == PMC_CELL_NUMBER && pmc_setting(tables->invocation, "no-big-num"))
            column->format = PMC_CELL_DIGITS;
    json_array_foreach(rows, index, row)
        json_object_set(row, "time", json_object_get(tables->reading, "time_seconds"));
    if (json_array_size(rows) && tables->any_shown)
        fputc('\n', tables->format->out);
    tables->any_shown |= json_array_size(rows) > 0;
    pmc_table_print(tables->format->out, columns, rows);
    json_decref(rows);
}

static void print_view(struct stat_tables *tables, const struct pmc_table_view *view)
{
    json_t *rows = json_array();

    pmc_view_add_rows(rows, view, (json_t *)tables->reading, NULL);
    print_rows(tables, view, rows);
}

/* Each scope has its own tree of metrics, and its own answers to the presets. */
static void print_metrics(struct stat_tables *tables, bool with_answers)
{
    json_t *scopes = pmc_stat_scopes(tables->reading), *rows = json_array(), *scope;
    const char *key;

    json_object_foreach(scopes, key, scope) {
        size_t index = json_array_size(rows);

        if (with_answers)
            json_object_set_new(scope, "spec", json_pack("{sb}", "preset", true));
        pmc_view_add_rows(rows, &pmc_view_group_metrics, scope, NULL);
        for (; index < json_array_size(rows); index++) {
            json_object_set(json_array_get(rows, index), "place", json_object_get(scope, "place"));
            json_object_set(json_array_get(rows, index), "cgroup",
                            json_object_get(scope, "cgroup"));
        }
    }
    print_rows(tables, &pmc_view_group_metrics, rows);
    json_decref(scopes);
}

/* Cgroups have no sum, since one may lie within another. */
static void print_ipc(FILE *out, const json_t *reading)
{
    json_t *scopes = pmc_stat_scopes(reading);
    json_t *only =
        json_object_size(scopes) == 1 ? json_object_iter_value(json_object_iter(scopes)) : NULL;
    json_t *totals = pmc_fold(json_object_get(only, "events"), NULL),
           *answers = pmc_answers(totals);
    const json_t *ipc = pmc_list_find(answers, "metric", "IPC");

    if (ipc)
        fprintf(out, ", %.2f instructions per cycle", pmc_member_number(ipc, "value"));
    json_decref(answers);
    json_decref(totals);
    json_decref(scopes);
}

static void print_times(FILE *out, const json_t *reading)
{
    fprintf(out, "\n%.3f seconds elapsed", pmc_member_number(reading, "elapsed_seconds"));
    if (json_object_get(reading, "runs"))
        fprintf(out, " (+- %.1f%%, mean of %.0f runs)",
                100 * pmc_member_number(reading, "deviation"), pmc_member_number(reading, "runs"));
    if (json_object_get(reading, "user_seconds"))
        fprintf(out, ", %.3f user, %.3f system", pmc_member_number(reading, "user_seconds"),
                pmc_member_number(reading, "system_seconds"));
    print_ipc(out, reading);
    fputc('\n', out);
}

static void print_tables(const struct pmc_stat_format *format,
                         const struct pmc_invocation *invocation, const json_t *reading)
{
    bool is_interval = json_object_get(reading, "time_seconds");
    bool metric_only = pmc_setting(invocation, "metric-only");
    struct stat_tables tables = {format, invocation, reading, .any_shown = false};

    /* It stands apart from the command's own output, and from the interval before. */
    if (format->out == stderr || (is_interval && ftell(format->out)))
        fputc('\n', format->out);
    print_metrics(&tables, metric_only || pmc_setting(invocation, "preset"));
    if (!metric_only)
        print_view(&tables, &counts_view);
    else if (!tables.any_shown)
        fputs("No metric was measured. Name some with -M, --preset or --formula.\n", format->out);
    print_view(&tables, &pmc_view_unavailable);
    if (!is_interval)
        print_times(format->out, reading);
}

/* perf misses a process's earlier children and its orphans too, so those are no difference. */
static bool makes_counts_low(const json_t *gap)
{
    if (pmc_member_is(gap, "item", "children") || pmc_member_is(gap, "item", "orphans"))
        return false;
    return pmc_member_is(gap, "reason", "lost") || pmc_member_is(gap, "reason", "saturated");
}

/* perf's fields have no place for these. Among fields, each is a comment. */
static void warn_of_low_counts(const struct pmc_stat_format *format, const json_t *reading)
{
    size_t index;
    json_t *gap;

    json_array_foreach(json_object_get(reading, "unavailable"), index, gap)
        if (makes_counts_low(gap)) {
            fprintf(stderr,
                    "%spmcctl: the counts are too low: ", format->out == stderr ? "# " : "");
            pmc_print_text(stderr, pmc_member_text(gap, "detail") ?: "");
            fputc('\n', stderr);
        }
}

void pmc_stat_print(struct pmc_stat_format *format, const struct pmc_invocation *invocation,
                    json_t *reading)
{
    bool is_interval = json_object_get(reading, "time_seconds");
    bool as_fields = format->separator || pmc_setting(invocation, "json-output");

    pmc_stat_add_rates(reading, as_fields);
    if (as_fields && pmc_setting(invocation, "metric-only"))
        pmc_stat_print_metric_fields(format, reading);
    else if (as_fields)
        pmc_stat_print_fields(format, reading);
    else if (pmc_setting(invocation, "json"))
        pmc_print_json(format->out, reading, is_interval ? JSON_COMPACT : JSON_INDENT(2));
    else
        print_tables(format, invocation, reading);
    fflush(format->out);
    if (as_fields)
        warn_of_low_counts(format, reading);
    json_decref(reading);
}
