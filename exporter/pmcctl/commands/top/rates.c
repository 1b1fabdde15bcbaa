#include "rates.h"

#include <stdio.h>
#include <string.h>
#include <uthash.h>

#include "exporter/pmcctl/client/sample.h"
#include "exporter/pmcctl/output/cgroup_table.h"
#include "exporter/pmcctl/output/document.h"
#include "pmc/duration.h"
#include "pmc/text.h"

enum { KEY_SIZE = 256 };

struct pmc_series_total {
    UT_hash_handle hh;
    double value;
    char series[]; /* its name and labels */
};

/* The object under `key`, made if need be. */
static json_t *branch(json_t *object, const char *key)
{
    if (!json_object_get(object, key))
        json_object_set_new(object, key, json_object());
    return json_object_get(object, key);
}

static const char *label(const json_t *labels, const char *name)
{
    return pmc_member_text(labels, name) ?: "";
}

/* Adds up PMUs, sockets and CPUs. Sets that repeat an event each estimate the whole of it. */
static void add_counter(const struct pmc_rates *rates, json_t *objects, const char *name,
                        const char *event, const json_t *labels, double rate)
{
    const char *cpu = pmc_member_text(labels, "cpu"), *set = pmc_member_text(labels, "set");
    char key[KEY_SIZE];
    uint64_t number;

    if (rates->only && strcmp(rates->only, name) != 0)
        return;
    if (cpu && (!pmc_parse_u64(cpu, &number) || number >= PMC_MAX_CPUS ||
                (rates->cpus && !pmc_cpus_has(rates->cpus, number))))
        return;
    if (set && strcmp(set, "0") != 0) {
        snprintf(key, sizeof key, "%s#%s", event, set);
        event = key;
    }
    /* Cgroups have no sum, since one may lie within another. */
    pmc_values_add(branch(branch(objects, name), pmc_member_text(labels, "cgroup") ?: "all"), event,
                   rate);
    if (cpu)
        pmc_values_add(branch(branch(objects, name), cpu), event, rate);
}

static void add_sample(const struct pmc_rates *rates, json_t *frame, const char *line,
                       const json_t *labels, double rate)
{
    const char *port = label(labels, "port");
    char family[64] = "", key[KEY_SIZE], *suffix;

    sscanf(line, "pmc_%63[a-z_]", family);
    if (!(suffix = strstr(family, "_total")))
        return;
    *suffix = '\0';
    if (!strcmp(family, "group_events")) {
        add_counter(rates, branch(frame, json_object_get(labels, "cgroup") ? "cgroups" : "groups"),
                    label(labels, "group"), label(labels, "event"), labels, rate);
    } else if (!strncmp(family, "slice_", strlen("slice_"))) {
        add_counter(rates, branch(frame, "slices"), label(labels, "slice"),
                    family + strlen("slice_"), labels, rate);
    } else {
        snprintf(key, sizeof key, "%s/%s%s%s", label(labels, "source"), label(labels, "device"),
                 *port ? ":" : "", port);
        pmc_values_add(branch(branch(frame, "nics"), key), family + strlen("nic_"), rate);
    }
}

/* A metric has no sum over sockets. */
static void add_metric(const struct pmc_rates *rates, json_t *frame, const json_t *labels,
                       double value)
{
    const char *group = label(labels, "group"), *cgroup = pmc_member_text(labels, "cgroup");

    if (cgroup && !json_object_get(labels, "socket") &&
        (!rates->only || !strcmp(rates->only, group)))
        pmc_values_set_metric(branch(branch(branch(frame, "cgroups"), group), cgroup), labels,
                              value);
}

static void add_unavailable(json_t *frame, const json_t *labels)
{
    char key[KEY_SIZE];

    snprintf(key, sizeof key, "%s %s", label(labels, "kind"), label(labels, "name"));
    json_object_set(branch(branch(frame, "unavailable"), label(labels, "reason")), key,
                    json_true());
}

static void add_ipc(json_t *objects)
{
    const char *name, *part;
    json_t *object, *values;

    json_object_foreach(objects, name, object)
        json_object_foreach(object, part, values)
            pmc_values_add_ipc(values);
}

static bool is_wanted(const char *line)
{
    static const char *const prefixes[] = {
        "pmc_group_events_total{", "pmc_nic_receive_",        "pmc_nic_transmit_",
        "pmc_slice_runs_total{",   "pmc_slice_cycles_total{", "pmc_slice_instructions_total{",
        "pmc_slice_errors_total{", "pmc_unavailable{",        "pmc_group_metric{",
    };

    for (size_t i = 0; i < PMC_COUNT(prefixes); i++)
        if (!strncmp(line, prefixes[i], strlen(prefixes[i])))
            return strchr(line, ' ');
    return false;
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

json_t *pmc_rates_update(struct pmc_rates *rates, char *metrics, int64_t now)
{
    double seconds = (double)(now - rates->time) / PMC_SECOND;
    json_t *frame = json_pack("{sf s{} s{} s{} s{} s{}}", "seconds", seconds, "groups", "slices",
                              "cgroups", "nics", "unavailable");
    struct pmc_series_total *totals = NULL, *before, *total;

    for (const char *line; (line = pmc_next_line(&metrics));) {
        double value;
        json_t *labels = is_wanted(line) ? pmc_sample_parse(line, &value) : NULL;
        size_t length = labels ? strrchr(line, ' ') - line : 0;

        if (!labels)
            continue;
        HASH_FIND(hh, rates->totals, line, length, before);
        if (!strncmp(line, "pmc_unavailable", strlen("pmc_unavailable")))
            add_unavailable(frame, labels);
        else if (!strncmp(line, "pmc_group_metric", strlen("pmc_group_metric")))
            add_metric(rates, frame, labels, value);
        else if (before && value >= before->value) /* else it was armed anew */
            add_sample(rates, frame, line, labels, (value - before->value) / seconds);
        if ((total = malloc(sizeof *total + length))) {
            total->value = value;
            memcpy(total->series, line, length);
            HASH_ADD(hh, totals, series, length, total);
        }
        json_decref(labels);
    }
    add_ipc(json_object_get(frame, "groups"));
    add_ipc(json_object_get(frame, "slices"));
    add_ipc(json_object_get(frame, "cgroups"));
    pmc_rates_free(rates);
    rates->totals = totals;
    rates->time = now;
    return frame;
}
