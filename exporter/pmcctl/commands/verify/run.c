#include "run.h"

#include <unistd.h>

bool pmc_check_give_up(struct pmc_check_run *run, const char *result, json_t *problem)
{
    json_object_update_new(run->result, json_pack("{ss sO* sO* sO*}", "result", result, "reason",
                                                  json_object_get(problem, "reason"), "detail",
                                                  json_object_get(problem, "detail"), "hint",
                                                  json_object_get(problem, "hint")));
    json_decref(problem);
    return false;
}

bool pmc_check_skip(struct pmc_check_run *run, const struct pmc_error *error)
{
    return pmc_check_give_up(run, "skipped", pmc_error_json(error));
}

/* A daemon that says what this host cannot do is right to. Any other refusal is a failure. */
bool pmc_check_call(struct pmc_check_run *run, const char *method, const json_t *body)
{
    const struct pmc_http_call *answer = run->fleet->calls;

    return pmc_fleet_call(run->fleet, method, run->path, body) ||
           pmc_check_give_up(run,
                             answer->status == 422 || answer->status == 429 ? "skipped" : "failed",
                             json_incref(answer->problem));
}

bool pmc_check_arm(struct pmc_check_run *run, const char *kind, json_t *spec)
{
    bool armed;

    snprintf(run->path, sizeof run->path, "%s/verify-%d-%s", kind, getpid(), run->check->name);
    json_object_set_new(spec, "ttl", json_string("5m"));
    armed = pmc_check_call(run, "PUT", spec);
    json_decref(spec);
    return armed;
}

bool pmc_check_read(struct pmc_check_run *run)
{
    json_t *unavailable;
    struct pmc_error error;

    if (!pmc_check_call(run, "GET", NULL))
        return false;
    unavailable = json_array_get(json_object_get(run->fleet->calls->document, "unavailable"), 0);
    if (unavailable)
        return pmc_check_give_up(run, "skipped", json_incref(unavailable));
    if (!pmc_member_is(run->fleet->calls->document, "state", "paused"))
        return true;
    pmc_error_set(&error, PMC_CONFLICT, "try again after `pmcctl resume`", "the daemon is paused");
    return pmc_check_skip(run, &error);
}

bool pmc_check_start(struct pmc_check_run *run, struct pmc_known_worker *worker)
{
    struct pmc_error error;

    return pmc_known_worker_start(worker, run->check->work, &error) || pmc_check_skip(run, &error);
}

bool pmc_check_work(struct pmc_check_run *run, const struct pmc_known_worker *worker)
{
    struct pmc_error error;

    if (worker == &run->worker)
        run->expected += run->check->amount;
    return pmc_known_worker_run(worker, run->check->amount, &error) || pmc_check_skip(run, &error);
}

double pmc_check_sum(const struct pmc_check_run *run, const char *list, const char *key, int set)
{
    double total = 0;
    size_t index;
    json_t *row;

    json_array_foreach(json_object_get(run->fleet->calls->document, list), index, row)
        if (pmc_member_number(row, "set") == set)
            total += pmc_member_number(row, key);
    return total;
}
