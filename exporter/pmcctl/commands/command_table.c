/*
 * Every command, in the order of --help. Most are a request and a view of its answer, and are
 * written out here. One that has code of its own has its row and its options beside that code.
 */
#include "commands.h"

extern const struct pmc_command pmc_command_verify, pmc_command_why, pmc_command_top,
    pmc_command_stat, pmc_command_list, pmc_command_read, pmc_command_history, pmc_command_rm,
    pmc_command_metrics, pmc_command_pmus, pmc_command_report, pmc_command_push, pmc_command_pause,
    pmc_command_resume;

// clang-format off
#define REQUEST(...) &(const struct pmc_command){__VA_ARGS__}
#define VIEWS(...)   .views = PMC_VIEWS(__VA_ARGS__)

#define NAME     OPERAND("NAME", NAME)
#define JOB      OPERAND("JOB", NAME)
#define DEVICE   OPERAND("DEVICE", DEVICE)
#define MMR      OPERAND("MMR", TEXT)
#define NEW_NAME {"name", .argument = "NEW", .value = PMC_VALUE_NAME}
#define PATTERN  {"match", .argument = "PATTERN", .place = PMC_IN_QUERY, .optional = true}

#define SHOWS_STATE   VIEWS(&pmc_view_object, &pmc_view_unavailable)
#define ACTION(verb)  OPERANDS(NAME), OF_ANY_KIND, .method = "POST", \
                      .route = "{KIND}/{NAME}/" verb, SHOWS_STATE
#define ARM(plural)   OPERANDS(NAME), .kind = (plural), .method = "PUT", .route = "{KIND}/{NAME}", \
                      VIEWS(&pmc_view_object, &pmc_view_encodings, &pmc_view_fallback, \
                            &pmc_view_unavailable)
#define CLONE(plural) OPERANDS(NAME, NEW_NAME), .kind = (plural), .method = "POST", \
                      .route = "{KIND}/{NAME}/clone", SHOWS_STATE

const struct pmc_command *const pmc_commands[] = {
    REQUEST("doctor", "Say what this host can count, and how to get the rest",
        "doctor\n"
        "doctor --hosts 'node[001-128]' --ca-file ca.pem --token-file token",
        .route = "host", VIEWS(&pmc_view_host, &pmc_view_checks)),
    &pmc_command_verify,
    &pmc_command_why,
    &pmc_command_top,
    &pmc_command_stat,

    REQUEST("arm", "Arm a counter group",
        "arm faults -e page-faults,major-faults --ttl 1h\n"
        "arm web --preset software --cgroup /system.slice/nginx.service --wait\n"
        "arm boxes --preset ipc --cgroups containers\n"
        "arm turns --set cycles,instructions --set branches,branch-misses --dry-run",
        ARM("groups"),
        .options = {pmc_event_options, pmc_group_options, pmc_sampling_options, pmc_object_options,
                    pmc_arm_options}),
    REQUEST("slice arm", "Arm a slice",
        "slice arm health --workload crc32 --period 10s",
        ARM("slices"), .options = {pmc_slice_options, pmc_object_options, pmc_arm_options}),
    REQUEST("context arm", "Arm a context of NIC registers",
        "context arm traffic --device netdev/lo --mmrs '*bytes'",
        ARM("contexts"),
        .options = {pmc_context_options, pmc_sampling_options, pmc_object_options,
                    pmc_arm_options}),
    &pmc_command_list,
    &pmc_command_read,
    &pmc_command_history,
    REQUEST("stop", "Stop counting, and keep the counts", "stop faults", ACTION("stop")),
    REQUEST("start", "Start counting, or go on", "start faults", ACTION("start")),
    REQUEST("reset", "Zero the reading; totals on /metrics go on", "reset faults", ACTION("reset")),
    REQUEST("restart", "Reset, then start", "restart faults", ACTION("restart")),
    REQUEST("clone", "Arm a copy of a group, with changes",
        "clone faults first-cpu --cpus 0",
        CLONE("groups"),
        .options = {pmc_event_options, pmc_group_options, pmc_sampling_options,
                    pmc_object_options}),
    REQUEST("slice clone", "Arm a copy of a slice, with changes",
        "slice clone health atomics --workload atomic",
        CLONE("slices"), .options = {pmc_slice_options, pmc_object_options}),
    REQUEST("context clone", "Arm a copy of a context, with changes",
        "context clone traffic packets --mmrs '*packets'",
        CLONE("contexts"),
        .options = {pmc_context_options, pmc_sampling_options, pmc_object_options}),
    REQUEST("context edit", "Add registers to a context, or remove some",
        "context edit traffic --add rx_packets --remove tx_bytes",
        OPERANDS(NAME), .options = {pmc_edit_options},
        .method = "PATCH", .route = "contexts/{NAME}", SHOWS_STATE),
    REQUEST("context write", "Write registers of a context, all or none",
        "context write fpga CONTROL=0x1 THRESHOLD=4096",
        OPERANDS(NAME, {"values", .argument = "MMR=VALUE", .value = PMC_VALUE_PAIR}),
        .method = "POST", .route = "contexts/{NAME}/write", VIEWS(&pmc_view_context_values)),
    &pmc_command_rm,

    REQUEST("events", "Search the event catalogue",
        "events fault\n"
        "events 'sched:*' --limit 20",
        OPERANDS(PATTERN), .options = {pmc_search_options},
        .route = "events", VIEWS(&pmc_view_events)),
    &pmc_command_metrics,
    REQUEST("encode", "Show what an event's name means to the kernel", "encode page-faults:u",
        OPERANDS({"event", .argument = "EVENT", .place = PMC_IN_QUERY}),
        .route = "encode", VIEWS(&pmc_view_encoded)),
    &pmc_command_pmus,
    REQUEST("presets", "List the presets, and whether this host can count each", "presets",
        .route = "presets", VIEWS(&pmc_view_presets)),

    REQUEST("devices", "List the devices that have registers", "devices",
        .route = "devices", VIEWS(&pmc_view_devices)),
    REQUEST("mmr list", "List a device's registers", "mmr list netdev/lo 'rx_*'",
        OPERANDS(DEVICE, PATTERN), .options = {pmc_class_options},
        .route = "devices/{DEVICE}/mmrs", VIEWS(&pmc_view_catalogue)),
    REQUEST("mmr read", "Read one register", "mmr read netdev/lo rx_bytes",
        OPERANDS(DEVICE, MMR), .options = {pmc_address_options},
        .route = "devices/{DEVICE}/mmrs/{MMR}", VIEWS(&pmc_view_register)),
    REQUEST("mmr write", "Write one register, or a filter's set-up by its fields",
        "mmr write mmio/fpga0 CONTROL 0x1",
        OPERANDS(DEVICE, MMR, {"raw", .argument = "VALUE", .optional = true}),
        .options = {pmc_address_options, pmc_filter_options},
        .method = "PUT", .route = "devices/{DEVICE}/mmrs/{MMR}", VIEWS(&pmc_view_register)),

    REQUEST("grant", "Let a job arm counters of its own",
        "grant 42 --uid 1234 --cgroup /system.slice/slurmstepd.scope/job_42 --ttl 4h\n"
        "grant ci --cpu system --new-token",
        OPERANDS(JOB), .options = {pmc_grant_options},
        .method = "PUT", .route = "permissions/{JOB}", VIEWS(&pmc_view_grant)),
    REQUEST("grants", "List the grants", "grants", .route = "permissions", VIEWS(&pmc_view_grants)),
    &pmc_command_report,
    &pmc_command_push,
    REQUEST("revoke", "End a grant, and the job's objects with it", "revoke 42",
        OPERANDS(JOB), .method = "DELETE", .route = "permissions/{JOB}"),
    REQUEST("enforcement", "Show or set whether grants are checked", "enforcement on",
        OPERANDS({"enabled", .argument = "on|off", .value = PMC_VALUE_SWITCH, .optional = true}),
        .route = "enforcement", VIEWS(&pmc_view_enforcement)),

    &pmc_command_pause,
    &pmc_command_resume,
    REQUEST("reload", "Read the configuration file again", "reload",
        .method = "POST", .route = "/-/reload"),
    REQUEST("log", "Show or set the daemon's log level", "log debug",
        OPERANDS({"level", .argument = "debug|info|warn|error", .optional = true}),
        .route = "log", VIEWS(&pmc_view_log)),
    NULL,
};
// clang-format on
