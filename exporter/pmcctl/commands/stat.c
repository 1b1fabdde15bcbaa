/* pmcctl stat: counts one command, from its exec to its exit. */
#include <stdlib.h>
#include <string.h>

#include "child.h"
#include "commands.h"
#include "pmc/duration.h"
#include "pmc/spec.h"

enum { PATH_SIZE = sizeof "groups/" + PMC_NAME_SIZE + 32 };

struct measurement {
    const struct pmc_invocation *invocation;
    struct pmc_fleet *fleet;
    json_t *spec;
    char path[PATH_SIZE];
    json_t *without_pmu; /* why the default events lack the hardware's, or NULL */
};

static json_t *find(const json_t *list, const char *key, const char *wanted)
{
    json_t *item;
    size_t index;

    json_array_foreach(list, index, item)
        if (wanted && !strcmp(pmc_member_text(item, key) ?: "", wanted))
            return item;
    return NULL;
}

/* The job that we run in, or else the caller's only one. An admin holds none, and needs none. */
static bool choose_job(json_t *spec, const json_t *host, struct pmc_error *error)
{
    const json_t *grants = json_object_get(json_object_get(host, "caller"), "grants");
    const json_t *grant = find(grants, "job", getenv("SLURM_JOB_ID"));

    if (json_object_get(spec, "job"))
        return true;
    if (!grant && json_array_size(grants) > 1)
        return pmc_fail(error, PMC_CONFLICT, "choose one with --job", "you hold %zu grants",
                        json_array_size(grants));
    json_object_set(spec, "job", json_object_get(grant ?: json_array_get(grants, 0), "job"));
    return true;
}

static void choose_events(struct measurement *measurement, const json_t *host)
{
    json_t *check = find(json_object_get(host, "checks"), "name", "hardware_events");
    json_t *spec = measurement->spec, *events;

    if (json_object_get(spec, "events") || json_object_get(spec, "sets") ||
        json_object_get(spec, "preset"))
        return;
    events = json_pack("[ssss]", "task-clock", "context-switches", "cpu-migrations", "page-faults");
    if (json_is_true(json_object_get(check, "available"))) {
        json_array_append_new(events, json_string("instructions"));
        json_array_append_new(events, json_string("cycles"));
    } else {
        measurement->without_pmu =
            json_pack("{ss sO* sO* sO*}", "item", "instructions,cycles", "reason",
                      json_object_get(check, "reason"), "detail", json_object_get(check, "detail"),
                      "hint", json_object_get(check, "hint"));
    }
    json_object_set_new(spec, "events", events);
}

/* On failure the fleet's call says why. */
static bool arm(struct measurement *measurement, pid_t pid)
{
    struct pmc_fleet *fleet = measurement->fleet;
    json_t *spec = measurement->spec;
    struct pmc_error error;
    const char *job;

    if (!pmc_fleet_call(fleet, "GET", "host", NULL))
        return false;
    if (!choose_job(spec, fleet->calls->document, &error)) {
        pmc_http_call_fail(fleet->calls, &error);
        return false;
    }
    choose_events(measurement, fleet->calls->document);
    json_object_set_new(spec, "pid", json_integer(pid));
    json_object_set(spec, "wait", json_true());
    if (!json_object_get(spec, "ttl"))
        json_object_set_new(spec, "ttl", json_string("7d"));

    job = pmc_member_text(spec, "job");
    snprintf(measurement->path, PATH_SIZE, "groups/%s%sstat-%d", job ?: "", job ? "." : "", pid);
    return pmc_fleet_call(fleet, "PUT", measurement->path, spec);
}

/*
 * The sum over its PMUs, of which a hybrid CPU has two. Sets that repeat an event each estimate the
 * whole of it, so the first that measured it stands for all.
 */
static double total_of(const json_t *reading, const char *name)
{
    json_int_t counted = -1;
    double total = 0;
    json_t *event;
    size_t index;

    json_array_foreach(json_object_get(reading, "events"), index, event) {
        json_int_t set = json_integer_value(json_object_get(event, "set"));
        const json_t *value = json_object_get(event, "value");

        if (value && !strcmp(pmc_member_text(event, "event") ?: "", name) &&
            (counted < 0 || counted == set)) {
            total += json_number_value(value);
            counted = set;
        }
    }
    return total;
}

static int show(FILE *out, const struct measurement *measurement, int64_t elapsed)
{
    const struct pmc_invocation *invocation = measurement->invocation;
    json_t *reading = measurement->fleet->calls->document;
    double instructions = total_of(reading, "instructions"), cycles = total_of(reading, "cycles");
    int status;

    json_array_append(json_object_get(reading, "unavailable"), measurement->without_pmu);
    if (out == stderr && !pmc_setting(invocation, "json"))
        fputc('\n', out);
    status = pmc_report(out, invocation, measurement->fleet,
                        PMC_VIEWS(&pmc_view_group_values, &pmc_view_unavailable));
    if (status || pmc_setting(invocation, "json"))
        return status;
    fprintf(out, "\n%.3f seconds elapsed", (double)elapsed / PMC_SECOND);
    if (instructions > 0 && cycles > 0)
        fprintf(out, ", %.2f instructions per cycle", instructions / cycles);
    fputc('\n', out);
    return 0;
}

static int measure(FILE *out, struct measurement *measurement)
{
    struct pmc_fleet *fleet = measurement->fleet;
    struct pmc_child child;
    struct pmc_error error;
    int64_t started;
    int status = 0;

    if (!pmc_child_hold(&child, measurement->invocation->program, &error))
        return pmc_print_error(&error);
    if (!arm(measurement, child.pid)) {
        pmc_child_cancel(&child);
        return pmc_fleet_print_failures(fleet);
    }

    started = pmc_now();
    if (pmc_child_release(&child)) {
        int64_t elapsed;

        while (!pmc_child_wait(&child, PMC_MINUTE))
            continue;
        elapsed = pmc_now() - started;
        pmc_fleet_call(fleet, "GET", measurement->path, NULL);
        status = show(out, measurement, elapsed);
    }
    /* Should this fail, the group goes by itself five minutes after its process. */
    pmc_fleet_call(fleet, "DELETE", measurement->path, NULL);
    return child.status ? child.status : status;
}

static int measure_into(const char *path, struct measurement *measurement)
{
    FILE *out = fopen(path, "we");
    int status = out ? measure(out, measurement) : 0;
    struct pmc_error error;

    if (out && !(ferror(out) | fclose(out)))
        return status;
    pmc_error_set(&error, PMC_INTERNAL, "choose another --output", "cannot write %s: %m", path);
    pmc_print_error(&error);
    return status ? status : PMC_EXIT_FAILURE;
}

int pmc_run_stat(const struct pmc_invocation *invocation, struct pmc_fleet *fleet)
{
    struct measurement measurement = {invocation, fleet, .spec = invocation->values[PMC_IN_BODY]};
    const char *output = pmc_setting_text(invocation, "output");
    struct pmc_error error;
    int status;

    if (!pmc_fleet_is_here(fleet, "stat", &error)) {
        status = pmc_print_error(&error);
    } else {
        status = output ? measure_into(output, &measurement) : measure(stderr, &measurement);
    }
    json_decref(measurement.without_pmu);
    return status;
}
