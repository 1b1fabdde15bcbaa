#include "targets.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "collectors/nic/source/cray.h"
#include "collectors/nic/source/map.h"
#include "event_targets.h"
#include "exporter/config/document.h"
#include "exporter/daemon/daemon.h"
#include "exporter/expose/negotiate.h"
#include "exporter/pmcctl/client/hostlist.h"
#include "exporter/pmcctl/client/sample.h"
#include "exporter/state/snapshot.h"
#include "pmc/duration.h"
#include "pmc/text.h"

/* Never started, so it listens nowhere and arms nothing. */
static struct pmc_daemon *idle_daemon(void)
{
    static struct pmc_options options;
    static struct pmc_daemon *daemon;
    struct pmc_error error;

    if (!daemon &&
        pmc_options_parse(&options, 2, (char *[]){"fuzz", "--log.level=error", NULL}, &error))
        daemon = pmc_daemon_new(&options, &error);
    assert(daemon);
    return daemon;
}

static void expect_explained(bool accepted, const struct pmc_error *error)
{
    assert(accepted || (error->detail[0] && error->hint[0] && error->kind != PMC_INTERNAL));
}

static void fuzz_event(const char *text, PMC_UNUSED size_t length)
{
    struct pmc_catalogue *catalogue = idle_daemon()->catalogue;
    struct pmc_error error = {0};
    struct pmc_event *event = pmc_event_resolve(catalogue, text, PMC_LEVEL_ALL, &error);

    expect_explained(event, &error);
    for (size_t i = 0; event && i < event->count; i++)
        assert(event->encodings[i].attr.type != PERF_TYPE_BREAKPOINT);
    free(event);
    json_decref(pmc_catalogue_encode(catalogue, text, &error));
    fuzz_event_list(catalogue, text);
}

static void fuzz_formula(const char *text, PMC_UNUSED size_t length)
{
    fuzz_formulas(idle_daemon()->catalogue, text);
}

static void fuzz_cpus(const char *text, PMC_UNUSED size_t length)
{
    struct pmc_error error = {0};
    struct pmc_cpus cpus, again;
    json_t *shortest = pmc_cpus_parse(text, &cpus, &error) ? pmc_cpus_json(&cpus) : NULL;

    expect_explained(shortest, &error);
    if (shortest && !(pmc_cpus_parse(json_string_value(shortest), &again, &error) &&
                      memcmp(&cpus, &again, sizeof cpus) == 0))
        abort();
    json_decref(shortest);
}

static void fuzz_duration(const char *text, PMC_UNUSED size_t length)
{
    struct pmc_error error = {0};
    int64_t duration, again;
    bool accepted = pmc_duration_parse(text, &duration, &error);

    expect_explained(accepted, &error);
    if (accepted &&
        !(pmc_duration_parse(PMC_DURATION(duration), &again, &error) && again == duration))
        abort();
}

/* An input of odd length is a Cray listing, and one of even length a map of a mapped file. */
static void fuzz_map(const char *text, size_t length)
{
    const struct pmc_map_rules rules = {.counter_width = 32, .other_width = 32, .size = 1 << 16};
    struct pmc_registers *registers = pmc_registers_new("", 0);
    struct pmc_error error = {0};
    bool loaded = length % 2 ? pmc_cray_load(registers, PMC_GEMINI, text, length, &error)
                             : pmc_map_parse(registers, text, length, &rules, &error);

    expect_explained(loaded && pmc_map_link_aliases(registers, &error), &error);
    pmc_registers_release(registers);
}

static void fuzz_accept(const char *text, PMC_UNUSED size_t length)
{
    if (pmc_negotiate_format(text) == PMC_FORMAT_OPENMETRICS && !strcasestr(text, "openmetrics"))
        abort();
    if (pmc_negotiate_gzip(text) && !strcasestr(text, "gzip") && !strchr(text, '*'))
        abort();
}

/* A spec with its defaults filled in must mean itself, or the state file would drift. */
static void check_spec(struct pmc_kind_list *list, json_t *given)
{
    struct pmc_error error = {0};
    struct pmc_entry *entry = pmc_entry_new(list, "a", given, false, &error), *again;

    expect_explained(entry, &error);
    if (!entry)
        return;
    again = pmc_entry_new(list, "a", entry->object->filled, false, &error);
    assert(again && json_equal(again->object->filled, entry->object->filled));
    expect_explained(pmc_entry_plan(entry, &error), &error);
    pmc_entry_free(again);
    pmc_entry_free(entry);
}

static void fuzz_spec(const char *text, size_t length)
{
    json_t *given = json_loadb(text, length, 0, NULL);
    struct pmc_error error;

    if (!given)
        return;
    pmc_lists_foreach(list, &idle_daemon()->registry)
        check_spec(list, given);
    pmc_grant_free(pmc_grant_new(&idle_daemon()->access, "1", given, &error));
    json_decref(given);
}

static void fuzz_yaml(const char *text, size_t length)
{
    struct pmc_document document;
    struct pmc_error error = {0};
    bool parsed = pmc_document_parse(&document, "file", text, length, &error);

    expect_explained(parsed, &error);
    if (parsed)
        pmc_document_release(&document);
}

static void fuzz_state(const char *text, size_t length)
{
    json_t *snapshot = json_loadb(text, length, 0, NULL);
    struct pmc_error error;

    if (snapshot)
        pmc_snapshot_check(snapshot, &error);
    json_decref(snapshot);
}

static void fuzz_text(const char *text, PMC_UNUSED size_t length)
{
    json_t *valid = pmc_json_text(text);
    double value;

    assert(valid);
    json_decref(valid);
    json_decref(pmc_sample_parse(text, &value));
}

static void fuzz_hosts(const char *text, PMC_UNUSED size_t length)
{
    struct pmc_error error = {0};
    json_t *hosts = pmc_hostlist_expand(text, &error);

    expect_explained(hosts, &error);
    assert(json_object_size(hosts) <= PMC_MAX_HOSTS);
    json_decref(hosts);
}

const struct fuzz_target fuzz_targets[] = {
    {"event", fuzz_event},
    {"formula", fuzz_formula},
    {"table", fuzz_table},
    {"cpus", fuzz_cpus},
    {"duration", fuzz_duration},
    {"map", fuzz_map},
    {"accept", fuzz_accept},
    {"spec", fuzz_spec},
    {"yaml", fuzz_yaml},
    {"state", fuzz_state},
    {"text", fuzz_text},
    {"hosts", fuzz_hosts},
    {0},
};

void fuzz_run(const struct fuzz_target *target, const void *bytes, size_t length)
{
    char *text = calloc(1, length + 1);

    assert(text);
    target->run(memcpy(text, bytes, length), length);
    free(text);
}
