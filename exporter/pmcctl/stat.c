/* pmcctl stat: counts one command, from its exec to its exit. */
#include <stdlib.h>
#include <string.h>

#include "child.h"
#include "pmc/duration.h"
#include "pmc/spec.h"
#include "report.h"
#include "terminal.h"

enum { PATH_SIZE = sizeof "groups/" + PMC_NAME_SIZE + 32, HARDWARE_EVENTS = 2 };

struct measurement {
    const struct pmc_invocation *invocation;
    struct pmc_fleet *fleet;
    json_t *spec;
    char path[PATH_SIZE];
    json_t *without_pmu; /* why the default events lack the hardware's, or NULL */
};

static bool put_group(struct measurement *measurement, pid_t pid)
{
    const char *job = pmc_member_text(measurement->spec, "job");

    snprintf(measurement->path, PATH_SIZE, "groups/%s%sstat-%d", job ? job : "", job ? "." : "",
             pid);
    return pmc_fleet_call(measurement->fleet, "PUT", measurement->path, measurement->spec);
}

/* Whether the latest refusal may be for want of a job, whose id must start a job's names. */
static bool lacks_job(const struct measurement *measurement)
{
    const struct pmc_call *call = measurement->fleet->calls;

    return (call->status == 400 || call->status == 403) &&
           !json_object_get(measurement->spec, "job");
}

/* An admin needs no grant, even inside a job, so Slurm's job is only the second try. */
static bool put_group_as_anyone(struct measurement *measurement, pid_t pid)
{
    const char *job = getenv("SLURM_JOB_ID");
    struct pmc_error ignored;

    if (put_group(measurement, pid))
        return true;
    if (!lacks_job(measurement) || !job || !pmc_name_check(job, &ignored))
        return false;
    json_object_set_new(measurement->spec, "job", json_string(job));
    return put_group(measurement, pid);
}

static bool arm(struct measurement *measurement, pid_t pid)
{
    const struct pmc_call *call = measurement->fleet->calls;
    json_t *spec = measurement->spec, *events = NULL;

    json_object_set_new(spec, "pid", json_integer(pid));
    json_object_set(spec, "wait", json_true());
    if (!json_object_get(spec, "ttl"))
        json_object_set_new(spec, "ttl", json_string("7d"));
    if (!json_object_get(spec, "events") && !json_object_get(spec, "sets") &&
        !json_object_get(spec, "preset")) {
        events = json_pack("[ssssss]", "instructions", "cycles", "task-clock", "context-switches",
                           "cpu-migrations", "page-faults");
        json_object_set_new(spec, "events", events);
    }
    if (put_group_as_anyone(measurement, pid))
        return true;
    if (!events || call->status != 422)
        return false;

    measurement->without_pmu = json_copy(call->problem);
    for (int i = 0; i < HARDWARE_EVENTS; i++)
        json_array_remove(events, 0);
    return put_group(measurement, pid);
}

/* The sum over its PMUs, of which a hybrid CPU has two. */
static double total_of(const json_t *reading, const char *name)
{
    double total = 0;
    json_t *event;
    size_t index;

    json_array_foreach(json_object_get(reading, "events"), index, event)
        if (!strcmp(pmc_member_text(event, "event") ?: "", name))
            total += json_number_value(json_object_get(event, "value"));
    return total;
}

static int show(FILE *out, const struct measurement *measurement, int64_t elapsed)
{
    const struct pmc_invocation *invocation = measurement->invocation;
    json_t *reading = measurement->fleet->calls->document, *gap = measurement->without_pmu;
    double instructions = total_of(reading, "instructions"), cycles = total_of(reading, "cycles");
    int status;

    if (gap)
        json_array_append_new(json_object_get(reading, "unavailable"),
                              json_pack("{ss sO* sO* sO*}", "item", "instructions,cycles", "reason",
                                        json_object_get(gap, "reason"), "detail",
                                        json_object_get(gap, "detail"), "hint",
                                        json_object_get(gap, "hint")));
    status = pmc_report(out, invocation, measurement->fleet,
                        PMC_VIEWS(&pmc_view_group_values, &pmc_view_gaps));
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
        return pmc_complain(&error);
    if (!arm(measurement, child.pid)) {
        pmc_child_cancel(&child);
        status = pmc_fleet_tell_failures(fleet);
        if (lacks_job(measurement))
            fputs("  or, to count under a grant of yours, name it with --job\n", stderr);
        return status;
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
    pmc_complain(&error);
    return status ? status : PMC_EXIT_FAILURE;
}

int pmc_run_stat(const struct pmc_invocation *invocation)
{
    struct measurement measurement = {invocation, .spec = invocation->values[PMC_IN_BODY]};
    const char *output = pmc_setting_text(invocation, "output");
    struct pmc_error error;
    int status;

    if (!(measurement.fleet = pmc_fleet_new(invocation, &status)))
        return status;
    if (measurement.fleet->is_many || !measurement.fleet->servers->is_local) {
        pmc_error_set(&error, PMC_INVALID, "run pmcctl stat on each node, such as under srun",
                      "stat counts a process of this host, so it needs this host's daemon");
        status = pmc_complain(&error);
    } else {
        status = output ? measure_into(output, &measurement) : measure(stderr, &measurement);
    }
    json_decref(measurement.without_pmu);
    pmc_fleet_free(measurement.fleet);
    return status;
}
