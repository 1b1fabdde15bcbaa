/* Every option. The daemon checks the values that it is sent, so that there is one validator. */
#include "options.h"

#define AS(type)      .value = PMC_VALUE_##type
#define LETTER(key)   .letter = (key)
#define QUERY         .place = PMC_IN_QUERY
#define LOCAL         .place = PMC_IN_SETTINGS
#define SETTING(name) name, name

// clang-format off
const struct pmc_option pmc_global_options[] = {
    {SETTING("socket"), "PATH", "The daemon's control socket; found by default", LOCAL,
     .environment = "PMC_SOCKET"},
    {SETTING("url"), "URL", "Reach the daemon over HTTP or HTTPS instead", LOCAL},
    {SETTING("hosts"), "LIST", "Make the call on many nodes: 'node[001-128],login1'", LOCAL},
    {SETTING("parallel"), "N", "How many nodes to call at once; 64 by default", LOCAL, AS(NUMBER)},
    {SETTING("timeout"), "DURATION", "How long one call may take; 30s by default", LOCAL,
     AS(DURATION)},
    {SETTING("token-file"), "FILE", "A bearer token; or put it in PMC_TOKEN", LOCAL,
     .environment = "PMC_TOKEN_FILE"},
    {SETTING("user"), "USER", "The user for basic authentication", LOCAL,
     .environment = "PMC_USER"},
    {SETTING("password-file"), "FILE", "Its password; or put it in PMC_PASSWORD", LOCAL,
     .environment = "PMC_PASSWORD_FILE"},
    {SETTING("ca-file"), "FILE", "The authority that signed the daemon's certificate", LOCAL,
     .environment = "PMC_CA_FILE"},
    {SETTING("cert-file"), "FILE", "A client certificate", LOCAL, .environment = "PMC_CERT_FILE"},
    {SETTING("key-file"), "FILE", "Its key", LOCAL, .environment = "PMC_KEY_FILE"},
    {SETTING("json"), NULL, "Print the server's document, for scripts", LOCAL, AS(TRUE)},
    {SETTING("help"), NULL, "Show help and examples", LETTER('h'), LOCAL, AS(TRUE)},
    {SETTING("version"), NULL, "Show the version", LOCAL, AS(TRUE)},
    {0},
};

const struct pmc_option pmc_object_options[] = {
    {"start", "stopped", NULL, "Arm it without starting it", AS(FALSE)},
    {"ttl", "ttl", "DURATION", "Remove it after this long", AS(DURATION)},
    {"job", "job", "JOB", "The job that owns it; NAME then starts with JOB and a dot", AS(NAME)},
    {"labels", "label", "NAME=VALUE", "A label of your own for each of its series", LETTER('l'),
     AS(PAIR)},
    {0},
};

const struct pmc_option pmc_arm_options[] = {
    {"dry_run", "dry-run", NULL, "Say whether it fits and what it costs; arm nothing",
     LETTER('n'), QUERY,
     AS(TRUE)},
    {0},
};

const struct pmc_option pmc_event_options[] = {
    {"events", "events", "EVENT,...", "Events to count together, as perf spells them", LETTER('e'),
     AS(LIST)},
    {"sets", "set", "EVENT,...", "One of several sets that take turns", AS(LISTS)},
    {"preset", "preset", "PRESET", "A named list of events; see `pmcctl presets`", LETTER('p')},
    {"metrics", "metrics", "METRIC,...", "perf's metrics, or groups of them", LETTER('M'),
     AS(LIST)},
    {"formulas", "formula", "NAME=EXPRESSION", "A metric of your own: ipc='instructions / cycles'",
     AS(PAIR)},
    {"mode", "mode", "all|user|kernel|hypervisor|guest", "The privilege levels to count, by commas",
     AS(LIST)},
    {"cpus", "cpus", "CPUS", "Count on these CPUs only: 0-3,8", LETTER('C')},
    {"aggregate", "aggregate", "cpu|socket|host", "What one series covers", AS(TEXT)},
    {"self_control", "self-control", NULL, "Let the measured processes start, stop and read it",
     AS(TRUE)},
    {0},
};

const struct pmc_option pmc_target_options[] = {
    {"cgroup", "cgroup", "CGROUP", "Count one cgroup", AS(TEXT)},
    {"cgroups", "cgroups", "services|containers|pods|slurm|PATTERN",
     "Count each of many cgroups; a pattern has * or **", AS(PATHS)},
    {"pid", "pid", "PID", "Count one process, with its threads and later children", AS(NUMBER)},
    {"wait", "wait", NULL, "Wait for the cgroup to exist, or for the process to exec", AS(TRUE)},
    {"interrupts", "interrupts", "include|exclude|only", "What happens in interrupt handlers",
     AS(TEXT)},
    {"idle", "idle", "include|exclude", "What happens while a CPU is idle", AS(TEXT)},
    {0},
};

const struct pmc_option pmc_sampling_options[] = {
    {"period", "period", "DURATION", "Also read it this often, between scrapes", AS(TEXT)},
    {"history", "history", "DURATION", "How long those samples are kept; 10m by default", AS(TEXT)},
    {"window", "window", "DURATION", "The time that a metric or a peak covers; 1m by default",
     AS(TEXT)},
    {0},
};

const struct pmc_option pmc_slice_options[] = {
    {"workload", "workload", "observe|nop|atomic|crc32|conic|turbo|monte_carlo", "What to run",
     AS(TEXT)},
    {"variant", "variant", "SURFACE", "Which surface conic solves, such as ellipsoid", AS(TEXT)},
    {"period", "period", "DURATION", "The time between runs; 0s for a burn-in, with --ttl",
     AS(TEXT)},
    {"history", "history", "DURATION", "How long its samples are kept", AS(TEXT)},
    {"iterations", "iterations", "N", "The work of one run", AS(NUMBER)},
    {"cpus", "cpus", "CPUS", "Run on these CPUs only: 0-3,8", LETTER('C')},
    {"pattern", "pattern", "all|round_robin|random", "Which of them run in each period", AS(TEXT)},
    {"clock", "clock", "auto|rdtscp|rdtsc", "How time is read", AS(TEXT)},
    {"counter", "counter", "auto|rdpmc|read|none", "How instructions and cycles are read",
     AS(TEXT)},
    {0},
};

const struct pmc_option pmc_context_options[] = {
    {"device", "device", "DEVICE", "SOURCE/DEVICE; see `pmcctl devices`", LETTER('d'), AS(DEVICE)},
    {"mmrs", "mmrs", "MMR,...", "Registers, by name or glob", LETTER('m'), AS(LIST)},
    {"nic_addr", "nic-addr", "N", "The address of another NIC on the fabric", AS(NUMBER)},
    {0},
};

const struct pmc_option pmc_edit_options[] = {
    {"add", "add", "MMR,...", "Registers to add, by name or glob", AS(LIST)},
    {"remove", "remove", "MMR,...", "Registers to remove", AS(LIST)},
    {"nic_addr", "nic-addr", "N", "The address of another NIC on the fabric", AS(NUMBER)},
    {0},
};

const struct pmc_option pmc_grant_options[] = {
    {"uid", "uid", "USER", "Who holds it on the control socket: a name or a number", AS(USER)},
    {"cgroup", "cgroup", "CGROUP", "The job's cgroup, which need not exist yet", AS(TEXT)},
    {"cpu", "cpu", "none|job|system", "Which CPU counters it may use", AS(TEXT)},
    {"mmr", "mmr", "none|nic|local|all", "Which registers it may read", AS(TEXT)},
    {"write", "write", NULL, "Let it write those registers too", AS(TRUE)},
    {"ttl", "ttl", "DURATION", "End it after this long", AS(DURATION)},
    {"token", "new-token", NULL, "Make a bearer token for it, which is shown once", AS(TRUE)},
    {0},
};

const struct pmc_option pmc_search_options[] = {
    {"pmu", "pmu", "PMU", "Only this PMU's events; see `pmcctl pmus`", QUERY},
    {"limit", "limit", "N", "Show this many", QUERY, AS(NUMBER)},
    {"offset", "offset", "N", "Skip this many", QUERY, AS(NUMBER)},
    {0},
};

const struct pmc_option pmc_class_options[] = {
    {"class", "class", "CLASS", "Only this class of register, such as tile_static", QUERY},
    {0},
};

const struct pmc_option pmc_address_options[] = {
    {"nic_addr", "nic-addr", "N", "The address of another NIC on the fabric", QUERY, AS(NUMBER)},
    {0},
};

const struct pmc_option pmc_filter_options[] = {
    {"pattern", "pattern", "N", "In place of VALUE: the bits that a filter looks for", AS(NUMBER)},
    {"mask", "mask", "N", "Which of them it compares", AS(NUMBER)},
    {"phit", "phit", "N", "Which phit of a packet it looks at", AS(NUMBER)},
    {0},
};

const struct pmc_option pmc_read_options[] = {
    {SETTING("per-cpu"), NULL, "Show a group's counts on each CPU", LOCAL, AS(TRUE)},
    {SETTING("recent"), NULL, "Show a slice's most recent runs", LOCAL, AS(TRUE)},
    {SETTING("sort"), "COLUMN", "Order cgroups by this event or metric, and not by the first",
     LETTER('s'), LOCAL},
    {0},
};

const struct pmc_option pmc_history_options[] = {
    {SETTING("since"), "TIME", "5m for that long ago, 14:30:05, or Unix seconds; 10m by default",
     LOCAL},
    {SETTING("until"), "TIME", "Likewise; now by default", LOCAL},
    {SETTING("csv"), NULL, "Print a line for each time, and a column for each series", LOCAL,
     AS(TRUE)},
    {0},
};

const struct pmc_option pmc_metric_options[] = {
    {SETTING("long"), NULL, "Show each one's whole description, expression and events", LOCAL,
     AS(TRUE)},
    {0},
};

const struct pmc_option pmc_pmu_options[] = {
    {SETTING("all"), NULL, "Show those of other machines too", LOCAL, AS(TRUE)},
    {0},
};

const struct pmc_option pmc_stat_options[] = {
    {SETTING("all-cpus"), NULL, "Count all that runs on the host, or on the CPUs of -C",
     LETTER('a'), LOCAL, AS(TRUE)},
    {SETTING("pid"), "PID", "Count a running process; -p PID does too", .number_letter = 'p', LOCAL,
     AS(LIST)},
    {"cgroup", "cgroup", "CGROUP", "Count a cgroup", LETTER('G')},
    {SETTING("topdown"), NULL, "Show where the cycles go; the same as --preset topdown", LOCAL,
     AS(TRUE)},
    {SETTING("interval-print"), "MILLISECONDS", "Print the counts of each interval", LETTER('I'),
     LOCAL},
    {SETTING("repeat"), "N", "Run the command N times, and print the means", LETTER('r'), LOCAL,
     AS(NUMBER)},
    {SETTING("field-separator"), "TEXT", "Print the fields of `perf stat -x`", LETTER('x'), LOCAL},
    {"job", "job", "JOB", "The grant to use: by default that of the job you are in", AS(NAME)},
    {"ttl", "ttl", "DURATION", "The longest that the group may live", AS(DURATION)},
    {SETTING("output"), "FILE", "Write the counts here, not to standard error", LETTER('o'), LOCAL},
    {0},
};

const struct pmc_option pmc_top_options[] = {
    {SETTING("interval"), "DURATION", "The time between frames; 1s by default", LETTER('i'), LOCAL,
     AS(DURATION)},
    {SETTING("frames"), "N", "Print this many frames, then exit", LETTER('n'), LOCAL, AS(NUMBER)},
    {SETTING("cpus"), "CPUS", "Show these CPUs only: 0-3,8", LETTER('C'), LOCAL},
    {SETTING("only"), "NAME", "Show this group or slice only", LOCAL, AS(NAME)},
    {SETTING("sort"), "COLUMN", "The event or metric that says what is busiest", LETTER('s'), LOCAL},
    {0},
};

const struct pmc_option pmc_scrape_options[] = {
    {SETTING("metrics-path"), "ROUTE", "The daemon's telemetry path, if it is not /metrics", LOCAL,
     AS(ROUTE), .environment = "PMC_METRICS_PATH"},
    {0},
};

const struct pmc_option pmc_pause_options[] = {
    {SETTING("ttl"), "DURATION", "When to resume: 10m, or 30s and renewed while COMMAND runs",
     LOCAL, AS(DURATION)},
    {0},
};

const struct pmc_option pmc_push_options[] = {
    {SETTING("gateway"), "URL", "The Pushgateway", LOCAL, .environment = "PMC_GATEWAY"},
    {SETTING("label"), "NAME=VALUE", "A label for every series; job and instance have defaults",
     LETTER('l'), LOCAL, AS(PAIR)},
    {SETTING("delete"), NULL, "Delete what was pushed with the same labels", LOCAL, AS(TRUE)},
    {SETTING("gateway-token-file"), "FILE", "Its bearer token; or put it in PMC_GATEWAY_TOKEN",
     LOCAL, .environment = "PMC_GATEWAY_TOKEN_FILE"},
    {SETTING("gateway-user"), "USER", "The user for its basic authentication", LOCAL,
     .environment = "PMC_GATEWAY_USER"},
    {SETTING("gateway-password-file"), "FILE", "Its password; or put it in PMC_GATEWAY_PASSWORD",
     LOCAL, .environment = "PMC_GATEWAY_PASSWORD_FILE"},
    {SETTING("gateway-ca-file"), "FILE", "The authority that signed its certificate", LOCAL,
     .environment = "PMC_GATEWAY_CA_FILE"},
    {SETTING("gateway-cert-file"), "FILE", "A client certificate for it", LOCAL,
     .environment = "PMC_GATEWAY_CERT_FILE"},
    {SETTING("gateway-key-file"), "FILE", "That certificate's key", LOCAL,
     .environment = "PMC_GATEWAY_KEY_FILE"},
    {0},
};
// clang-format on
