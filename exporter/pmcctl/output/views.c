#include "views.h"

#include <string.h>

#include "exporter/pmcctl/reading/answers.h"
#include "exporter/pmcctl/reading/document.h"
#include "exporter/pmcctl/reading/tree.h"

#define EXPIRES COLUMN("EXPIRES", "expires_in_seconds", DURATION)
#define REMEDY  COLUMN("hint", "hint", BELOW)

/* The fields of the spec that say something: no defaults, and none that has a column. */
static void summarize_spec(json_t *row)
{
    static const char *const defaults[] = {"all", "auto", "include"};
    json_t *summary = json_object(), *value;
    const char *key;

    json_object_foreach(json_object_get(row, "spec"), key, value) {
        const char *word =
            json_string_value(json_array_size(value) == 1 ? json_array_get(value, 0) : value);
        bool is_default = !strcmp(key, "start") || !strcmp(key, "ttl") || !strcmp(key, "job") ||
                          json_is_false(value) ||
                          (json_is_integer(value) && !json_integer_value(value));

        for (size_t i = 0; word && i < PMC_COUNT(defaults); i++)
            is_default |= !strcmp(word, defaults[i]);
        if (!is_default)
            json_object_set(summary, key, value);
    }
    json_object_set_new(row, "summary", summary);
    if (pmc_member_number(row, "uncounted_seconds") <= 0)
        json_object_del(row, "uncounted_seconds");
}

/* The share of its time that an event was on the PMU. The value is scaled up from that. */
static void derive_measured(json_t *row)
{
    double enabled = pmc_member_number(row, "enabled_seconds");
    double running = pmc_member_number(row, "running_seconds");

    if (enabled > 0)
        json_object_set_new(row, "measured", json_real(running / enabled));
}

/* A preset whose answer is no metric of the daemon's has it worked out here. */
static json_t *gather_metrics(const json_t *reading)
{
    json_t *totals = pmc_fold(json_object_get(reading, "events"), NULL);
    json_t *tree = pmc_metric_tree(json_object_get(reading, "metrics"));
    bool has_preset = json_object_get(json_object_get(reading, "spec"), "preset");
    json_t *all = has_preset ? pmc_answers(totals) : json_array();

    json_array_extend(all, tree);
    json_decref(tree);
    json_decref(totals);
    return all;
}

/* People read a ratio in percent, as perf shows it, and a large number with a prefix. */
static void derive_metric(json_t *row)
{
    const char *symbol = pmc_unit_symbol(pmc_member_text(row, "unit"));
    bool is_ratio = pmc_member_is(row, "unit", "ratio");
    json_t *value = json_object_get(row, "value");
    int indent = 2 * (int)pmc_member_number(row, "depth");

    json_object_set_new(row, "indented",
                        json_sprintf("%*s%s", indent, "", pmc_member_text(row, "metric") ?: ""));
    if (pmc_member_is_true(row, "over_threshold"))
        json_object_set_new(row, "mark", json_string("over"));
    if (is_ratio)
        json_object_set_new(row, "unit", json_string("%"));
    if (!value)
        return;
    if (symbol) {
        json_object_set_new(row, "shown", pmc_quantity(json_number_value(value), symbol));
        json_object_del(row, "unit");
    } else if (is_ratio) {
        json_object_set_new(row, "shown", json_real(100 * json_number_value(value)));
    } else {
        json_object_set(row, "shown", value);
    }
}

/* A run that was preempted is in no other total. */
static void derive_runs(json_t *row)
{
    double runs = pmc_member_number(row, "runs"), preempted = pmc_member_number(row, "preempted");
    const json_t *ticks = json_object_get(row, "tsc_ticks");

    if (ticks && runs > 0)
        json_object_set_new(row, "mean", json_integer(json_number_value(ticks) / runs));
    if (runs + preempted > 0)
        json_object_set_new(row, "preempted_share", json_real(preempted / (runs + preempted)));
}

/* Among many nodes, the host's name would only keep equal rows apart. */
static void derive_host(json_t *row)
{
    if (json_object_get(row, "node"))
        json_object_del(row, "hostname");
}

static void derive_token(json_t *row)
{
    json_t *token = json_object_get(row, "token");

    if (json_is_string(token)) {
        json_object_set(row, "secret", token);
        json_object_set(row, "token", json_true());
    }
}

/* An encoding's fields depend on the event, so they are shown as they come. */
static void derive_encoding(json_t *row)
{
    json_t *fields = json_copy(row);

    json_object_del(fields, "outer");
    json_object_del(fields, "node");
    json_object_set_new(row, "encoding", fields);
}

// clang-format off
#define FAR_FROM_THE_REST .comparisons = {{"value", "high", 2, 0}, {"value", "low", 0.5, 0}}

#define OBJECTS(key, heading) {key, .derive = summarize_spec, .columns = {                         \
    TEXT(heading, "name"), TEXT("STATE", "state"), TEXT("FITS", "fit"),                            \
    NUMBER("DESCRIPTORS", "descriptors"), NUMBER("SERIES", "series"), TEXT("ORIGIN", "origin"),    \
    TEXT("WAITING FOR", "waiting_for"), TEXT("SOURCE", "source"), TEXT("BACKEND", "backend"),      \
    TEXT("JOB", "spec.job"), EXPIRES, COLUMN("UNCOUNTED", "uncounted_seconds", DURATION),          \
    COLUMN("SPEC", "summary", BRIEF), COLUMN("matches", "matches", BELOW)}}

const struct pmc_table_view pmc_view_object = OBJECTS(NULL, "NAME");
const struct pmc_table_view pmc_view_groups = OBJECTS("groups", "GROUP");
const struct pmc_table_view pmc_view_slices = OBJECTS("slices", "SLICE");
const struct pmc_table_view pmc_view_contexts = OBJECTS("contexts", "CONTEXT");

const struct pmc_table_view pmc_view_encodings = {"events", .keeps = "encoding", .columns = {
    TEXT("EVENT", "event"), TEXT("SET", "set"), TEXT("CPUS", "cpus"),
    TEXT("ENCODING", "encoding")}};

const struct pmc_table_view pmc_view_unavailable = {"unavailable", .columns = {
    TEXT("NOT MEASURED", "item"), TEXT("REASON", "reason"), TEXT("DETAIL", "detail"), REMEDY}};

const struct pmc_table_view pmc_view_fallback = {.keeps = "fallback", .columns = {
    TEXT("WITHOUT BPF", "fallback.reason"), TEXT("DETAIL", "fallback.detail"),
    COLUMN("misses", "fallback.misses", BELOW), COLUMN("hint", "fallback.hint", BELOW)}};

const struct pmc_table_view pmc_view_group_values = {"events", .derive = derive_measured,
    .columns = {
    TEXT("EVENT", "event"), TEXT("SET", "set"), TEXT("PMU", "pmu"), NUMBER("VALUE", "value"),
    TEXT("UNIT", "unit"), COLUMN("MEASURED", "measured", PERCENT), TEXT("REASON", "reason")},
    FAR_FROM_THE_REST, .subject_columns = 3};

const struct pmc_table_view pmc_view_group_metrics = {"metrics", .gather = gather_metrics,
    .derive = derive_metric, .columns = {
    TEXT("METRIC", "indented"), TEXT("PMU", "pmu"), NUMBER("VALUE", "shown"), TEXT("UNIT", "unit"),
    COLUMN("+-", "deviation", PERCENT), TEXT("THRESHOLD", "mark"), TEXT("REASON", "reason")},
    FAR_FROM_THE_REST, .subject_columns = 2};

const struct pmc_table_view pmc_view_group_cpus = {"events", "cpus", .columns = {
    TEXT("EVENT", "outer.event"), TEXT("SET", "outer.set"), TEXT("CPU", "cpu"),
    NUMBER("VALUE", "value"), TEXT("UNIT", "outer.unit"), TEXT("REASON", "reason")},
    FAR_FROM_THE_REST, .subject_columns = 2};

const struct pmc_table_view pmc_view_slice_values = {"cpus", .derive = derive_runs, .columns = {
    TEXT("CPU", "cpu"), NUMBER("RUNS", "runs"), NUMBER("TICKS", "tsc_ticks"),
    NUMBER("TICKS/RUN", "mean"), NUMBER("INSTRUCTIONS", "instructions"),
    NUMBER("CYCLES", "cycles"), COLUMN("IPC", "ipc", RATIO), NUMBER("ERRORS", "errors"),
    NUMBER("PREEMPTED", "preempted")},
    .comparisons = {{"errors", "wrong", 1, 0}, {"preempted_share", "preempted", 1, 0.2},
                    {"mean", "slow", 1.25, 0}}};

const struct pmc_table_view pmc_view_slice_runs = {"recent", .columns = {
    COLUMN("TIME", "time", TIME), TEXT("CPU", "cpu"), NUMBER("TICKS", "tsc_ticks"),
    NUMBER("INSTRUCTIONS", "instructions"), NUMBER("CYCLES", "cycles"),
    COLUMN("IPC", "ipc", RATIO), TEXT("ERROR", "error"), TEXT("PREEMPTED", "preempted")}};

const struct pmc_table_view pmc_view_context_values = {"mmrs", .columns = {
    TEXT("MMR", "mmr"), NUMBER("VALUE", "value"), NUMBER("RAW", "raw"), TEXT("REASON", "reason")},
    FAR_FROM_THE_REST, .subject_columns = 1};

const struct pmc_table_view pmc_view_host = {.derive = derive_host, .columns = {
    TEXT("HOST", "hostname"), TEXT("VERSION", "version"), TEXT("KERNEL", "kernel"),
    TEXT("ARCH", "architecture"), TEXT("CPUS", "cpus.online"), TEXT("ISOLATED", "cpus.isolated"),
    TEXT("PARANOID", "perf_event_paranoid"), TEXT("PAUSED", "paused")}};

const struct pmc_table_view pmc_view_checks = {"checks", .columns = {
    TEXT("CHECK", "name"), TEXT("OK", "available"), TEXT("DETAIL", "detail"), REMEDY}};

const struct pmc_table_view pmc_view_machine = {.columns = {
    TEXT("VERSION", "version"), TEXT("KERNEL", "kernel"), TEXT("ARCH", "architecture"),
    TEXT("CPUS", "cpus.online"), TEXT("CPU", "cpu.name"), TEXT("VENDOR", "cpu.vendor"),
    TEXT("FAMILY", "cpu.family"), TEXT("MODEL", "cpu.model"), TEXT("STEPPING", "cpu.stepping"),
    TEXT("MICROCODE", "cpu.microcode")}};

const struct pmc_table_view pmc_view_verified = {"checks", .columns = {
    TEXT("CHECK", "name"), TEXT("RESULT", "result"), NUMBER("EXPECTED", "expected"),
    NUMBER("COUNTED", "counted"), TEXT("DETAIL", "detail"), COLUMN("backend", "backend", BELOW),
    COLUMN("source", "source", BELOW), REMEDY}};

const struct pmc_table_view pmc_view_events = {"events", .columns = {
    TEXT("EVENT", "name"), TEXT("PMU", "pmu"), COLUMN("DESCRIPTION", "description", BRIEF)}};

const struct pmc_table_view pmc_view_encoded = {"encodings", .derive = derive_encoding, .columns = {
    TEXT("EVENT", "outer.event"), TEXT("ARMABLE", "outer.armable"),
    TEXT("ENCODING", "encoding")}};

#define METRICS(...) {"metrics", .columns = {                                                      \
    TEXT("METRIC", "name"), TEXT("PMU", "pmu"), TEXT("UNIT", "unit"),                              \
    TEXT("AVAILABLE", "available"), TEXT("REASON", "reason"), __VA_ARGS__}}

const struct pmc_table_view pmc_view_metrics = METRICS(COLUMN("DESCRIPTION", "description", BRIEF));
const struct pmc_table_view pmc_view_metrics_in_full = METRICS(
    COLUMN("description", "description", BELOW), COLUMN("expression", "expression", BELOW),
    COLUMN("events", "events", BELOW), COLUMN("groups", "groups", BELOW),
    COLUMN("not available", "detail", BELOW), REMEDY);

const struct pmc_table_view pmc_view_metric_groups = {"groups", .columns = {
    TEXT("METRIC GROUP", "name"), COLUMN("METRICS", "metrics", BRIEF)}};

#define PMUS(member) {"pmus", .keeps = (member), .columns = {                                      \
    TEXT("PMU", "name"), TEXT("TYPE", "type"), TEXT("DETECTED", "detected"),                       \
    NUMBER("GENERAL", "general_counters"), NUMBER("FIXED", "fixed_counters"),                      \
    NUMBER("EVENTS", "events"), COLUMN("DESCRIPTION", "description", BRIEF)}}

const struct pmc_table_view pmc_view_pmus = PMUS("detected");
const struct pmc_table_view pmc_view_all_pmus = PMUS(NULL);

const struct pmc_table_view pmc_view_presets = {"presets", .columns = {
    TEXT("PRESET", "name"), TEXT("AVAILABLE", "available"), TEXT("REASON", "reason"),
    TEXT("DESCRIPTION", "description"), COLUMN("events", "events", BELOW),
    COLUMN("sets", "sets", BELOW), COLUMN("metrics", "metrics", BELOW)}};

const struct pmc_table_view pmc_view_devices = {"devices", .columns = {
    TEXT("DEVICE", "name"), TEXT("WRITABLE", "writable"), NUMBER("REGISTERS", "registers"),
    TEXT("REASON", "reason"), TEXT("DETAIL", "detail"), REMEDY}};

const struct pmc_table_view pmc_view_catalogue = {"mmrs", .columns = {
    TEXT("MMR", "mmr"), TEXT("CLASS", "class"), TEXT("KIND", "kind"), NUMBER("WIDTH", "width"),
    NUMBER("ADDRESS", "address")}};

const struct pmc_table_view pmc_view_register = {.columns = {
    TEXT("MMR", "mmr"), NUMBER("RAW", "raw")}};

#define GRANTS(key) {key, .derive = derive_token, .columns = {                                     \
    TEXT("JOB", "job"), TEXT("UID", "uid"), TEXT("CPU", "cpu"), TEXT("MMR", "mmr"),                \
    TEXT("WRITE", "write"), TEXT("TOKEN", "token"), EXPIRES, TEXT("CGROUP", "cgroup"),             \
    COLUMN("token (shown only now)", "secret", BELOW)}}

const struct pmc_table_view pmc_view_grant = GRANTS(NULL);
const struct pmc_table_view pmc_view_grants = GRANTS("permissions");
const struct pmc_table_view pmc_view_enforcement = {.columns = {TEXT("ENFORCED", "enabled")}};
const struct pmc_table_view pmc_view_pause = {.columns = {TEXT("PAUSED", "paused"), EXPIRES}};
const struct pmc_table_view pmc_view_log = {.columns = {TEXT("LEVEL", "level")}};

const struct pmc_table_view pmc_view_pushed = {.columns = {
    TEXT("JOB", "labels.job_id"), TEXT("INSTANCE", "labels.instance"), NUMBER("SERIES", "series"),
    TEXT("DELETED", "deleted"), TEXT("GATEWAY", "gateway")}};
// clang-format on
