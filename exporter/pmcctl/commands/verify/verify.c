/* pmcctl verify: checks the daemon against known work, and reports with the CPU and the kernel. */
#include <stdlib.h>
#include <string.h>

#include "checks.h"
#include "exporter/pmcctl/commands/commands.h"
#include "pmc/text.h"

/* What identifies the first CPU, as x86, arm64 and POWER each put it in /proc/cpuinfo. */
static json_t *describe_cpu(void)
{
    static const struct {
        const char *field, *key;
    } fields[] = {
        {"model name", "name"},       {"cpu", "name"},
        {"vendor_id", "vendor"},      {"CPU implementer", "vendor"},
        {"cpu family", "family"},     {"model", "model"},
        {"CPU part", "model"},        {"stepping", "stepping"},
        {"CPU revision", "stepping"}, {"revision", "stepping"},
        {"microcode", "microcode"},
    };
    FILE *info = fopen("/proc/cpuinfo", "re");
    char *line = NULL, field[32], value[128];
    json_t *cpu = json_object();
    size_t size;

    while (info && getline(&line, &size, info) > 1)
        if (sscanf(line, "%31[^\t:] : %127[^\n]", field, value) == 2)
            for (size_t i = 0; i < PMC_COUNT(fields); i++)
                if (!strcmp(field, fields[i].field))
                    json_object_set_new(cpu, fields[i].key, pmc_json_text(value));
    free(line);
    if (info)
        fclose(info);
    return cpu;
}

static size_t count_results(const json_t *checks, const char *result)
{
    size_t count = 0, index;
    json_t *check;

    json_array_foreach(checks, index, check)
        count += pmc_member_is(check, "result", result);
    return count;
}

static int conclude(const json_t *checks)
{
    size_t failed = count_results(checks, "failed");
    struct pmc_error error;

    if (failed)
        pmc_error_set(&error, PMC_INTERNAL,
                      "if pmcctl runs in the daemon's PID and network namespaces, do not trust "
                      "those counts on this host, and report this output",
                      "%zu of %zu checks failed", failed, json_array_size(checks));
    else if (!count_results(checks, "passed"))
        pmc_error_set(&error, PMC_INTERNAL, "see `pmcctl doctor`", "every check was skipped");
    else
        return 0;
    return pmc_print_error(&error);
}

static bool may_verify(const json_t *host, struct pmc_error *error)
{
    if (json_is_true(json_object_get(host, "paused")))
        return pmc_fail(error, PMC_CONFLICT, "try again after `pmcctl resume`",
                        "the daemon is paused");
    return pmc_member_is(json_object_get(host, "caller"), "role", "admin") ||
           pmc_fail(error, PMC_FORBIDDEN, "run it with sudo", "verify needs an admin's rights");
}

static int run_verify(const struct pmc_invocation *invocation, struct pmc_fleet *fleet)
{
    struct pmc_error error;
    json_t *host, *report;

    if (!pmc_fleet_is_here(fleet, "verify", &error))
        return pmc_print_error(&error);
    if (!pmc_fleet_call(fleet, "GET", "host", NULL))
        return pmc_show(stdout, invocation, fleet, NULL);
    host = fleet->calls->document;
    if (!may_verify(host, &error))
        return pmc_print_error(&error);

    /* No host name: this is for pasting into a public report. */
    report = json_pack("{sO* sO* sO* sO* so}", "version", json_object_get(host, "version"),
                       "kernel", json_object_get(host, "kernel"), "architecture",
                       json_object_get(host, "architecture"), "cpus", json_object_get(host, "cpus"),
                       "cpu", describe_cpu());
    json_object_set_new(report, "checks", pmc_verify_checks_run(fleet));
    pmc_show_document(stdout, invocation, fleet, report,
                      PMC_VIEWS(&pmc_view_machine, &pmc_view_verified));
    return conclude(json_object_get(report, "checks"));
}

// clang-format off
const struct pmc_command pmc_command_verify = {
    "verify", "Check the daemon's counts against known work on this host",
    "verify\n"
    "verify --json",
    .run = run_verify};
// clang-format on
