#include "print.h"

#include "counts.h"
#include "exporter/pmcctl/client/show.h"

enum { NAME_SIZE = 512 };

static const char *why_absent(const json_t *row)
{
    return pmc_member_is(row, "reason", "no_pmu") || pmc_member_is(row, "reason", "unsupported")
               ? "<not supported>"
               : "<not counted>";
}

static void derive_count(json_t *row)
{
    pmc_view_group_values.derive(row);
    if (!json_object_get(row, "value"))
        json_object_set_new(row, "value", json_string(why_absent(row)));
}

// clang-format off
static const struct pmc_table_view counts_view = {"events", .derive = derive_count, .columns = {
    NUMBER("TIME", "outer.time_seconds"), TEXT("EVENT", "event"), TEXT("SET", "set"),
    TEXT("PMU", "pmu"), NUMBER("VALUE", "value"), TEXT("UNIT", "unit"),
    COLUMN("+-", "deviation", PERCENT), COLUMN("MEASURED", "measured", PERCENT),
    COLUMN("RATE", "rate", RATE), TEXT("", "rate_unit")}};
// clang-format on

static void print_times(FILE *out, const json_t *reading)
{
    fprintf(out, "\n%.3f seconds elapsed", pmc_member_number(reading, "elapsed_seconds"));
    if (json_object_get(reading, "runs"))
        fprintf(out, " (+- %.1f%%, mean of %.0f runs)",
                100 * pmc_member_number(reading, "deviation"), pmc_member_number(reading, "runs"));
    if (json_object_get(reading, "user_seconds"))
        fprintf(out, ", %.3f user, %.3f system", pmc_member_number(reading, "user_seconds"),
                pmc_member_number(reading, "system_seconds"));
    if (pmc_stat_ipc(reading) > 0)
        fprintf(out, ", %.2f instructions per cycle", pmc_stat_ipc(reading));
    fputc('\n', out);
}

/* An event that has a row on each of several PMUs is named as perf names it: cpu_atom/cycles/. */
static const char *event_name(char name[NAME_SIZE], const json_t *reading, const json_t *row)
{
    const char *event = pmc_member_text(row, "event"), *pmu = pmc_member_text(row, "pmu");
    json_t *other;
    size_t index;

    json_array_foreach(json_object_get(reading, "events"), index, other)
        if (pmu && pmc_member_is(other, "event", event) && !pmc_member_is(other, "pmu", pmu)) {
            if (strchr(event, '/'))
                snprintf(name, NAME_SIZE, "%s [%s]", event, pmu);
            else
                snprintf(name, NAME_SIZE, "%s/%s/", pmu, event);
            return name;
        }
    return event;
}

/* VALUE, UNIT, EVENT, with -r DEVIATION, then NANOSECONDS RUNNING, PERCENT RUNNING, RATE, UNIT. */
static void print_event_fields(FILE *out, const json_t *reading, const json_t *row,
                               const char *separator)
{
    const json_t *value = json_object_get(row, "value");
    const char *unit = pmc_member_text(row, "rate_unit") ?: "", *prefix = "";
    double enabled = pmc_member_number(row, "enabled_seconds"),
           rate = pmc_member_number(row, "rate");
    double running = pmc_member_number(row, "running_seconds");
    bool is_clock = pmc_stat_is_clock(row);

    if (!value)
        fputs(why_absent(row), out);
    else if (is_clock || json_is_real(value))
        fprintf(out, "%.2f", json_number_value(value) / (is_clock ? 1e6 : 1));
    else
        fprintf(out, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    pmc_print_field(out, separator, is_clock ? "msec" : pmc_member_text(row, "unit"));
    pmc_print_field(out, separator, event_name((char[NAME_SIZE]){0}, reading, row));
    if (json_object_get(reading, "runs"))
        fprintf(out, "%s%.2f%%", separator, 100 * pmc_member_number(row, "deviation"));
    fprintf(out, "%s%.0f%s%.2f%s", separator, running * 1e9, separator,
            enabled > 0 ? 100 * running / enabled : 100, separator);

    for (const char *next = "KMG"; *unit == '/' && rate >= 1000 && *next; rate /= 1000)
        prefix = next++;
    if (*unit)
        fprintf(out, "%.3f", rate);
    fprintf(out, "%s%.1s%s\n", separator, prefix, unit);
}

/* The same fields, of which a metric fills the last two. */
static void print_metric_fields(FILE *out, const json_t *reading, const json_t *row,
                                const char *separator)
{
    bool is_ratio = pmc_member_is(row, "unit", "ratio");
    const char *unit = is_ratio ? "%" : pmc_member_text(row, "unit");
    const char *pmu = pmc_member_text(row, "pmu");
    char name[NAME_SIZE];

    for (int empty = json_object_get(reading, "runs") ? 6 : 5; empty; empty--)
        fputs(separator, out);
    if (json_object_get(row, "value"))
        fprintf(out, "%.3f", pmc_member_number(row, "value") * (is_ratio ? 100 : 1));
    snprintf(name, sizeof name, "%s%s%s%s%s", unit ?: "", unit ? "  " : "", pmu ?: "",
             pmu ? "/" : "", pmc_member_text(row, "metric") ?: "");
    pmc_print_field(out, separator, name);
    fputc('\n', out);
}

static void print_fields(FILE *out, const json_t *reading, const char *separator)
{
    static const char *const lists[] = {"events", "metrics"};
    size_t index;
    json_t *row;

    for (size_t i = 0; i < PMC_COUNT(lists); i++)
        json_array_foreach(json_object_get(reading, lists[i]), index, row) {
            if (json_object_get(reading, "time_seconds"))
                fprintf(out, "%16.9f%s", pmc_member_number(reading, "time_seconds"), separator);
            (i ? print_metric_fields : print_event_fields)(out, reading, row, separator);
        }
}

void pmc_stat_print(FILE *out, const struct pmc_invocation *invocation, struct pmc_fleet *fleet,
                    json_t *reading)
{
    const char *separator = pmc_setting_text(invocation, "field-separator");
    bool is_interval = json_object_get(reading, "time_seconds");
    bool as_json = pmc_setting(invocation, "json");

    pmc_stat_add_rates(reading);
    if (separator) {
        print_fields(out, reading, strcmp(separator, "\\t") ? separator : "\t");
    } else if (as_json) {
        pmc_print_json(out, reading, is_interval ? JSON_COMPACT : JSON_INDENT(2));
    } else {
        fputs(out == stderr || (is_interval && ftell(out)) ? "\n" : "", out);
        pmc_show_document(out, invocation, fleet, json_incref(reading),
                          PMC_VIEWS(&counts_view, &pmc_view_group_metrics, &pmc_view_unavailable));
        if (!is_interval)
            print_times(out, reading);
    }
    fflush(out);
    json_decref(reading);
}
