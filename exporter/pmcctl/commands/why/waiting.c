#include "waiting.h"

#include <math.h>

#include "verdict.h"

#define EVENTS             "runqueue-wait,runqueue-wait-others,throttled-time,cpu-clock,duration_time"
#define EVENTS_WITHOUT_BPF "cpu-clock,duration_time"
#define FOR_WHOM           "Whom it waited for"

/* Below this share of its CPU time, the looks at a process have missed too many of its tasks. */
#define WELL_SEEN 0.8

enum { UNPROCESSABLE = 422 };

static struct pmc_inquiry_group *arm_cgroup(struct pmc_inquiry *inquiry, const char *events)
{
    return pmc_inquiry_arm(inquiry,
                           json_pack("{ss sO}", "events", events, "cgroup", inquiry->cgroup));
}

/* The top two levels have what is none of the others, such as a user's sessions. */
static bool begin_node(struct pmc_inquiry *inquiry, struct pmc_waiting *waiting)
{
    waiting->of_cgroups = pmc_inquiry_arm(inquiry, json_pack("{ss s[ssssss]}", "events", EVENTS,
                                                             "cgroups", "services", "containers",
                                                             "pods", "slurm", "/*", "/*/*"));
    return waiting->of_cgroups != NULL;
}

static bool begin_cgroup(struct pmc_inquiry *inquiry, struct pmc_waiting *waiting)
{
    const struct pmc_http_call *call = inquiry->fleet->calls;

    waiting->of_cgroups = arm_cgroup(inquiry, EVENTS);
    if (!waiting->of_cgroups && call->status == UNPROCESSABLE) {
        pmc_inquiry_lacks(inquiry, "Whether it waited for a CPU", call->problem);
        waiting->of_cgroups = arm_cgroup(inquiry, EVENTS_WITHOUT_BPF);
    }
    return waiting->of_cgroups != NULL;
}

static bool begin_process(struct pmc_inquiry *inquiry, struct pmc_waiting *waiting)
{
    if (inquiry->cgroup) {
        waiting->of_cgroups = arm_cgroup(inquiry, EVENTS);
        if (!waiting->of_cgroups)
            pmc_inquiry_lacks(inquiry, FOR_WHOM, inquiry->fleet->calls->problem);
    }
    waiting->of_process = pmc_inquiry_arm(
        inquiry, json_pack("{ss si}", "events", "task-clock,duration_time", "pid", inquiry->pid));
    pmc_task_times_begin(&inquiry->times, inquiry->pid);
    return waiting->of_process != NULL;
}

bool pmc_waiting_begin(struct pmc_inquiry *inquiry, struct pmc_waiting *waiting)
{
    *waiting = (struct pmc_waiting){0};
    if (inquiry->pid)
        return begin_process(inquiry, waiting);
    if (inquiry->cgroup)
        return begin_cgroup(inquiry, waiting);
    return begin_node(inquiry, waiting);
}

/* A new reading, or NULL. Counts that stood still must not pass for a target that slept. */
static json_t *collect(struct pmc_inquiry *inquiry, struct pmc_inquiry_group *group,
                       struct pmc_error *error)
{
    json_t *reading = pmc_inquiry_collect(inquiry, group);

    if (pmc_member_is(reading, "state", "paused")) {
        pmc_error_set(error, PMC_CONFLICT, "wait for its end, or run `pmcctl resume`",
                      "counting is paused");
        json_decref(reading);
        return NULL;
    }
    pmc_inquiry_note_gaps(inquiry, "Part of the running and waiting", reading);
    return reading;
}

static void scale_member(json_t *object, const char *key, double factor)
{
    json_object_set_new(object, key, json_real(pmc_member_number(object, key) * factor));
}

/* The causes are its cgroup's, so the process gets them in proportion to its own waiting. */
static void share_causes(json_t *answer, const json_t *of_cgroup)
{
    double all = pmc_member_number(of_cgroup, "waiting_seconds");
    json_t *causes = json_object_get(of_cgroup, "causes"), *each;
    json_t *waited_for = json_object_get(of_cgroup, "waited_for");
    const char *cause;
    size_t index;

    if (all <= 0)
        return;

    double share = fmin(pmc_member_number(answer, "waiting_seconds") / all, 1);
    json_object_foreach(causes, cause, each)
        json_real_set(each, json_real_value(each) * share);
    json_array_foreach(waited_for, index, each)
        scale_member(each, "seconds", share);
    json_object_set(answer, "causes", causes);
    json_object_set(answer, "waited_for", waited_for);
}

/* The daemon misses the children that it had before, and the looks miss those that are brief. */
static void put_process_times(struct pmc_inquiry *inquiry, const json_t *reading)
{
    const struct pmc_task_times *seen = &inquiry->times;
    json_t *answer = inquiry->answer;

    json_object_update_new(answer, pmc_times_of(reading));
    double counted = pmc_member_number(answer, "running_seconds");
    json_object_update_new(answer,
                           json_pack("{si sf sf}", "pid", inquiry->pid, "running_seconds",
                                     fmax(counted, seen->ran), "waiting_seconds", seen->waited));
    if (seen->ran < WELL_SEEN * counted)
        pmc_inquiry_lacks_because(inquiry, "Part of the waiting",
                                  "some of its threads or children ended too soon to be seen",
                                  "give it a cgroup of its own, and ask about that");
}

static bool end_process(struct pmc_inquiry *inquiry, const struct pmc_waiting *waiting,
                        struct pmc_error *error)
{
    json_t *reading = collect(inquiry, waiting->of_process, error);

    if (!reading)
        return false;
    put_process_times(inquiry, reading);
    json_decref(reading);

    if (waiting->of_cgroups) {
        reading = collect(inquiry, waiting->of_cgroups, error);
        if (!reading)
            return false;

        json_t *of_cgroup = pmc_times_of(reading);
        share_causes(inquiry->answer, of_cgroup);
        json_decref(of_cgroup);
        json_decref(reading);
    }
    pmc_verdict_give(inquiry->answer);
    if (!inquiry->cgroup && pmc_member_is(inquiry->answer, "verdict", "waiting"))
        pmc_inquiry_lacks_because(inquiry, FOR_WHOM, "it is in the root cgroup",
                                  "give it a cgroup of its own, as `systemd-run --scope` does");
    return true;
}

static void judge_node(json_t *answer, const json_t *reading)
{
    json_t *times = pmc_times_of(reading), *sufferers = pmc_sufferers_of(reading);
    const json_t *worst = json_array_get(sufferers, 0);

    json_object_set(answer, "seconds", json_object_get(times, "seconds"));
    json_object_set_new(answer, "verdict",
                        json_string(pmc_member_text(worst, "verdict") ?: "fine"));
    json_object_set(answer, "waited_for", json_object_get(worst, "waited_for"));
    json_object_set_new(answer, "sufferers", sufferers);
    json_decref(times);
}

bool pmc_waiting_end(struct pmc_inquiry *inquiry, const struct pmc_waiting *waiting,
                     struct pmc_error *error)
{
    if (inquiry->pid)
        return end_process(inquiry, waiting, error);

    json_t *reading = collect(inquiry, waiting->of_cgroups, error);
    if (!reading)
        return false;
    if (inquiry->cgroup) {
        json_object_update_new(inquiry->answer, pmc_times_of(reading));
        pmc_verdict_give(inquiry->answer);
    } else {
        judge_node(inquiry->answer, reading);
    }
    json_decref(reading);
    return true;
}
