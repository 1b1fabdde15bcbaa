/* Every command. Most are a request and a view of its answer, and need no code of their own. */
#include "commands.h"
#include "exporter/pmcctl/cli/options.h"

#define OPERANDS(...) .operands = ((const struct pmc_option[]){__VA_ARGS__, {0}})
#define VIEWS(...)    .views = PMC_VIEWS(__VA_ARGS__)

// clang-format off
#define IN_ROUTE(word, type) {word, .argument = (word), .value = (type), .place = PMC_IN_SETTINGS}
#define NAME     IN_ROUTE("NAME", PMC_VALUE_NAME)
#define JOB      IN_ROUTE("JOB", PMC_VALUE_NAME)
#define DEVICE   IN_ROUTE("DEVICE", PMC_VALUE_DEVICE)
#define MMR      IN_ROUTE("MMR", PMC_VALUE_TEXT)
#define NEW_NAME {"name", .argument = "NEW", .value = PMC_VALUE_NAME}
#define PATTERN  {"match", .argument = "PATTERN", .place = PMC_IN_QUERY, .optional = true}

#define ON_ANY_OBJECT OPERANDS(NAME), .kind = "groups", .any_kind = true
#define SHOWS_STATE   VIEWS(&pmc_view_object, &pmc_view_unavailable)
#define ACTION(verb)  ON_ANY_OBJECT, .method = "POST", .route = "{KIND}/{NAME}/" verb, SHOWS_STATE
#define ARM(plural)   OPERANDS(NAME), .kind = (plural), .method = "PUT", .route = "{KIND}/{NAME}", \
                      VIEWS(&pmc_view_object, &pmc_view_encodings, &pmc_view_fallback, \
                            &pmc_view_unavailable)
#define CLONE(plural) OPERANDS(NAME, NEW_NAME), .kind = (plural), .method = "POST", \
                      .route = "{KIND}/{NAME}/clone", SHOWS_STATE

const struct pmc_command pmc_commands[] = {
    {"doctor", "Say what this host can count, and how to get the rest",
     "doctor\n"
     "doctor --hosts 'node[001-128]' --ca-file ca.pem --token-file token",
     .route = "host", VIEWS(&pmc_view_host, &pmc_view_checks)},
    {"verify", "Check the daemon's counts against known work on this host",
     "verify\n"
     "verify --json",
     .run = pmc_run_verify},
    {"top", "Watch the rates of CPUs, cgroups and NICs, busiest first",
     "top\n"
     "top --interval 5s --frames 12 --json",
     .options = {pmc_top_options, pmc_scrape_options}, .run = pmc_run_top},
    {"stat", "Count a command, a process, a cgroup or the host, as perf stat does",
     "stat -- make -j8\n"
     "stat -a -I 1000 -x, -e cycles,instructions\n"
     "stat --topdown -- ./solver input\n"
     "stat -p 4321 -- sleep 10\n"
     "stat -e page-faults,context-switches --json -o counts.json -- ./solver input",
     .options = {pmc_event_options, pmc_stat_options}, .program = "[-- COMMAND...]",
     .run = pmc_run_stat},

    {"arm", "Arm a counter group",
     "arm faults -e page-faults,major-faults --ttl 1h\n"
     "arm web --preset software --cgroup /system.slice/nginx.service --wait\n"
     "arm boxes --preset ipc --cgroups containers\n"
     "arm turns --set cycles,instructions --set branches,branch-misses --dry-run",
     ARM("groups"),
     .options = {pmc_event_options, pmc_target_options, pmc_sampling_options, pmc_object_options,
                 pmc_arm_options}},
    {"slice arm", "Arm a slice",
     "slice arm health --workload crc32 --period 10s",
     ARM("slices"), .options = {pmc_slice_options, pmc_object_options, pmc_arm_options}},
    {"context arm", "Arm a context of NIC registers",
     "context arm traffic --device netdev/lo --mmrs '*bytes'",
     ARM("contexts"),
     .options = {pmc_context_options, pmc_sampling_options, pmc_object_options, pmc_arm_options}},
    {"list", "List what is armed",
     "list\n"
     "slice list",
     .any_kind = true, .run = pmc_run_list},
    {"read", "Show the counts since the last reset",
     "read faults --per-cpu\n"
     "read boxes --sort cycles\n"
     "slice read health\n"
     "context read traffic",
     ON_ANY_OBJECT, .options = {pmc_read_options}, .route = "{KIND}/{NAME}", .run = pmc_run_read},
    {"history", "Chart the samples of objects that have a period",
     "history faults --since 30s\n"
     "history faults context/traffic --since 14:30 --until 14:31 --csv",
     OPERANDS(IN_ROUTE("NAME", PMC_VALUE_PATHS)), .kind = "groups", .any_kind = true,
     .options = {pmc_history_options}, .run = pmc_run_history},
    {"stop", "Stop counting, and keep the counts", "stop faults", ACTION("stop")},
    {"start", "Start counting, or go on", "start faults", ACTION("start")},
    {"reset", "Zero the reading; totals on /metrics go on", "reset faults", ACTION("reset")},
    {"restart", "Reset, then start", "restart faults", ACTION("restart")},
    {"clone", "Arm a copy of a group, with changes",
     "clone faults first-cpu --cpus 0",
     CLONE("groups"),
     .options = {pmc_event_options, pmc_target_options, pmc_sampling_options, pmc_object_options}},
    {"slice clone", "Arm a copy of a slice, with changes",
     "slice clone health atomics --workload atomic",
     CLONE("slices"), .options = {pmc_slice_options, pmc_object_options}},
    {"context clone", "Arm a copy of a context, with changes",
     "context clone traffic packets --mmrs '*packets'",
     CLONE("contexts"), .options = {pmc_context_options, pmc_sampling_options, pmc_object_options}},
    {"context edit", "Add registers to a context, or remove some",
     "context edit traffic --add rx_packets --remove tx_bytes",
     OPERANDS(NAME), .options = {pmc_edit_options},
     .method = "PATCH", .route = "contexts/{NAME}", SHOWS_STATE},
    {"context write", "Write registers of a context, all or none",
     "context write fpga CONTROL=0x1 THRESHOLD=4096",
     OPERANDS(NAME, {"values", .argument = "MMR=VALUE", .value = PMC_VALUE_PAIR}),
     .method = "POST", .route = "contexts/{NAME}/write", VIEWS(&pmc_view_context_values)},
    {"rm", "Remove a group, slice or context",
     "rm faults\n"
     "slice rm health",
     ON_ANY_OBJECT, .method = "DELETE", .route = "{KIND}/{NAME}"},

    {"events", "Search the event catalogue",
     "events fault\n"
     "events 'sched:*' --limit 20",
     OPERANDS(PATTERN), .options = {pmc_search_options},
     .route = "events", VIEWS(&pmc_view_events)},
    {"metrics", "Search this CPU's metrics, and the groups of them",
     "metrics topdown\n"
     "metrics tma_retiring --long",
     OPERANDS(PATTERN), .options = {pmc_metric_options},
     .route = "metrics", .run = pmc_run_metrics},
    {"encode", "Show what an event's name means to the kernel", "encode page-faults:u",
     OPERANDS({"event", .argument = "EVENT", .place = PMC_IN_QUERY}),
     .route = "encode", VIEWS(&pmc_view_encoded)},
    {"pmus", "List this host's PMUs", "pmus",
     .options = {pmc_pmu_options}, .route = "pmus", .run = pmc_run_pmus},
    {"presets", "List the presets, and whether this host can count each", "presets",
     .route = "presets", VIEWS(&pmc_view_presets)},

    {"devices", "List the devices that have registers", "devices",
     .route = "devices", VIEWS(&pmc_view_devices)},
    {"mmr list", "List a device's registers", "mmr list netdev/lo 'rx_*'",
     OPERANDS(DEVICE, PATTERN), .options = {pmc_class_options},
     .route = "devices/{DEVICE}/mmrs", VIEWS(&pmc_view_catalogue)},
    {"mmr read", "Read one register", "mmr read netdev/lo rx_bytes",
     OPERANDS(DEVICE, MMR), .options = {pmc_address_options},
     .route = "devices/{DEVICE}/mmrs/{MMR}", VIEWS(&pmc_view_register)},
    {"mmr write", "Write one register, or a filter's set-up by its fields",
     "mmr write mmio/fpga0 CONTROL 0x1",
     OPERANDS(DEVICE, MMR, {"raw", .argument = "VALUE", .optional = true}),
     .options = {pmc_address_options, pmc_filter_options},
     .method = "PUT", .route = "devices/{DEVICE}/mmrs/{MMR}", VIEWS(&pmc_view_register)},

    {"grant", "Let a job arm counters of its own",
     "grant 42 --uid 1234 --cgroup /system.slice/slurmstepd.scope/job_42 --ttl 4h\n"
     "grant ci --cpu system --new-token",
     OPERANDS(JOB), .options = {pmc_grant_options},
     .method = "PUT", .route = "permissions/{JOB}", VIEWS(&pmc_view_grant)},
    {"grants", "List the grants", "grants", .route = "permissions", VIEWS(&pmc_view_grants)},
    {"push", "Send a job's totals to a Pushgateway",
     "push 42 --gateway http://gateway:9091 --label user=1234",
     OPERANDS(JOB), .options = {pmc_push_options, pmc_scrape_options}, .run = pmc_run_push},
    {"revoke", "End a grant, and the job's objects with it", "revoke 42",
     OPERANDS(JOB), .method = "DELETE", .route = "permissions/{JOB}"},
    {"enforcement", "Show or set whether grants are checked", "enforcement on",
     OPERANDS({"enabled", .argument = "on|off", .value = PMC_VALUE_SWITCH, .optional = true}),
     .route = "enforcement", VIEWS(&pmc_view_enforcement)},

    {"pause", "Free the PMU while a command runs, or for a time",
     "pause -- perf record -a sleep 5\n"
     "pause --ttl 30m",
     .options = {pmc_pause_options}, .program = "[-- COMMAND...]", .run = pmc_run_pause},
    {"resume", "End a pause", "resume", .method = "DELETE", .route = "pause"},
    {"reload", "Read the configuration file again", "reload",
     .method = "POST", .route = "/-/reload"},
    {"log", "Show or set the daemon's log level", "log debug",
     OPERANDS({"level", .argument = "debug|info|warn|error", .optional = true}),
     .route = "log", VIEWS(&pmc_view_log)},
    {0},
};
// clang-format on
