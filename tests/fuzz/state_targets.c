/* Fuzz targets for specs, the configuration, the state file and reports. */
#include <assert.h>

#include "exporter/config/document.h"
#include "exporter/daemon/daemon.h"
#include "exporter/report/lines.h"
#include "exporter/state/snapshot.h"
#include "targets.h"

/* A spec with its defaults filled in must mean itself, or the state file would drift. */
static void check_spec(struct pmc_kind_list *list, json_t *given)
{
    struct pmc_error error = {0};
    struct pmc_entry *entry = pmc_entry_new(list, "a", given, false, &error), *again;

    fuzz_expect_explained(entry, &error);
    if (!entry)
        return;
    again = pmc_entry_new(list, "a", entry->object->filled, false, &error);
    assert(again && json_equal(again->object->filled, entry->object->filled));
    fuzz_expect_explained(pmc_entry_plan(entry, &error), &error);
    pmc_entry_free(again);
    pmc_entry_free(entry);
}

static void fuzz_spec(const char *text, size_t length)
{
    json_t *given = json_loadb(text, length, 0, NULL);
    struct pmc_error error;

    if (!given)
        return;
    pmc_lists_foreach(list, &fuzz_daemon()->registry)
        check_spec(list, given);
    pmc_grant_free(pmc_grant_new(&fuzz_daemon()->access, "1", given, &error));
    json_decref(given);
}

FUZZ_TARGET(spec, fuzz_spec);

static void fuzz_yaml(const char *text, size_t length)
{
    struct pmc_document document;
    struct pmc_error error = {0};
    bool parsed = pmc_document_parse(&document, "file", text, length, &error);

    fuzz_expect_explained(parsed, &error);
    if (parsed)
        pmc_document_release(&document);
}

FUZZ_TARGET(yaml, fuzz_yaml);

static void fuzz_state(const char *text, size_t length)
{
    json_t *snapshot = json_loadb(text, length, 0, NULL);
    struct pmc_error error;

    if (snapshot)
        pmc_snapshot_check(snapshot, &error);
    json_decref(snapshot);
}

FUZZ_TARGET(state, fuzz_state);

static void fuzz_report(const char *text, size_t length)
{
    json_t *report = pmc_lines_merge(text, length, 1);

    assert(json_is_array(json_object_get(report, "groups")));
    assert(json_is_string(json_object_get(report, "series")));
    json_decref(report);
}

FUZZ_TARGET(report, fuzz_report);
