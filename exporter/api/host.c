/* GET /api/v1/host: what this host can count, and how to get the rest. */
#include <sys/utsname.h>

#include "change.h"
#include "exporter/common/version.h"
#include "pmc/text.h"

static json_t *describe_limits(struct pmc_registry *registry)
{
    const struct pmc_limits *limits = &registry->host->limits;

    // clang-format off
    return json_pack("{s:I, s:I, s:I, s:I, s:I, s:I, s:I, s:f, s:f, s:f, s:I}",
                     "series", (json_int_t)limits->series,
                     "objects", (json_int_t)limits->objects,
                     "objects_per_job", (json_int_t)limits->objects_per_job,
                     "events_per_job", (json_int_t)limits->events_per_job,
                     "spec_bytes_per_job", (json_int_t)limits->spec_bytes_per_job,
                     "cgroups_per_user", (json_int_t)limits->cgroups_per_user,
                     "history_bytes", (json_int_t)limits->history_bytes,
                     "workload_share", limits->workload_share,
                     "sampling_share", limits->sampling_share,
                     "scrapes_per_second", limits->scrapes_per_second,
                     "descriptors", (json_int_t)registry->budget.descriptors);
    // clang-format on
}

static json_t *describe_usage(struct pmc_registry *registry)
{
    struct pmc_usage usage = registry->budget.everyone;

    return json_pack("{s:I, s:I, s:I}", "series", (json_int_t)usage.series, "objects",
                     (json_int_t)usage.objects, "descriptors", (json_int_t)usage.descriptors);
}

static json_t *describe_caller(const struct pmc_call *call)
{
    const struct pmc_access *access = &call->daemon->access;
    json_t *grants;

    if (call->caller.role == PMC_ROLE_ADMIN)
        return json_pack("{s:s}", "role", "admin");
    grants = json_array();
    pmc_grants_foreach(grant, access)
        if (pmc_caller_holds(access, &call->caller, grant->job))
            json_array_append_new(grants, pmc_grant_json(grant));
    return json_pack("{s:s, s:o}", "role", "job", "grants", grants);
}

static json_t *run_checks(struct pmc_daemon *daemon)
{
    json_t *checks = json_array();

    pmc_catalogue_check(daemon->catalogue, checks);
    pmc_groups_check(daemon->groups, checks);
    pmc_slices_check(daemon->slices, checks);
    pmc_nics_check(daemon->nics, checks);
    pmc_store_check(daemon->store, checks);
    return checks;
}

bool pmc_get_host(struct pmc_call *call, struct pmc_error *error)
{
    struct pmc_daemon *daemon = call->daemon;
    const struct pmc_host *host = daemon->host;
    struct utsname system = {0};
    int paranoid;
    json_t *about;

    struct pmc_waiters *waiters = pmc_groups_prepare_check(daemon->groups);
    if (waiters)
        return pmc_call_wait(call, waiters, error);

    uname(&system);
    about = json_pack("{s:o, s:s, s:o, s:s, s:{s:o, s:o}, s:b, s:b}", "hostname",
                      pmc_json_text(system.nodename), "version", pmc_version, "kernel",
                      pmc_json_text(system.release), "architecture", system.machine, "cpus",
                      "online", pmc_cpus_json(&host->online), "isolated",
                      pmc_cpus_json(&host->isolated), "paused", daemon->registry.pause.due != 0,
                      "enforcement", daemon->access.enforcing);
    if (pmc_host_paranoia(host, &paranoid))
        json_object_set_new(about, "perf_event_paranoid", json_integer(paranoid));
    json_object_set_new(about, "caller", describe_caller(call));
    json_object_set_new(about, "limits", describe_limits(&daemon->registry));
    if (call->caller.role == PMC_ROLE_ADMIN)
        json_object_set_new(about, "usage", describe_usage(&daemon->registry));
    json_object_set_new(about, "checks", run_checks(daemon));
    return pmc_reply(call, 200, about);
}
