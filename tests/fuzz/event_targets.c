/* Fuzz targets for events, formulas, and perf's JSON tables. */
#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "collectors/event/vendor_file.h"
#include "exporter/daemon/daemon.h"
#include "pmc/metric.h"
#include "targets.h"

enum { COUNTERS = 3, MOST_NAMES = 16 };

static bool fits(PMC_UNUSED void *context, PMC_UNUSED const struct pmc_event *const *events,
                 size_t count)
{
    return count <= COUNTERS;
}

/* Each line is a formula. They are called a, b, c and so on, and may use each other. */
static void fuzz_formula(const char *text, PMC_UNUSED size_t size)
{
    struct pmc_catalogue *catalogue = fuzz_daemon()->catalogue;
    struct pmc_metrics_request request = {
        .formulas = json_object(), .levels = PMC_LEVEL_ALL, .tolerant = true, .fits = fits};
    struct pmc_error error = {0};
    double counts[PMC_MAX_METRIC_EVENTS];

    for (char name[] = "a"; *text && *name <= 'z'; ++*name) {
        size_t length = strcspn(text, "\n");

        json_object_set_new(request.formulas, name, json_stringn(text, length));
        text += length + (text[length] == '\n');
    }
    for (size_t i = 0; i < PMC_COUNT(counts); i++)
        counts[i] = (double)i;

    struct pmc_metrics *metrics = pmc_metrics_new(catalogue, &request, &error);
    fuzz_expect_explained(metrics, &error);
    for (size_t i = 0; metrics && i < metrics->count; i++) {
        const struct pmc_metric *metric = &metrics->list[i];

        assert(!isinf(pmc_metric_value(metrics, i, &(struct pmc_measured){counts, .seconds = 1})));
        for (size_t k = 0; k < metric->input_count; k++)
            assert(metric->inputs[k] < metrics->event_count);
    }
    pmc_metrics_free(metrics);
    json_decref(request.formulas);
}

FUZZ_TARGET(formula, fuzz_formula);

static void fuzz_event_list(struct pmc_catalogue *catalogue, const char *text)
{
    json_t *texts = json_pack("[s]", text), *set; /* NULL unless it is UTF-8, as a spec is */
    struct pmc_error error = {0};
    json_t *sets = pmc_event_list_sets(catalogue, texts, MOST_NAMES, &error);
    size_t i;

    fuzz_expect_explained(sets, &error);
    json_array_foreach(sets, i, set)
        assert(json_array_size(set) >= 1 && json_array_size(set) <= MOST_NAMES);
    json_decref(sets);
    json_decref(texts);
}

static void fuzz_event(const char *text, PMC_UNUSED size_t length)
{
    struct pmc_catalogue *catalogue = fuzz_daemon()->catalogue;
    struct pmc_error error = {0};
    struct pmc_event *event = pmc_event_resolve(catalogue, text, PMC_LEVEL_ALL, &error);

    fuzz_expect_explained(event, &error);
    for (size_t i = 0; event && i < event->count; i++)
        assert(event->encodings[i].attr.type != PERF_TYPE_BREAKPOINT);
    free(event);
    json_decref(pmc_catalogue_encode(catalogue, text, &error));
    fuzz_event_list(catalogue, text);
}

FUZZ_TARGET(event, fuzz_event);

static void expect_findable(const struct pmc_vendor_list *list)
{
    char group[PMC_GROUP_NAME_SIZE];

    for (size_t i = 0, first; i < list->count; i++) {
        size_t count = pmc_vendor_find(list, list->entries[i]->name, &first);

        assert(first <= i && i < first + count);
        for (const char *rest = list->entries[i]->groups; pmc_vendor_next_group(&rest, group);)
            assert(*group);
    }
}

/* The file is read twice: as the architecture's, and as a model's that may refer to that. */
static void fuzz_table(const char *text, size_t length)
{
    struct pmc_vendor_tables tables[2] = {0};

    for (size_t i = 0; i < PMC_COUNT(tables); i++) {
        const struct pmc_vendor_reader reader = {&tables[i], .standard = i ? tables : NULL};
        struct pmc_error error = {0};

        fuzz_expect_explained(pmc_vendor_read(&reader, text, length, &error), &error);
        pmc_vendor_sort(&tables[i]);
        expect_findable(&tables[i].events);
        expect_findable(&tables[i].metrics);
        expect_findable(&tables[i].metric_groups);
    }
    pmc_vendor_clear(&tables[0]);
    pmc_vendor_clear(&tables[1]);
}

FUZZ_TARGET(table, fuzz_table);
