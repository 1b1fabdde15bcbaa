/* Fuzz targets for what pmcctl parses. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "exporter/pmcctl/client/cgroups.h"
#include "exporter/pmcctl/client/endpoint.h"
#include "exporter/pmcctl/client/hostlist.h"
#include "exporter/pmcctl/client/sample.h"
#include "exporter/pmcctl/commands/commands.h"
#include "exporter/pmcctl/commands/report/advice.h"
#include "exporter/pmcctl/commands/report/summary.h"
#include "exporter/pmcctl/commands/stat/events.h"
#include "exporter/pmcctl/commands/stat/plan.h"
#include "exporter/pmcctl/output/node_range.h"
#include "pmc/text.h"
#include "targets.h"

static void fuzz_text(const char *text, PMC_UNUSED size_t length)
{
    json_t *valid = pmc_json_text(text);
    double value;

    assert(valid);
    json_decref(valid);
    json_decref(pmc_sample_parse(text, &value));
}

FUZZ_TARGET(text, fuzz_text);

enum { MAX_FOLDED = 500 };

/* Folding the names under ranges and expanding those again gives the same names. */
static void expect_round_trip(json_t *hosts)
{
    json_t *names = json_array(), *range, *again, *nothing;
    struct pmc_error error;
    bool has_brackets = false;
    const char *name;

    json_object_foreach(hosts, name, nothing) {
        json_array_append_new(names, json_string(name));
        has_brackets |= strpbrk(name, "[]") != NULL;
    }
    range = pmc_node_range(names);
    again = pmc_hostlist_expand(json_string_value(range), &error);
    assert(has_brackets || json_equal(again, hosts));
    json_decref(again);
    json_decref(range);
    json_decref(names);
}

static void fuzz_hosts(const char *text, PMC_UNUSED size_t length)
{
    struct pmc_error error = {0};
    json_t *hosts = pmc_hostlist_expand(text, &error);

    fuzz_expect_explained(hosts, &error);
    assert(json_object_size(hosts) <= PMC_MAX_HOSTS);
    if (hosts && json_object_size(hosts) <= MAX_FOLDED)
        expect_round_trip(hosts);
    json_decref(hosts);
}

FUZZ_TARGET(hosts, fuzz_hosts);

static void fuzz_mountinfo(const char *text, size_t length)
{
    FILE *mountinfo = fmemopen((char *)text, length + 1, "r");
    char mount[PATH_MAX];

    if (pmc_cgroups_choose_mount(mountinfo, mount))
        assert(memmem(text, length, mount, strlen(mount)));
    fclose(mountinfo);
}

FUZZ_TARGET(mountinfo, fuzz_mountinfo);

/* The term name= gives a part of the spelling, and without that term the name is all of it. */
static void fuzz_event_name(const char *text, PMC_UNUSED size_t length)
{
    json_t *event = json_pack("{so}", "event", pmc_json_text(text));
    json_t *name = pmc_stat_event_name(NULL, event);
    const char *spelled = pmc_member_text(event, "event");

    assert(name && strstr(spelled, json_string_value(name)));
    assert(strstr(spelled, "name=") || pmc_member_is(event, "event", json_string_value(name)));
    json_decref(name);
    json_decref(event);
}

FUZZ_TARGET(event_name, fuzz_event_name);

enum { MAX_WORDS = 32 };

/* --for-each-cgroup is left out: it walks the host's cgroups with the C library's regex. */
static void plan_stat(const struct pmc_invocation *invocation)
{
    struct pmc_stat_schedule schedule = {0};
    struct pmc_stat_plan plan = {0};
    struct pmc_error error = {0};

    if (pmc_setting(invocation, "for-each-cgroup"))
        return;
    fuzz_expect_explained(pmc_stat_plan_init(&plan, invocation, &error) &&
                              pmc_stat_schedule_read(&schedule, invocation, &error) &&
                              pmc_stat_plan_make(&plan, invocation, json_pack("[s]", "cs"), &error),
                          &error);
    pmc_stat_plan_free(&plan);
}

/* Each line is a word. Nothing is run or sent. */
static void fuzz_command_line(const char *text, PMC_UNUSED size_t length)
{
    struct pmc_invocation invocation = {.commands = pmc_commands};
    char *copy = strdup(text), *rest = copy, *words[MAX_WORDS + 1] = {0};
    struct pmc_error error = {0};
    bool parsed;

    for (size_t i = 0; i < MAX_WORDS; i++)
        words[i] = pmc_next_line(&rest);
    parsed = pmc_invocation_parse(&invocation, words, &error);
    fuzz_expect_explained(parsed, &error);
    if (parsed && invocation.command && !strcmp(invocation.command->name, "stat") &&
        !pmc_setting(&invocation, "help") && !pmc_setting(&invocation, "version"))
        plan_stat(&invocation);
    pmc_invocation_free(&invocation);
    free(copy);
}

FUZZ_TARGET(command_line, fuzz_command_line);

/* A secret goes only over HTTPS or to loopback. Nothing is sent. */
static void fuzz_address(const char *text, PMC_UNUSED size_t length)
{
    struct pmc_credentials credentials = {.token = "secret"};
    struct pmc_endpoint server = {.credentials = &credentials};
    struct pmc_error error = {0};
    bool valid = pmc_endpoint_at_address(&server, text, &error);

    fuzz_expect_explained(valid, &error);
    assert(!valid || server.is_local || !strncasecmp(server.url, "https://", strlen("https://")));
    pmc_endpoint_free(&server);
}

FUZZ_TARGET(address, fuzz_address);

/* A list of the nodes' reports. A job's user owns those files, and root may read them. */
static void fuzz_job_summary(const char *text, size_t length)
{
    json_t *reports = json_loadb(text, length, 0, NULL), *results = json_array(), *report, *summary;
    size_t index;

    json_array_foreach(reports, index, report)
        json_array_append_new(results, json_pack("{ss sO}", "node", "n", "report", report));
    summary = pmc_report_summarize(results);
    pmc_report_advise(summary);
    assert(json_array_size(json_object_get(summary, "nodes")) == json_array_size(reports));
    assert(json_array_size(json_object_get(summary, "advice")) > 0);
    json_decref(summary);
    json_decref(results);
    json_decref(reports);
}

FUZZ_TARGET(job_summary, fuzz_job_summary);
