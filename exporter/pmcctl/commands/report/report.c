/* pmcctl report: one job's totals on all its nodes, from their daemons or from the epilog's files.
 */
#include <time.h>

#include "advice.h"
#include "exporter/pmcctl/commands/commands.h"
#include "exporter/pmcctl/output/cgroup_table.h"
#include "exporter/pmcctl/output/outliers.h"
#include "files.h"
#include "pmc/duration.h"
#include "pmc/spec.h"
#include "pmc/text.h"
#include "summary.h"

/* What fits a screen. */
enum { MAX_NODES = 10, MAX_EVENTS = 8, MAX_METRICS = 6 };

// clang-format off
static const struct pmc_table_view missing_view = {"missing", .columns = {
    TEXT("MISSING FROM THIS REPORT", "detail"), COLUMN("hint", "hint", BELOW)}};

static const struct pmc_table_view gaps_view = {"gaps", .columns = {
    TEXT("GROUP", "group"), TEXT("NOT MEASURED", "item"), TEXT("REASON", "reason"),
    TEXT("DETAIL", "detail")}};
// clang-format on

static void print_headline(const json_t *summary)
{
    const json_t *all = json_object_get(summary, "all");
    size_t nodes = json_array_size(json_object_get(summary, "nodes"));
    size_t missing = json_array_size(json_object_get(summary, "missing"));
    time_t start = (time_t)pmc_member_number(all, "start_time_seconds");
    struct tm day;
    char when[32];

    printf("Job %s %s on ", pmc_member_text(summary, "job"),
           pmc_member_is_true(all, "running") ? "is running" : "ran");
    if (missing)
        printf("%zu nodes, of which this report has %zu", nodes + missing, nodes);
    else
        printf("%zu node%s", nodes, nodes == 1 ? "" : "s");
    if (start && localtime_r(&start, &day) && strftime(when, sizeof when, "%F %T", &day))
        printf(", from %s", when);
    puts(".\n");
}

/* Keeps the first `most`, and returns how many it took out. */
static size_t cut_rows(json_t *rows, size_t most)
{
    size_t before = json_array_size(rows);

    while (json_array_size(rows) > most)
        json_array_remove(rows, json_array_size(rows) - 1);
    return before - json_array_size(rows);
}

/* The whole job, then the marked node, then the others. Returns how much it left out. */
static size_t print_nodes(const json_t *summary, bool in_full)
{
    struct pmc_column columns[5 + MAX_METRICS + 2] = {
        TEXT("NODE", "node"), COLUMN("TIME", "seconds", DURATION),
        COLUMN("CPUS USED", "cpus_used", RATIO), NUMBER("OF", "cpus"),
        COLUMN("WAITING", "waiting", PERCENT)};
    json_t *rows = json_copy(json_object_get(summary, "nodes")), *unit;
    json_t *units = json_object_get(summary, "units"), *all;
    struct pmc_column *next = columns + 5;
    size_t left_out;
    const char *name;

    json_object_foreach(units, name, unit) {
        if (next == columns + 5 + MAX_METRICS)
            break;
        *next = pmc_values_column(name, units, PMC_CELL_RATE);
        next->within = "metrics";
        next++;
    }
    *next = (struct pmc_column)TEXT("NOTE", "mark");
    pmc_table_sort(rows, NULL, "mark");
    left_out = cut_rows(rows, in_full ? SIZE_MAX : MAX_NODES);
    if (json_array_size(rows) > 1) {
        all = json_copy(json_object_get(summary, "all"));
        json_object_set_new(all, "node", json_string("all"));
        json_array_insert_new(rows, 0, all);
    }
    pmc_table_print(stdout, columns, rows);
    json_decref(rows);
    return left_out;
}

/* Any metrics that had no room beside the nodes, and the counts. Returns how many it left out. */
static size_t print_totals(const json_t *summary, bool in_full)
{
    static const struct pmc_column columns[] = {
        TEXT("IN ALL", "name"), NUMBER("VALUE", "value"), {0}};
    const json_t *all = json_object_get(summary, "all");
    json_t *rows = json_array(), *value;
    size_t left_out, place = 0;
    const char *name;

    json_object_foreach(json_object_get(summary, "units"), name, value)
        if (++place > MAX_METRICS)
            json_array_append_new(
                rows, json_pack("{ss sO*}", "name", name, "value",
                                json_object_get(json_object_get(all, "metrics"), name)));
    json_object_foreach(json_object_get(all, "totals"), name, value)
        json_array_append_new(rows, json_pack("{ss sO}", "name", name, "value", value));
    left_out = cut_rows(rows, in_full ? SIZE_MAX : MAX_EVENTS);
    if (json_array_size(rows))
        putchar('\n');
    pmc_table_print(stdout, columns, rows);
    json_decref(rows);
    return left_out;
}

/* What several nodes have in common is said once. */
static void print_folded(const json_t *summary, const struct pmc_table_view *view)
{
    struct pmc_column columns[1 + PMC_VIEW_COLUMNS] = {TEXT("NODE", "node")};
    json_t *rows = pmc_rows_compare(json_deep_copy(json_object_get(summary, view->list)), view);

    memcpy(columns + 1, view->columns, sizeof view->columns);
    if (json_array_size(rows))
        putchar('\n');
    pmc_table_print(stdout, columns, rows);
    json_decref(rows);
}

static void print_summary(const json_t *summary, bool in_full)
{
    size_t nodes, totals, index;
    json_t *sentence;

    print_headline(summary);
    nodes = print_nodes(summary, in_full);
    if (nodes)
        printf("(nodes left out: %zu; see --all)\n", nodes);
    totals = print_totals(summary, in_full);
    if (totals)
        printf("(totals left out: %zu; see --all)\n", totals);
    print_folded(summary, &missing_view);
    print_folded(summary, &gaps_view);
    putchar('\n');
    json_array_foreach(json_object_get(summary, "advice"), index, sentence) {
        pmc_print_text(stdout, json_string_value(sentence));
        putchar('\n');
    }
}

static int show(const struct pmc_invocation *invocation, const json_t *results)
{
    json_t *summary = pmc_report_summarize(results);
    json_t *missing = json_object_get(summary, "missing");
    int status = json_array_size(missing) ? PMC_EXIT_FAILURE : 0;

    json_object_set(summary, "job", pmc_setting(invocation, "JOB"));
    pmc_report_advise(summary);
    if (pmc_setting(invocation, "json"))
        pmc_print_json(stdout, summary, JSON_INDENT(2));
    else if (json_array_size(json_object_get(summary, "nodes")))
        print_summary(summary, pmc_setting(invocation, "all"));
    else if (json_array_size(missing))
        pmc_print_problem(NULL, json_array_get(missing, 0));
    json_decref(summary);
    return status;
}

static bool fetch(const struct pmc_invocation *invocation, struct pmc_fleet *fleet)
{
    char path[sizeof "reports/" + PMC_NAME_SIZE];

    snprintf(path, sizeof path, "reports/%s", pmc_setting_text(invocation, "JOB"));
    return pmc_fleet_call(fleet, "GET", path, NULL);
}

/* A new list as pmc_report_files_load gives it. */
static json_t *fleet_results(const struct pmc_fleet *fleet)
{
    json_t *results = json_array();

    for (size_t i = 0; i < fleet->count; i++) {
        const struct pmc_http_call *call = &fleet->calls[i];
        const char *name = fleet->is_many ? NULL : pmc_member_text(call->document, "hostname");

        json_array_append_new(results,
                              json_pack("{so sO* sO*}", "node",
                                        pmc_json_text(name ?: fleet->servers[i].name), "report",
                                        call->document, "problem", call->problem));
    }
    return results;
}

static int save(const struct pmc_invocation *invocation, struct pmc_fleet *fleet)
{
    struct pmc_error error;

    if (!fetch(invocation, fleet))
        return pmc_fleet_print_failures(fleet);
    if (!pmc_report_file_save(
            pmc_setting_text(invocation, "save"), pmc_setting_text(invocation, "JOB"),
            pmc_setting_text(invocation, "node"), pmc_setting_text(invocation, "nodes"),
            fleet->calls->document, &error))
        return pmc_print_error(&error);
    return 0;
}

/* A daemon that the user names goes before a folder in the environment. */
static const char *folder_to_read(const struct pmc_invocation *invocation)
{
    static const char *const daemons[] = {"socket", "url", "hosts"};

    for (size_t i = 0; i < PMC_COUNT(daemons); i++)
        if (json_object_get(invocation->given, daemons[i]))
            return NULL;
    return pmc_setting_text(invocation, "from");
}

static int run_report(const struct pmc_invocation *invocation, struct pmc_fleet *fleet)
{
    const char *folder = folder_to_read(invocation);
    struct pmc_error error;
    json_t *results;
    int status;

    if (pmc_setting(invocation, "save"))
        return save(invocation, fleet);
    if (folder) {
        results = pmc_report_files_load(folder, pmc_setting_text(invocation, "JOB"), &error);
    } else {
        fetch(invocation, fleet);
        results = fleet_results(fleet);
    }
    if (!results)
        return pmc_print_error(&error);
    status = show(invocation, results);
    json_decref(results);
    return status;
}

// clang-format off
static const struct pmc_option report_options[] = {
    {SETTING("from"), "FOLDER", "Read the files that the epilog left there, and ask no daemon",
     LOCAL, .environment = "PMC_REPORTS", .excludes = "socket url hosts save"},
    {SETTING("all"), NULL, "Show every node and every total", LOCAL, AS(TRUE)},
    {SETTING("save"), "FOLDER", "For an epilog: leave this node's report there", LOCAL,
     .needs = "node", .excludes = "hosts all json"},
    {SETTING("node"), "NODE", "What this node is called in that report", LOCAL, AS(NAME),
     .needs = "save"},
    {SETTING("nodes"), "LIST", "All the job's nodes, so that a missing one is noticed", LOCAL,
     .needs = "save"},
    {0},
};

const struct pmc_command pmc_command_report = {
    "report", "Say what a job did on each of its nodes, and what held it back",
    "report 4242 --from /shared/pmc-reports\n"
    "report 4242 --hosts 'node[001-004]' --ca-file ca.pem --token-file token",
    OPERANDS(OPERAND("JOB", NAME)), .options = {report_options}, .run = run_report};
// clang-format on
