/* pmcctl why: watches a target for some seconds, and says what holds it back. */
#include "exporter/pmcctl/client/job.h"
#include "exporter/pmcctl/commands/commands.h"
#include "next.h"
#include "pmc/duration.h"
#include "sentences.h"
#include "stalls.h"
#include "target.h"
#include "waiting.h"

#define STEP            (3 * PMC_SECOND)
#define STEP_OF_COMMAND PMC_SECOND
#define SHORTEST_STEP   (100 * PMC_MILLISECOND)

/* Below this share of one CPU, a target's stalls explain nothing. */
#define BUSY_SHARE 0.05

static bool is_busy(const json_t *answer)
{
    return pmc_member_number(answer, "running_seconds") >
           BUSY_SHARE * pmc_member_number(answer, "seconds");
}

/* It may be brief and is run only once, so both questions are asked from its start. */
static bool ask_about_command(struct pmc_inquiry *inquiry, struct pmc_error *error)
{
    struct pmc_waiting waiting;

    if (!pmc_waiting_begin(inquiry, &waiting))
        return false;
    pmc_stalls_find(inquiry);
    while (!inquiry->is_over)
        pmc_inquiry_watch(inquiry, "");
    return !inquiry->has_begun || pmc_waiting_end(inquiry, &waiting, error);
}

static bool ask(struct pmc_inquiry *inquiry, struct pmc_error *error)
{
    struct pmc_waiting waiting;

    if (inquiry->child.program)
        return ask_about_command(inquiry, error);
    if (!pmc_waiting_begin(inquiry, &waiting))
        return false;
    pmc_inquiry_watch(inquiry, "who runs and who waits");
    if (!pmc_waiting_end(inquiry, &waiting, error))
        return false;
    if (is_busy(inquiry->answer))
        pmc_stalls_find(inquiry);
    return true;
}

static bool check_usage(const struct pmc_inquiry *inquiry, const struct pmc_invocation *invocation,
                        struct pmc_error *error)
{
    int targets = (pmc_setting(invocation, "TARGET") != NULL) +
                  (pmc_setting(invocation, "pid") != NULL) + (invocation->program != NULL);

    if (targets > 1)
        return pmc_fail(error, PMC_INVALID, "give only one of TARGET, --pid and a command",
                        "there is more than one target");
    if (inquiry->step < SHORTEST_STEP)
        return pmc_fail(error, PMC_INVALID, "give 100ms or more", "--duration is too short");
    return pmc_fleet_is_here(inquiry->fleet, "why", error);
}

/* A target that is one of the caller's jobs says which grant is meant. */
static bool choose_job(struct pmc_inquiry *inquiry, const struct pmc_invocation *invocation,
                       const json_t *host, struct pmc_error *error)
{
    json_t *settings = invocation->values[PMC_IN_SETTINGS];
    const json_t *grants = json_object_get(json_object_get(host, "caller"), "grants");
    const json_t *named = pmc_list_find(grants, "job", pmc_setting_text(invocation, "TARGET"));

    json_object_set(settings, "job", json_object_get(named, "job"));
    if (!pmc_job_choose(settings, host, error))
        return false;
    inquiry->job = pmc_member_text(settings, "job");
    return true;
}

/* If it fails and leaves the error unset, the fleet's call says why. */
static bool inquire(struct pmc_inquiry *inquiry, const struct pmc_invocation *invocation,
                    struct pmc_error *error)
{
    if (!check_usage(inquiry, invocation, error) ||
        !pmc_fleet_call(inquiry->fleet, "GET", "host", NULL))
        return false;
    if (invocation->program) {
        inquiry->is_held = pmc_child_hold(&inquiry->child, error);
        if (!inquiry->is_held)
            return false;
    }

    json_t *host = json_incref(inquiry->fleet->calls->document);
    bool is_found = choose_job(inquiry, invocation, host, error) &&
                    pmc_target_find(inquiry, invocation, host, error);
    json_decref(host);
    return is_found && ask(inquiry, error);
}

/* As with stat, a command keeps the standard output to itself. */
static void print_answer(const struct pmc_inquiry *inquiry, const struct pmc_invocation *invocation)
{
    FILE *out = invocation->program ? stderr : stdout;

    pmc_next_steps_add(inquiry);
    if (pmc_setting(invocation, "json"))
        pmc_print_json(out, inquiry->answer, JSON_INDENT(2));
    else
        pmc_sentences_print(out, inquiry->answer);
}

static int run_why(const struct pmc_invocation *invocation, struct pmc_fleet *fleet)
{
    int64_t usual_step = invocation->program ? STEP_OF_COMMAND : STEP;
    struct pmc_inquiry inquiry = {
        fleet,
        .step = pmc_setting_duration(invocation, "duration", usual_step),
        .answer = json_pack("{s[] s[] s[]}", "waited_for", "bottleneck", "unmeasured"),
    };
    struct pmc_error error = {0};
    int status = 0;

    pmc_child_init(&inquiry.child, invocation->program);
    if (!inquire(&inquiry, invocation, &error))
        status = error.kind ? pmc_print_error(&error) : pmc_fleet_print_failures(fleet);
    else if (json_object_get(inquiry.answer, "verdict"))
        print_answer(&inquiry, invocation);
    pmc_inquiry_disarm(&inquiry);

    if (inquiry.is_held)
        pmc_child_cancel(&inquiry.child);
    else if (inquiry.child.status)
        status = inquiry.child.status;
    pmc_child_reap(&inquiry.child);
    pmc_task_times_free(&inquiry.times);
    json_decref(inquiry.cgroup);
    json_decref(inquiry.answer);
    return status;
}

// clang-format off
static const struct pmc_option options[] = {
    {SETTING("duration"), "DURATION", "How long to watch at each step: 3s, or 1s for a COMMAND",
     LOCAL, AS(DURATION), LETTER('d')},
    {SETTING("pid"), "PID", "A process, even if a job has the same number", LOCAL, AS(NUMBER),
     LETTER('p')},
    {0},
};

const struct pmc_command pmc_command_why = {
    "why", "Say why a unit, pod, job, cgroup or process is slow",
    "why\n"
    "why nginx.service\n"
    "why shop/web --duration 10s\n"
    "why -- ./solver input",
    OPERANDS({"TARGET", .argument = "TARGET", LOCAL, .optional = true}),
    .options = {options}, .program = "[-- COMMAND...]", .run = run_why};
// clang-format on
