/* Every route. The router, the guard and the OpenAPI document all read this table. */
#include "api.h"

#define API                     "/api/v1"
#define OBJECT                  API "/{kind}/{name}"
#define MMRS                    API "/devices/{source}/{device}/mmrs"
#define PARAMETER(member, kind) PMC_FIELD(struct pmc_query, member, kind)
#define JOB_PARAMETER           PARAMETER(job, NAME), .help = "Which of your grants is meant."
#define MATCH_PARAMETER         PARAMETER(match, TEXT), .help = "A glob, or part of a name."

static const struct pmc_field job_query[] = {{JOB_PARAMETER}, {0}};

static const struct pmc_field match_query[] = {{MATCH_PARAMETER}, {0}};

static const struct pmc_field arm_query[] = {
    {PARAMETER(dry_run, BOOL), .help = "Report what it would take, and arm nothing."},
    {JOB_PARAMETER},
    {0},
};

static const struct pmc_field reset_query[] = {
    {PARAMETER(previous, BOOL), .help = "Answer with the reading that this reset ends."},
    {JOB_PARAMETER},
    {0},
};

static const struct pmc_field history_query[] = {
    {PARAMETER(since, TEXT), .help = "Unix seconds, or a duration before now."},
    {PARAMETER(until, TEXT), .help = "The same; now by default."},
    {JOB_PARAMETER},
    {0},
};

static const struct pmc_field mmrs_query[] = {
    {PARAMETER(class, TEXT), .help = "nic, tile_static, tile_filtering or tile_setup."},
    {MATCH_PARAMETER},
    {JOB_PARAMETER},
    {0},
};

static const struct pmc_field mmr_query[] = {
    {PARAMETER(nic_addr, INTEGER), .max = UINT32_MAX, .help = "The NIC; 0 is this node's."},
    {JOB_PARAMETER},
    {0},
};

static const struct pmc_field events_query[] = {
    {PARAMETER(pmu, TEXT), .help = "Only the events of this PMU."},
    {MATCH_PARAMETER},
    {PARAMETER(offset, INTEGER), .max = INT32_MAX, .help = "How many events to skip."},
    {PARAMETER(limit, INTEGER), .max = INT32_MAX, .help = "100 by default, and at most 500."},
    {0},
};

static const struct pmc_field encode_query[] = {
    {PARAMETER(event, TEXT), .required = true, .help = "An event, as it would be armed."},
    {0},
};

/* These three bodies are checked by the code that acts on them. */
static const struct pmc_field clone_body[] = {
    {.name = "name", .type = PMC_FIELD_NAME, .required = true, .help = "The clone's name."},
    {0},
};

static const struct pmc_field patch_body[] = {
    {.name = "add", .type = PMC_FIELD_TEXTS, .help = "Registers to add, by name or glob."},
    {.name = "remove", .type = PMC_FIELD_TEXTS, .help = "Registers to remove, by name or glob."},
    {.name = "nic_addr", .type = PMC_FIELD_INTEGER, .max = UINT32_MAX, .help = "Another NIC."},
    {0},
};

static const struct pmc_field mmr_body[] = {
    {.name = "raw", .type = PMC_FIELD_TEXT, .help = "The value, in hex or decimal."},
    {.name = "pattern", .type = PMC_FIELD_TEXT, .help = "In place of raw: a filter's pattern."},
    {.name = "mask", .type = PMC_FIELD_TEXT, .help = "In place of raw: a filter's mask."},
    {.name = "phit", .type = PMC_FIELD_INTEGER, .max = 63, .help = "In place of raw: its phit."},
    {0},
};

// clang-format off
const struct pmc_route pmc_routes[] = {
    {"GET", NULL, PMC_FOR_ANYONE, pmc_get_metrics,
     .summary = "Reads everything now; collect[]=NAME narrows it."},
    {"GET", "/", PMC_FOR_ANYONE, pmc_get_page, .summary = "The status page."},
    {"GET", "/-/healthy", PMC_FOR_PROBES, pmc_get_probe, .summary = "The liveness probe."},
    {"GET", "/-/ready", PMC_FOR_PROBES, pmc_get_probe, .summary = "The readiness probe."},
    {"POST", "/-/reload", PMC_FOR_ADMINS, pmc_post_reload,
     .summary = "Reads the configuration again; a bad file changes nothing."},

    {"GET", API "/{kind}", PMC_FOR_JOBS, pmc_list_objects,
     "Reads all that the caller may see.", .query = job_query},
    {"PUT", OBJECT, PMC_FOR_JOBS, pmc_put_object,
     "Arms, all or nothing; the same spec again keeps its counts.", arm_query, .takes_spec = true},
    {"GET", OBJECT, PMC_FOR_MEASURED, pmc_get_object, "Reads it.", .query = job_query},
    {"DELETE", OBJECT, PMC_FOR_OWNER, pmc_delete_object, "Removes it.", .query = job_query},
    {"GET", OBJECT "/history", PMC_FOR_MEASURED, pmc_get_history,
     "Its samples, as rates per second.", .query = history_query},
    {"POST", OBJECT "/start", PMC_FOR_MEASURED, pmc_start_object,
     "Starts or resumes it.", .query = job_query},
    {"POST", OBJECT "/stop", PMC_FOR_MEASURED, pmc_stop_object, "Stops it.", .query = job_query},
    {"POST", OBJECT "/reset", PMC_FOR_MEASURED, pmc_reset_object,
     "Zeroes its reading, and keeps its state.", .query = reset_query},
    {"POST", OBJECT "/restart", PMC_FOR_MEASURED, pmc_restart_object,
     "Resets it, then starts it.", .query = job_query},
    {"POST", OBJECT "/clone", PMC_FOR_OWNER, pmc_clone_object,
     "Arms a copy, with any fields overridden.", arm_query, clone_body, .takes_spec = true},
    {"PATCH", API "/contexts/{name}", PMC_FOR_OWNER, pmc_patch_object,
     "Changes its registers or its NIC, and keeps the other counts.", arm_query, .body = patch_body},
    {"POST", API "/contexts/{name}/write", PMC_FOR_WRITERS, pmc_write_context,
     "Writes its registers, having checked them all.", job_query, .body = pmc_write_fields},

    {"GET", API "/devices", PMC_FOR_READERS, pmc_list_devices,
     "Lists the devices of every source.", .query = job_query},
    {"GET", MMRS, PMC_FOR_READERS, pmc_list_mmrs,
     "Lists a device's registers.", .query = mmrs_query},
    {"GET", MMRS "/{mmr}", PMC_FOR_READERS, pmc_get_mmr, "Reads one register.", .query = mmr_query},
    {"PUT", MMRS "/{mmr}", PMC_FOR_WRITERS, pmc_put_mmr,
     "Writes one register.", mmr_query, .body = mmr_body},

    {"GET", API "/host", PMC_FOR_JOBS, pmc_get_host,
     .summary = "What this host can count, and how to get the rest."},
    {"GET", API "/status", PMC_FOR_ANYONE, pmc_get_status,
     .summary = "What the status page needs beside the metrics."},
    {"GET", API "/overview", PMC_FOR_ANYONE, pmc_get_overview,
     .summary = "For the status page: what each object measures and lacks, and its recent peaks."},
    {"GET", API "/pmus", PMC_FOR_ANYONE, pmc_list_pmus, .summary = "Lists the PMUs."},
    {"GET", API "/events", PMC_FOR_ANYONE, pmc_list_events,
     "Searches the events.", .query = events_query},
    {"GET", API "/metrics", PMC_FOR_ANYONE, pmc_list_metrics,
     "Searches the metrics.", .query = match_query},
    {"GET", API "/encode", PMC_FOR_ANYONE, pmc_encode_event,
     "Encodes an event, also for a CPU that is not present.", .query = encode_query},
    {"GET", API "/presets", PMC_FOR_ANYONE, pmc_list_presets, .summary = "Lists the presets."},
    {"GET", API "/openapi.json", PMC_FOR_ANYONE, pmc_get_openapi, .summary = "This document."},

    {"GET", API "/permissions", PMC_FOR_ADMINS, pmc_list_grants, .summary = "Lists the grants."},
    {"GET", API "/permissions/{job}", PMC_FOR_ADMINS, pmc_get_grant, .summary = "Reads a grant."},
    {"PUT", API "/permissions/{job}", PMC_FOR_ADMINS, pmc_put_grant,
     "Grants; what it no longer allows ends.", .body = pmc_grant_fields},
    {"DELETE", API "/permissions/{job}", PMC_FOR_ADMINS, pmc_delete_grant,
     .summary = "Revokes a grant, and ends the job's objects."},
    {"GET", API "/reports", PMC_FOR_ADMINS, pmc_list_reports,
     .summary = "Lists the ended jobs whose reports are kept."},
    {"GET", API "/reports/{job}", PMC_FOR_USERS, pmc_get_report,
     .summary = "A job's totals, while it runs and after its grant has ended."},
    {"GET", API "/enforcement", PMC_FOR_ADMINS, pmc_get_enforcement,
     .summary = "Whether grants are checked."},
    {"PUT", API "/enforcement", PMC_FOR_ADMINS, pmc_put_enforcement,
     "Lifts or restores grant checks on the control socket.", .body = pmc_enforcement_fields},
    {"GET", API "/pause", PMC_FOR_JOBS, pmc_get_pause,
     "Whether the node, or a job, is paused.", .query = job_query},
    {"PUT", API "/pause", PMC_FOR_JOBS, pmc_put_pause,
     "Frees the PMU for another profiler: of all counters, or of one job's.", job_query,
     .body = pmc_pause_fields},
    {"DELETE", API "/pause", PMC_FOR_JOBS, pmc_delete_pause, "Resumes.", .query = job_query},
    {"GET", API "/log", PMC_FOR_ADMINS, pmc_get_log, .summary = "The log level."},
    {"PUT", API "/log", PMC_FOR_ADMINS, pmc_put_log, "Sets the log level.", .body = pmc_log_fields},
    {0},
};
// clang-format on
