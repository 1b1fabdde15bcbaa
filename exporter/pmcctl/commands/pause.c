/* pmcctl pause and resume: frees the PMU for another profiler, of all groups or of one job's. */
#include "child.h"
#include "commands.h"
#include "exporter/pmcctl/client/job.h"
#include "pmc/duration.h"
#include "pmc/spec.h"

/* With a command the ttl is short and renewed, so that counting resumes even if we are killed. */
#define TTL_ALONE        (10 * PMC_MINUTE)
#define TTL_WITH_COMMAND (30 * PMC_SECOND)
enum { RENEWALS_PER_TTL = 3 };

struct pause_request {
    struct pmc_fleet *fleet;
    char path[sizeof "pause?job=" + PMC_NAME_SIZE];
    int64_t ttl;
};

/* On many nodes, each daemon takes the caller's only grant. If the call fails, so will the next. */
static bool choose_path(struct pause_request *pause, const struct pmc_invocation *invocation,
                        struct pmc_error *error)
{
    json_t *settings = invocation->values[PMC_IN_SETTINGS];
    struct pmc_fleet *fleet = pause->fleet;
    const char *job;

    if (!fleet->is_many && pmc_fleet_call(fleet, "GET", "host", NULL) &&
        !pmc_job_choose(settings, fleet->calls->document, error))
        return false;
    job = pmc_member_text(settings, "job");
    snprintf(pause->path, sizeof pause->path, "pause%s%s", job ? "?job=" : "", job ?: "");
    return true;
}

static bool begin(const struct pause_request *pause)
{
    json_t *body = json_pack("{ss}", "ttl", PMC_DURATION(pause->ttl));
    bool paused = pmc_fleet_call(pause->fleet, "PUT", pause->path, body);

    json_decref(body);
    return paused;
}

static bool end(const struct pause_request *pause)
{
    return pmc_fleet_call(pause->fleet, "DELETE", pause->path, NULL);
}

static int pause_around(const struct pause_request *pause, char **program)
{
    struct pmc_fleet *fleet = pause->fleet;
    struct pmc_child child;
    struct pmc_error error;

    pmc_child_init(&child, program);
    if (!pmc_child_hold(&child, &error))
        return pmc_print_error(&error);
    if (!begin(pause)) {
        pmc_child_cancel(&child);
        pmc_fleet_print_failures(fleet);
        end(pause);
        return PMC_EXIT_FAILURE;
    }

    fleet->options.shows_progress = false; /* the terminal is the command's now */
    if (pmc_child_release(&child))
        while (!pmc_child_wait(&child, pause->ttl / RENEWALS_PER_TTL))
            if (!begin(pause))
                pmc_fleet_print_failures(fleet);
    pmc_child_reap(&child);

    if (end(pause))
        return child.status;
    pmc_fleet_print_failures(fleet);
    fprintf(stderr, "pmcctl: counting resumes by itself within %s\n", PMC_DURATION(pause->ttl));
    return child.status ? child.status : PMC_EXIT_FAILURE;
}

static int run_pause(const struct pmc_invocation *invocation, struct pmc_fleet *fleet)
{
    int64_t usual = invocation->program ? TTL_WITH_COMMAND : TTL_ALONE;
    struct pause_request pause = {fleet, .ttl = pmc_setting_duration(invocation, "ttl", usual)};
    struct pmc_error error;

    if (invocation->program && pmc_setting(invocation, "json")) {
        pmc_error_set(&error, PMC_INVALID, "leave it out",
                      "--json has no effect with a command, whose output is all there is");
        return pmc_print_error(&error);
    }
    if (!choose_path(&pause, invocation, &error))
        return pmc_print_error(&error);
    if (invocation->program)
        return pause_around(&pause, invocation->program);
    begin(&pause);
    return pmc_show(stdout, invocation, fleet, PMC_VIEWS(&pmc_view_pause));
}

static int run_resume(const struct pmc_invocation *invocation, struct pmc_fleet *fleet)
{
    struct pause_request pause = {.fleet = fleet};
    struct pmc_error error;

    if (!choose_path(&pause, invocation, &error))
        return pmc_print_error(&error);
    end(&pause);
    return pmc_show(stdout, invocation, fleet, NULL);
}

// clang-format off
static const struct pmc_option pause_options[] = {
    {SETTING("ttl"), "DURATION", "When to resume: 10m, or 30s and renewed while COMMAND runs",
     LOCAL, AS(DURATION)},
    {0},
};

static const struct pmc_option job_options[] = {
    {SETTING("job"), "JOB", "This job's groups alone; for a job's user, the job that they are in",
     LOCAL, AS(NAME)},
    {0},
};

const struct pmc_command pmc_command_pause = {
    "pause", "Free the PMU while a command runs, or for a time",
    "pause -- perf record -a sleep 5\n"
    "pause --ttl 30m",
    .options = {pause_options, job_options}, .program = "[-- COMMAND...]", .run = run_pause};

const struct pmc_command pmc_command_resume = {
    "resume", "End a pause", "resume", .options = {job_options}, .run = run_resume};
// clang-format on
