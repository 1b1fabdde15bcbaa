/* pmcctl history: the samples of one object or several, from one node or many, side by side. */
#include <math.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "chart.h"
#include "exporter/pmcctl/commands/commands.h"
#include "pmc/duration.h"
#include "pmc/spec.h"

enum { WIDTH_WITHOUT_TERMINAL = 120, QUERY_SIZE = 96, HOUR = 60 * 60, DAY = 24 * HOUR };

#define DEFAULT_SPAN (10 * 60.0) /* what the daemon keeps unless it is told otherwise */

/* A duration before now, a time of day, or Unix seconds. */
static bool parse_time(const char *text, double now, double *time, struct pmc_error *error)
{
    time_t today = now;
    int64_t ago;
    struct tm day;
    char *end;

    *time = strtod(text, &end);
    if (!text[strspn(text, "0123456789.")] && !*end && *time > DAY && *time < UINT32_MAX)
        return true;
    if (pmc_duration_parse(text, &ago, error)) {
        *time = fmax(now - (double)ago / PMC_SECOND, 0);
        return true;
    }
    localtime_r(&today, &day);
    day.tm_sec = 0;
    day.tm_isdst = -1;
    end = strptime(text, "%R", &day);
    if (end && *end == ':')
        end = strptime(end, ":%S", &day);
    if (!end || *end)
        return pmc_fail(error, PMC_INVALID,
                        "write 5m for five minutes ago, 14:30:05, or Unix seconds",
                        "\"%s\" is not a time", text);
    *time = mktime(&day);
    if (*time > now + HOUR) /* it was yesterday */
        *time -= DAY;
    return true;
}

/* One clock, ours, chooses the seconds for every node and object. */
static bool make_query(const struct pmc_invocation *invocation, char query[QUERY_SIZE],
                       struct pmc_error *error)
{
    const char *from = pmc_setting_text(invocation, "since");
    const char *to = pmc_setting_text(invocation, "until");
    double now = (double)pmc_wall_clock() / PMC_SECOND, until = now, since;

    if (to && !parse_time(to, now, &until, error))
        return pmc_fail_within(error, "--until");
    since = fmax(until - DEFAULT_SPAN, 0);
    if (from && !parse_time(from, now, &since, error))
        return pmc_fail_within(error, "--since");
    snprintf(query, QUERY_SIZE, "since=%.3f&until=%.3f", since, until);
    return since < until ||
           pmc_fail(error, PMC_INVALID, "give the earlier time to --since", "the span is empty");
}

/* An operand is NAME, of the command's kind, or KIND/NAME. */
static const char *split_operand(const struct pmc_invocation *invocation, const char *operand,
                                 const char **kind)
{
    size_t length = strcspn(operand, "/");

    *kind = operand[length] ? pmc_kind_named(operand, length) : pmc_invocation_kind(invocation);
    return operand[length] ? operand + length + 1 : operand;
}

static bool check_usage(const struct pmc_invocation *invocation, struct pmc_error *error)
{
    const char *kind;
    json_t *operand;
    size_t index;

    json_array_foreach(pmc_setting(invocation, "NAME"), index, operand) {
        if (!pmc_name_check(split_operand(invocation, json_string_value(operand), &kind), error))
            return pmc_fail_within(error, "NAME");
        if (!kind)
            return pmc_fail(error, PMC_INVALID, "write group/NAME, slice/NAME or context/NAME",
                            "\"%s\" names no kind of object", json_string_value(operand));
    }
    return true;
}

/* Adds each node's answer, with its "object" and "node". */
static void fetch(const struct pmc_invocation *invocation, struct pmc_fleet *fleet,
                  const char *operand, const char *query, json_t *histories)
{
    char path[sizeof "contexts//history?" + PMC_NAME_SIZE + QUERY_SIZE];
    const char *kind, *name = split_operand(invocation, operand, &kind);

    snprintf(path, sizeof path, "%s/%s/history?%s", kind, name, query);
    pmc_fleet_call(fleet, "GET", path, NULL);
    for (size_t i = 0; i < fleet->count; i++) {
        json_t *history = fleet->calls[i].failed
                              ? NULL
                              : json_pack("{ss ss*}", "object", operand, "node",
                                          fleet->is_many ? fleet->servers[i].name : NULL);

        json_object_update(history, fleet->calls[i].document);
        json_array_append_new(histories, history);
    }
}

/* A new series as the chart takes it, named PMU/EVENT#SET. */
static json_t *flatten(json_t *history, const json_t *series)
{
    const char *name = pmc_member_text(series, "event") ?: pmc_member_text(series, "mmr");
    const char *pmu = pmc_member_text(series, "pmu");
    json_int_t set = json_integer_value(json_object_get(series, "set"));
    json_t *flat = json_copy(history);
    char suffix[24] = "";

    if (set)
        snprintf(suffix, sizeof suffix, "#%" JSON_INTEGER_FORMAT, set);
    json_object_set(flat, "values", json_object_get(series, "values"));
    json_object_set_new(flat, "name",
                        json_sprintf("%s%s%s%s", pmu ?: "", pmu ? "/" : "", name ?: "", suffix));
    json_object_set_new(
        flat, "key",
        json_sprintf("%s %s", pmc_member_text(flat, "object"), pmc_member_text(flat, "name")));
    return flat;
}

static void print_histories(const struct pmc_invocation *invocation, const json_t *histories)
{
    struct winsize size = {.ws_col = WIDTH_WITHOUT_TERMINAL};
    json_t *all = json_array(), *history, *series;
    size_t samples = 0, i, k;

    json_array_foreach(histories, i, history) {
        samples += json_array_size(json_object_get(history, "times"));
        json_array_foreach(json_object_get(history, "series"), k, series)
            json_array_append_new(all, flatten(history, series));
    }
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    if (pmc_setting(invocation, "csv"))
        pmc_chart_print_csv(stdout, all);
    else if (samples)
        pmc_chart_print(stdout, all, size.ws_col ?: 80);
    if (!samples)
        fputs("pmcctl: there are no samples in that span of time\n", stderr);
    json_decref(all);
}

static int run_history(const struct pmc_invocation *invocation, struct pmc_fleet *fleet)
{
    const json_t *operands = pmc_setting(invocation, "NAME");
    bool as_json = pmc_setting(invocation, "json"), is_one = json_array_size(operands) == 1;
    json_t *document, *histories, *operand;
    struct pmc_error error;
    char query[QUERY_SIZE];
    size_t index;
    int status = 0;

    if (!check_usage(invocation, &error) || !make_query(invocation, query, &error))
        return pmc_print_error(&error);
    document = json_pack("{s[]}", "histories");
    histories = json_object_get(document, "histories");
    json_array_foreach(operands, index, operand) {
        fetch(invocation, fleet, json_string_value(operand), query, histories);
        status |= as_json && is_one ? pmc_show(stdout, invocation, fleet, NULL)
                                    : pmc_fleet_print_failures(fleet);
    }
    if (as_json && !is_one)
        pmc_print_json(stdout, document, JSON_INDENT(2));
    else if (!as_json && json_array_size(histories))
        print_histories(invocation, histories);
    json_decref(document);
    return status;
}

// clang-format off
static const struct pmc_option history_options[] = {
    {SETTING("since"), "TIME", "5m for that long ago, 14:30:05, or Unix seconds; 10m by default",
     LOCAL},
    {SETTING("until"), "TIME", "Likewise; now by default", LOCAL},
    {SETTING("csv"), NULL, "Print a line for each time, and a column for each series", LOCAL,
     AS(TRUE), .excludes = "json"},
    {0},
};

const struct pmc_command pmc_command_history = {
    "history", "Chart the samples of objects that have a period",
    "history faults --since 30s\n"
    "history faults context/traffic --since 14:30 --until 14:31 --csv",
    OPERANDS(OPERAND("NAME", PATHS)), OF_ANY_KIND,
    .options = {history_options}, .run = run_history};
// clang-format on
