#include "options.h"

#include "pmc/duration.h"

#define MIN_INTERVAL (10 * PMC_MILLISECOND)

#define FLAG LOCAL, AS(TRUE)

// clang-format off
const struct pmc_option pmc_stat_options[] = {
    {"events", "event", "EVENT,...", "perf's name for --events", AS(LIST)},
    {SETTING("preset"), "PRESET,...", "Named lists of events; see `pmcctl presets`", LETTER('p'),
     LOCAL, AS(LIST)},
    {SETTING("topdown"), NULL, "Show where the cycles go; the same as --preset topdown", FLAG},
    {SETTING("detailed"), NULL, "Add cache events; twice or three times for more", LETTER('d'),
     LOCAL, AS(COUNT)},

    {SETTING("all-cpus"), NULL, "Count all that runs on the host, or on the CPUs of -C",
     LETTER('a'), FLAG},
    {"cpus", "cpu", "CPUS", "Count all that runs on these CPUs, as -a -C does", .excludes = "pid"},
    {SETTING("pid"), "PID,...", "Count running processes; -p PID does too", .numbers_of = "-p",
     LOCAL, AS(LIST), .excludes = "all-cpus cgroup for-each-cgroup"},
    {SETTING("cgroup"), "CGROUP,...", "Count a cgroup, or one for each event in turn", LETTER('G'),
     LOCAL, AS(TEXTS), .excludes = "for-each-cgroup"},
    {SETTING("for-each-cgroup"), "CGROUP,...", "Count in each of these, or in each match of a regex",
     LOCAL},
    {"job", "job", "JOB", "The grant to use: by default that of the job you are in", AS(NAME)},

    {SETTING("delay"), "MILLISECONDS", "Start counting only after this long", LETTER('D'), LOCAL},
    {SETTING("stop-after"), "MILLISECONDS", "End the count and the command; --timeout N does too",
     .numbers_of = "--timeout", LOCAL, .excludes = "interval-print"},
    {SETTING("interval-print"), "MILLISECONDS", "Print the counts of each interval", LETTER('I'),
     LOCAL},
    {SETTING("interval-count"), "N", "Stop after this many intervals", LOCAL, AS(NUMBER),
     .needs = "interval-print"},
    {SETTING("repeat"), "N", "Run the command N times, and print the means", LETTER('r'), LOCAL,
     AS(NUMBER), .most = 1000},
    {"ttl", "ttl", "DURATION", "The longest that the group may live", AS(DURATION)},

    {SETTING("no-aggr"), NULL, "Print a row for each CPU", LETTER('A'), FLAG,
     .excludes = "per-core per-socket aggregate"},
    {SETTING("per-core"), NULL, "Print a row for each core", FLAG,
     .excludes = "per-socket aggregate"},
    {SETTING("per-socket"), NULL, "Print a row for each socket", FLAG, .excludes = "aggregate"},
    {SETTING("metric-only"), NULL, "Print metrics and ratios, and no counts", FLAG,
     .excludes = "json"},
    {SETTING("field-separator"), "TEXT", "Print the fields of `perf stat -x`", LETTER('x'), LOCAL,
     .excludes = "json json-output"},
    {SETTING("json-output"), NULL, "Print the lines of `perf stat -j`", LETTER('j'), FLAG,
     .excludes = "json"},
    {SETTING("big-num"), NULL, "Put commas in large numbers, as tables do by default", LETTER('B'),
     FLAG, .excludes = "no-big-num field-separator json-output json"},
    {SETTING("no-big-num"), NULL, "Put no commas in numbers", FLAG},
    {SETTING("output"), "FILE", "Write the counts here; - is standard error, the default",
     LETTER('o'), LOCAL, .excludes = "log-fd"},
    {SETTING("append"), NULL, "Add to that file", FLAG, .needs = "output log-fd"},
    {SETTING("log-fd"), "N", "Write the counts to this descriptor", LOCAL, AS(NUMBER)},
    {0},
};

#define USE_PERF "run perf itself: `pmcctl pause -- perf stat ...`"

const struct pmc_lacked_option pmc_stat_lacked_options[] = {
    {"all-kernel", 0, "use --mode kernel"},
    {"all-user", 0, "use --mode user"},
    {"bpf-attr-map", 0, "leave it out: the daemon shares counters by itself"},
    {"bpf-counters", 0, "leave it out; for many cgroups, see `pmcctl arm --cgroups`"},
    {"bpf-prog", 'b', USE_PERF},
    {"control", 0, "use --self-control, or `pmcctl start` and `pmcctl stop`"},
    {"cputype", 0, "name the PMU in the event, as in -e cpu_core/cycles/"},
    {"filter", 0, USE_PERF},
    {"group", 'g', "put the events in braces: -e '{a,b}'"},
    {"hybrid-merge", 0, "add up the rows of the PMUs"},
    {"interval-clear", 0, "use `pmcctl top`"},
    {"iostat", 0, "count the uncore_iio events, which `pmcctl events` lists"},
    {"metric-no-group", 0, "leave it out: a metric's events are split only if they do not fit"},
    {"metric-no-merge", 0, "count one metric at a time"},
    {"metric-no-threshold", 0, "leave it out; -x and -j print no thresholds"},
    {"no-csv-summary", 0, "leave it out: -I prints no summary"},
    {"no-inherit", 'i', "threads and children are always counted; " USE_PERF},
    {"no-merge", 0, "leave it out: each PMU has its own row"},
    {"no-scale", 0, "use --json, whose `raw` is not scaled"},
    {"null", 'n', "use -e duration_time"},
    {"per-cache", 0, "use --per-core or --per-socket"},
    {"per-cluster", 0, "use --per-core or --per-socket"},
    {"per-die", 0, "use --per-core or --per-socket"},
    {"per-node", 0, "use --per-socket, or --cpu with a node's CPUs"},
    {"per-thread", 0, "use -p PID for the whole process"},
    {"percore-show-thread", 0, "use -A or --per-core"},
    {"pfm-events", 0, "use -e, which takes libpfm4's names too"},
    {"post", 0, "run that command after pmcctl"},
    {"pre", 0, "run that command before pmcctl"},
    {"quiet", 0, "use -o /dev/null"},
    {"record-tpebs", 0, USE_PERF},
    {"scale", 0, "leave it out: counts are always scaled"},
    {"smi-cost", 0, "use -a -e msr/smi/,msr/aperf/,cycles"},
    {"summary", 0, "add up the intervals, or leave -I out"},
    {"sync", 'S', "run sync before pmcctl"},
    {"table", 0, "use -r alone, for the mean and its error"},
    {"td-level", 0, "use -M TopdownL2, or another level"},
    {"tid", 't', "use -p PID for the whole process"},
    {"transaction", 'T', "use -M transaction"},
    {"verbose", 'v', "use `pmcctl encode EVENT`, or `pmcctl arm --dry-run`"},
    {0},
};
// clang-format on

/* A bare number is milliseconds, as in perf. */
static bool read_time(const struct pmc_invocation *invocation, const char *key, const char *name,
                      int64_t least, int64_t *time, struct pmc_error *error)
{
    const char *text = pmc_setting_text(invocation, key);
    char duration[PMC_DURATION_SIZE];

    if (!text)
        return true;
    snprintf(duration, sizeof duration, "%s%s", text, text[strspn(text, "0123456789")] ? "" : "ms");
    if (!pmc_duration_parse(duration, time, error))
        return pmc_fail_within(error, "%s", name);
    return *time >= least ||
           pmc_fail_field(error, name, "is too short", "give 10 milliseconds or more");
}

bool pmc_stat_schedule_read(struct pmc_stat_schedule *schedule,
                            const struct pmc_invocation *invocation, struct pmc_error *error)
{
    const json_t *repeats = pmc_setting(invocation, "repeat");

    schedule->repeats = repeats ? json_integer_value(repeats) : 1;
    schedule->intervals = json_integer_value(pmc_setting(invocation, "interval-count"));
    if (!read_time(invocation, "interval-print", "-I", MIN_INTERVAL, &schedule->interval, error) ||
        !read_time(invocation, "stop-after", "--timeout", MIN_INTERVAL, &schedule->limit, error) ||
        !read_time(invocation, "delay", "-D", 0, &schedule->delay, error))
        return false;
    if (schedule->repeats > 1 && (schedule->interval || !invocation->program))
        return pmc_fail(error, PMC_INVALID, "give a command, and leave -I out",
                        "-r gives the means of a command's whole runs");
    return true;
}

bool pmc_stat_prints_fields(const struct pmc_invocation *invocation)
{
    return pmc_setting(invocation, "field-separator") || pmc_setting(invocation, "json-output");
}
