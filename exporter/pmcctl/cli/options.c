/* The daemon checks the values that it is sent, so that there is one validator. */
#include "options.h"

// clang-format off
const struct pmc_option pmc_global_options[] = {
    {SETTING("socket"), "PATH", "The daemon's control socket; found by default", LOCAL,
     .environment = "PMC_SOCKET", .excludes = "url hosts"},
    {SETTING("url"), "URL", "Reach the daemon over HTTP or HTTPS instead", LOCAL,
     .excludes = "hosts"},
    {SETTING("hosts"), "LIST", "Make the call on many nodes: 'node[001-128],login1'", LOCAL},
    {SETTING("parallel"), "N", "How many nodes to call at once; 64 by default", LOCAL, AS(NUMBER),
     .most = 256, .needs = "hosts"},
    {SETTING("timeout"), "DURATION", "How long one call may take; 30s by default", LOCAL,
     AS(DURATION)},
    {SETTING("token-file"), "FILE", "A bearer token; or put it in PMC_TOKEN", LOCAL,
     .environment = "PMC_TOKEN_FILE", .excludes = "user password-file"},
    {SETTING("user"), "USER", "The user for basic authentication", LOCAL,
     .environment = "PMC_USER"},
    {SETTING("password-file"), "FILE", "Its password; or put it in PMC_PASSWORD", LOCAL,
     .environment = "PMC_PASSWORD_FILE"},
    {SETTING("ca-file"), "FILE", "The authority that signed the daemon's certificate", LOCAL,
     .environment = "PMC_CA_FILE", .needs = "url hosts"},
    {SETTING("cert-file"), "FILE", "A client certificate", LOCAL, .environment = "PMC_CERT_FILE",
     .needs = "url hosts"},
    {SETTING("key-file"), "FILE", "Its key", LOCAL, .environment = "PMC_KEY_FILE",
     .needs = "cert-file"},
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
     LETTER('n'), IN_QUERY, AS(TRUE)},
    {0},
};

const struct pmc_option pmc_event_options[] = {
    {"events", "events", "EVENT,...", "Events to count together, as perf spells them", LETTER('e'),
     AS(LIST)},
    {"sets", "set", "EVENT,...", "One of several sets that take turns", AS(LISTS)},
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

const struct pmc_option pmc_group_options[] = {
    {"preset", "preset", "PRESET", "A named list of events; see `pmcctl presets`", LETTER('p')},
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
    {"gauges", "gauges", "MMR,...", "Those of them that are levels, and can fall", AS(LIST)},
    {"counters", "counters", "MMR,...", "Those of them that only rise", AS(LIST)},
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
    {"cpus", "cpus", "N", "How many CPUs it has on this node, for its report", AS(NUMBER)},
    {"mmr", "mmr", "none|nic|local|all", "Which registers it may read", AS(TEXT)},
    {"write", "write", NULL, "Let it write those registers too", AS(TRUE)},
    {"ttl", "ttl", "DURATION", "End it after this long", AS(DURATION)},
    {"token", "new-token", NULL, "Make a bearer token for it, which is shown once", AS(TRUE)},
    {0},
};

const struct pmc_option pmc_search_options[] = {
    {"pmu", "pmu", "PMU", "Only this PMU's events; see `pmcctl pmus`", IN_QUERY},
    {"limit", "limit", "N", "Show this many", IN_QUERY, AS(NUMBER)},
    {"offset", "offset", "N", "Skip this many", IN_QUERY, AS(NUMBER)},
    {0},
};

const struct pmc_option pmc_class_options[] = {
    {"class", "class", "CLASS", "Only this class of register, such as tile_static", IN_QUERY},
    {0},
};

const struct pmc_option pmc_address_options[] = {
    {"nic_addr", "nic-addr", "N", "The address of another NIC on the fabric", IN_QUERY, AS(NUMBER)},
    {0},
};

const struct pmc_option pmc_filter_options[] = {
    {"pattern", "pattern", "N", "In place of VALUE: the bits that a filter looks for", AS(NUMBER)},
    {"mask", "mask", "N", "Which of them it compares", AS(NUMBER)},
    {"phit", "phit", "N", "Which phit of a packet it looks at", AS(NUMBER)},
    {0},
};

const struct pmc_option pmc_scrape_options[] = {
    {SETTING("metrics-path"), "ROUTE", "The daemon's telemetry path, if it is not /metrics", LOCAL,
     AS(ROUTE), .environment = "PMC_METRICS_PATH"},
    {0},
};
// clang-format on

const struct pmc_option *pmc_option_table(const struct pmc_command *command, size_t index)
{
    if (index == 0)
        return pmc_global_options;
    if (!command || index > PMC_COUNT(command->options))
        return NULL;
    return command->options[index - 1];
}
