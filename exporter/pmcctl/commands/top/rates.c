#include "rates.h"

#include <stdio.h>
#include <string.h>
#include <uthash.h>

#include "exporter/pmcctl/client/sample.h"
#include "exporter/pmcctl/output/cgroup_table.h"
#include "exporter/pmcctl/reading/answers.h"
#include "pmc/duration.h"
#include "pmc/text.h"

enum { KEY_SIZE = 256 };

struct pmc_series_total {
    UT_hash_handle hh;
    double value;
    char series[]; /* its name and labels */
};

/*
 * Until a scrape has been taken in whole, each CPU or cgroup of an object in the frame holds lists
 * of "events" and "metrics", as a reading does. A series' labels serve as the entry.
 */
struct scraped_sample {
    const struct pmc_rates *rates;
    json_t *frame, *labels;
    const char *family; /* what follows the prefix in the table of families */
};

static const char *label(const struct scraped_sample *sample, const char *name)
{
    return pmc_member_text(sample->labels, name) ?: "";
}

static bool is_wanted(const struct scraped_sample *sample, const char *name)
{
    const struct pmc_rates *rates = sample->rates;
    const char *cpu = pmc_member_text(sample->labels, "cpu");
    uint64_t number;

    if (rates->only && strcmp(rates->only, name) != 0)
        return false;
    if (!cpu)
        return true;
    return pmc_parse_u64(cpu, &number) && number < PMC_MAX_CPUS &&
           (!rates->cpus || pmc_cpus_has(rates->cpus, number));
}

static void add_entry(json_t *object, const char *part, const char *list, json_t *entry)
{
    json_array_append(pmc_member_list(pmc_member_object(object, part), list), entry);
}

/* Cgroups have no sum, since one may lie within another. */
static void add_to_object(const struct scraped_sample *sample, const char *kind, const char *name,
                          const char *list)
{
    const char *cgroup = pmc_member_text(sample->labels, "cgroup");
    const char *cpu = pmc_member_text(sample->labels, "cpu");
    json_t *object;

    if (!is_wanted(sample, name))
        return;
    object = pmc_member_object(json_object_get(sample->frame, cgroup ? "cgroups" : kind), name);
    add_entry(object, cgroup ?: "all", list, sample->labels);
    if (cpu && !cgroup)
        add_entry(object, cpu, list, sample->labels);
}

static void add_group_event(const struct scraped_sample *sample)
{
    json_t *pods = json_object_get(sample->frame, "pods");
    const char *cgroup = pmc_member_text(sample->labels, "cgroup");

    add_to_object(sample, "groups", label(sample, "group"), "events");
    if (cgroup && json_object_get(sample->labels, "pod_uid") &&
        json_object_get(sample->labels, "pod") && !json_object_get(pods, cgroup))
        json_object_set_new(pods, cgroup,
                            json_pack("{so sb}", "name", pmc_cgroup_name(sample->labels), "sandbox",
                                      pmc_cgroup_is_sandbox(sample->labels)));
}

static void add_group_metric(const struct scraped_sample *sample)
{
    add_to_object(sample, "groups", label(sample, "group"), "metrics");
}

/* The length of "runs" in "runs_total{...". */
static size_t stem_length(const char *family)
{
    const char *suffix = strstr(family, "_total");

    return suffix ? (size_t)(suffix - family) : 0;
}

static void add_slice_total(const struct scraped_sample *sample)
{
    json_object_set_new(sample->labels, "event",
                        json_stringn(sample->family, stem_length(sample->family)));
    add_to_object(sample, "slices", label(sample, "slice"), "events");
}

static void add_nic_total(const struct scraped_sample *sample)
{
    const char *port = label(sample, "port");
    char nic[KEY_SIZE], column[KEY_SIZE];

    snprintf(nic, sizeof nic, "%s/%s%s%s", label(sample, "source"), label(sample, "device"),
             *port ? ":" : "", port);
    snprintf(column, sizeof column, "%.*s", (int)stem_length(sample->family), sample->family);
    pmc_member_add(pmc_member_object(json_object_get(sample->frame, "nics"), nic), column,
                   pmc_member_number(sample->labels, "value"));
}

static void add_unavailable(const struct scraped_sample *sample)
{
    json_t *reasons = json_object_get(sample->frame, "unavailable");
    char key[KEY_SIZE];

    snprintf(key, sizeof key, "%s %s", label(sample, "kind"), label(sample, "name"));
    json_object_set(pmc_member_object(reasons, label(sample, "reason")), key, json_true());
}

static const struct scraped_family {
    const char *prefix;
    const char *start; /* of what follows it */
    bool is_total;
    void (*add)(const struct scraped_sample *sample);
} families[] = {
    {"pmc_group_", "events_total{", true, add_group_event},
    {"pmc_group_", "metric{", false, add_group_metric},
    {"pmc_slice_", "runs_total{", true, add_slice_total},
    {"pmc_slice_", "cycles_total{", true, add_slice_total},
    {"pmc_slice_", "instructions_total{", true, add_slice_total},
    {"pmc_slice_", "errors_total{", true, add_slice_total},
    {"pmc_nic_", "receive_", true, add_nic_total},
    {"pmc_nic_", "transmit_", true, add_nic_total},
    {"pmc_", "unavailable{", false, add_unavailable},
};

static const struct scraped_family *find_family(const char *line)
{
    for (const struct scraped_family *family = families; family < families + PMC_COUNT(families);
         family++) {
        size_t length = strlen(family->prefix);

        if (!strncmp(line, family->prefix, length) &&
            !strncmp(line + length, family->start, strlen(family->start)))
            return family;
    }
    return NULL;
}

/* Over CPUs and sockets, a metric that is an amount per second adds up. No other has a sum. */
static void put_metrics(json_t *values, json_t *units, const json_t *entries, const char *part)
{
    json_t *sums = json_object(), *entry;
    size_t index;

    json_array_foreach(entries, index, entry) {
        const char *unit = pmc_member_text(entry, "unit") ?: "";
        bool is_of_some = json_object_get(entry, "socket") ||
                          (json_object_get(entry, "cpu") && !pmc_member_is(entry, "cpu", part));
        json_t *one = json_object(), *value;
        const char *column;

        if (!is_of_some || strstr(unit, "/s"))
            pmc_values_put_metric(one, units, entry);
        json_object_foreach(one, column, value)
            pmc_member_add(sums, column, json_number_value(value));
        json_decref(one);
    }
    json_object_update(values, sums);
    json_decref(sums);
}

/* A new object of the values of one CPU or cgroup, from its lists. */
static json_t *fold_part(const json_t *lists, const char *part, json_t *units)
{
    json_t *values = pmc_fold(json_object_get(lists, "events"), NULL);
    json_t *answers = pmc_answers(values);

    put_metrics(values, units, answers, part);
    put_metrics(values, units, json_object_get(lists, "metrics"), part);
    json_decref(answers);
    return values;
}

static void fold_objects(json_t *frame, const char *kind)
{
    json_t *objects = json_object_get(frame, kind), *object, *lists;
    const char *name, *part;
    void *next_object, *next_part;

    json_object_foreach_safe(objects, next_object, name, object) {
        json_object_foreach_safe(object, next_part, part, lists) {
            json_t *values = fold_part(lists, part, json_object_get(frame, "metrics"));

            if (json_object_size(values))
                json_object_set(object, part, values);
            else
                json_object_del(object, part);
            json_decref(values);
        }
        if (!json_object_size(object))
            json_object_del(objects, name);
    }
}

void pmc_rates_free(struct pmc_rates *rates)
{
    struct pmc_series_total *total = rates->totals, *next;

    HASH_CLEAR(hh, rates->totals);
    for (; total; total = next) {
        next = total->hh.next;
        free(total);
    }
}

/* Keeps the total for the next scrape, and turns it into a rate. False if it has none yet. */
static bool take_total(const struct pmc_rates *rates, struct pmc_series_total **totals,
                       const char *line, double seconds, double *value)
{
    size_t length = strrchr(line, ' ') - line;
    struct pmc_series_total *total = malloc(sizeof *total + length), *before;

    if (total) {
        total->value = *value;
        memcpy(total->series, line, length);
        HASH_ADD(hh, *totals, series, length, total);
    }
    HASH_FIND(hh, rates->totals, line, length, before);
    if (!before || *value < before->value) /* it is new, or was armed anew */
        return false;
    *value = (*value - before->value) / seconds;
    return true;
}

json_t *pmc_rates_update(struct pmc_rates *rates, char *metrics, int64_t now)
{
    double seconds = (double)(now - rates->time) / PMC_SECOND;
    json_t *frame = json_pack("{sf s{} s{} s{} s{} s{} s{} s{}}", "seconds", seconds, "groups",
                              "slices", "cgroups", "metrics", "pods", "nics", "unavailable");
    struct pmc_series_total *totals = NULL;

    for (const char *line; (line = pmc_next_line(&metrics));) {
        const struct scraped_family *family = strchr(line, ' ') ? find_family(line) : NULL;
        double value;
        json_t *labels = family ? pmc_sample_parse(line, &value) : NULL;

        if (labels && (!family->is_total || take_total(rates, &totals, line, seconds, &value))) {
            json_object_set_new(labels, "value", json_real(value));
            family->add(
                &(struct scraped_sample){rates, frame, labels, line + strlen(family->prefix)});
        }
        json_decref(labels);
    }
    fold_objects(frame, "groups");
    fold_objects(frame, "slices");
    fold_objects(frame, "cgroups");
    pmc_rates_free(rates);
    rates->totals = totals;
    rates->time = now;
    return frame;
}
