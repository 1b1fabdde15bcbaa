#include "fields.h"

#include "counts.h"
#include "events.h"

/* One line on its way out. With -x the fields are values, and with -j they are members. */
struct field_line {
    const struct pmc_stat_format *format;
    bool has_fields;
};

static void begin_field(struct field_line *line, const char *key)
{
    const struct pmc_stat_format *format = line->format;

    if (format->separator) {
        fputs(line->has_fields ? format->separator : "", format->out);
    } else {
        fputs(line->has_fields ? ", " : "{", format->out);
        pmc_print_json_text(format->out, key);
        fputs(" : ", format->out);
    }
    line->has_fields = true;
}

static void end_line(const struct field_line *line)
{
    if (!line->format->separator)
        fputs(line->has_fields ? "}" : "{}", line->format->out);
    fputc('\n', line->format->out);
}

/* `text` may be NULL. */
static void put_text(struct field_line *line, const char *key, const char *text)
{
    begin_field(line, key);
    if (line->format->separator)
        pmc_print_cell(line->format->out, line->format->separator, text);
    else
        pmc_print_json_text(line->format->out, text ?: "");
}

static void put_number(struct field_line *line, const char *key, int decimals, double number)
{
    begin_field(line, key);
    fprintf(line->format->out, "%.*f", decimals, number);
}

/* The time of an interval, and the CPU, core or socket. */
static void put_scope(struct field_line *line, const json_t *reading, const json_t *row)
{
    const struct pmc_stat_format *format = line->format;
    const char *place = pmc_member_text(row, "place");

    if (json_object_get(reading, "time_seconds")) {
        begin_field(line, "interval");
        fprintf(format->out, "%*.9f", format->separator ? 16 : 0,
                pmc_member_number(reading, "time_seconds"));
    }
    if (!place)
        return;
    if (format->split == PMC_STAT_BY_CPU) {
        put_text(line, "cpu", format->separator ? place : place + strlen("CPU"));
    } else {
        put_text(line, format->split == PMC_STAT_BY_CORE ? "core" : "socket", place);
        put_number(line, "aggregate-number", 0, pmc_member_number(row, "cpu_count"));
    }
}

static void put_count(struct field_line *line, const json_t *row)
{
    const json_t *value = json_object_get(row, "value");
    const char *zeros = line->format->separator ? "" : ".000000";
    int decimals = line->format->separator ? 2 : 6;
    bool is_clock = pmc_stat_is_clock(row);
    json_t *text;

    if (!value)
        text = json_string(pmc_stat_why_absent(row));
    else if (is_clock || json_is_real(value))
        text = json_sprintf("%.*f", decimals, json_number_value(value) / (is_clock ? 1e6 : 1));
    else
        text = json_sprintf("%" JSON_INTEGER_FORMAT "%s", json_integer_value(value), zeros);
    put_text(line, "counter-value", json_string_value(text));
    json_decref(text);
    if (is_clock)
        put_text(line, "unit", "msec");
    else
        put_text(line, "unit", pmc_stat_is_time(row) ? "ns" : pmc_member_text(row, "unit"));
}

/* `value` is NULL if there is none: then -x has an empty field, and -j has perf's zero. */
static void put_metric(struct field_line *line, const json_t *value, double scale, const char *unit)
{
    if (!line->format->separator)
        put_number(line, "metric-value", 6, json_number_value(value) * scale);
    else if (value)
        put_number(line, "metric-value", 3, json_number_value(value) * scale);
    else
        begin_field(line, "metric-value");
    put_text(line, "metric-unit", unit);
}

static void put_rate(struct field_line *line, const json_t *row)
{
    static const char *const per_second[] = {"/sec", "K/sec", "M/sec", "G/sec"};
    const char *unit = pmc_member_text(row, "rate_unit");
    double scale = 1;

    if (pmc_member_is(row, "rate_unit", per_second[0]))
        for (size_t i = 1; i < PMC_COUNT(per_second); i++)
            if (pmc_member_number(row, "rate") * scale >= 1000) {
                scale /= 1000;
                unit = per_second[i];
            }
    put_metric(line, json_object_get(row, "rate"), scale, unit);
}

static void print_event(const struct pmc_stat_format *format, const json_t *reading,
                        const json_t *row)
{
    double enabled = pmc_member_number(row, "enabled_seconds");
    double running = pmc_member_number(row, "running_seconds");
    json_t *name = pmc_stat_event_name(reading, row);
    struct field_line line = {.format = format};

    put_scope(&line, reading, row);
    put_count(&line, row);
    put_text(&line, "event", json_string_value(name));
    if (json_object_get(row, "cgroup"))
        put_text(&line, "cgroup", pmc_member_text(row, "cgroup"));
    if (json_object_get(reading, "runs")) {
        put_number(&line, "variance", 2, 100 * pmc_member_number(row, "deviation"));
        fputs(format->separator ? "%" : "", format->out);
    }
    put_number(&line, "event-runtime", 0, running * 1e9);
    put_number(&line, "pcnt-running", 2, enabled > 0 ? 100 * running / enabled : 100);
    put_rate(&line, row);
    end_line(&line);
    json_decref(name);
}

/* A new string such as "%  tma_retiring". */
static json_t *metric_heading(const json_t *row)
{
    const char *unit = pmc_member_is(row, "unit", "ratio") ? "%" : pmc_member_text(row, "unit");
    const char *pmu = pmc_member_text(row, "pmu");

    return json_sprintf("%s%s%s%s%s", unit ?: "", unit ? "  " : "", pmu ?: "", pmu ? "/" : "",
                        pmc_member_text(row, "metric") ?: "");
}

static double metric_scale(const json_t *row)
{
    return pmc_member_is(row, "unit", "ratio") ? 100 : 1;
}

/* With -x it has an event's fields, and fills the last two. */
static void print_metric(const struct pmc_stat_format *format, const json_t *reading,
                         const json_t *row)
{
    json_t *heading = metric_heading(row);
    struct field_line line = {.format = format};

    if (!format->separator && !json_object_get(row, "value")) { /* its zero would be a lie */
        json_decref(heading);
        return;
    }
    put_scope(&line, reading, row);
    for (int i = 0; format->separator && i < 3; i++) /* the value, the unit and the event */
        begin_field(&line, NULL);
    if (json_object_get(row, "cgroup"))
        put_text(&line, "cgroup", pmc_member_text(row, "cgroup"));
    for (int i = json_object_get(reading, "runs") ? 3 : 2; format->separator && i > 0; i--)
        begin_field(&line, NULL);
    put_metric(&line, json_object_get(row, "value"), metric_scale(row), json_string_value(heading));
    end_line(&line);
    json_decref(heading);
}

void pmc_stat_print_fields(const struct pmc_stat_format *format, const json_t *reading)
{
    size_t index;
    json_t *row;

    json_array_foreach(json_object_get(reading, "events"), index, row)
        print_event(format, reading, row);
    json_array_foreach(json_object_get(reading, "metrics"), index, row)
        print_metric(format, reading, row);
}

/* A new object {heading: value or null} of one scope's ratios and metrics. */
static json_t *metric_columns(const json_t *scope)
{
    json_t *columns = json_object(), *row;
    size_t index;

    json_array_foreach(json_object_get(scope, "events"), index, row) {
        const char *heading = pmc_stat_ratio_heading(row);

        if (heading && !json_is_number(json_object_get(columns, heading)))
            json_object_set(columns, heading, json_object_get(row, "rate") ?: json_null());
    }
    json_array_foreach(json_object_get(scope, "metrics"), index, row) {
        json_t *heading = metric_heading(row);
        json_t *value = json_object_get(row, "value")
                            ? json_real(pmc_member_number(row, "value") * metric_scale(row))
                            : json_null();

        json_object_set_new(columns, json_string_value(heading), value);
        json_decref(heading);
    }
    return columns;
}

static void print_headings(const struct pmc_stat_format *format, const json_t *reading,
                           json_t *headings)
{
    struct field_line line = {.format = format};
    const char *heading;
    json_t *value;

    if (json_object_get(reading, "time_seconds"))
        put_text(&line, NULL, "time");
    if (format->split == PMC_STAT_BY_CPU) {
        put_text(&line, NULL, "cpu");
    } else if (format->split != PMC_STAT_WHOLE) {
        put_text(&line, NULL, format->split == PMC_STAT_BY_CORE ? "core" : "socket");
        put_text(&line, NULL, "cpus");
    }
    if (json_object_get(json_array_get(json_object_get(reading, "events"), 0), "cgroup"))
        put_text(&line, NULL, "cgroup");
    json_object_foreach(headings, heading, value)
        put_text(&line, NULL, heading);
    begin_field(&line, NULL); /* perf ends each field with the separator */
    end_line(&line);
}

static void print_metric_line(const struct pmc_stat_format *format, const json_t *reading,
                              const json_t *scope, json_t *headings)
{
    json_t *columns = metric_columns(scope), *nothing;
    struct field_line line = {.format = format};
    const char *heading;

    put_scope(&line, reading, scope);
    if (json_object_get(scope, "cgroup"))
        put_text(&line, "cgroup", pmc_member_text(scope, "cgroup"));
    json_object_foreach(headings, heading, nothing) {
        const json_t *value = json_object_get(columns, heading);
        json_t *text =
            json_is_number(value) ? json_sprintf("%.3f", json_number_value(value)) : NULL;

        put_text(&line, heading, json_string_value(text));
        json_decref(text);
    }
    if (format->separator)
        begin_field(&line, NULL);
    end_line(&line);
    json_decref(columns);
}

void pmc_stat_print_metric_fields(struct pmc_stat_format *format, const json_t *reading)
{
    json_t *scopes = pmc_stat_scopes(reading), *headings = json_object(), *scope;
    const char *key;

    json_object_foreach(scopes, key, scope)
        json_object_update_missing_new(headings, metric_columns(scope));
    if (format->separator && !format->has_headings)
        print_headings(format, reading, headings);
    format->has_headings = true;
    json_object_foreach(scopes, key, scope)
        print_metric_line(format, reading, scope, headings);
    json_decref(headings);
    json_decref(scopes);
}
